// A triage's state to and from a checkpoint.
#include "harness/supervisor/diagnosis/threshold.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"

namespace ulpfuzz {

TriageNotes Triage::save(const TargetDtype& subject) const {
  const auto found = files_.find({subject.target->name, subject.dtype});
  if (found == files_.end()) {
    return {};
  }
  const File& file = found->second;
  TriageNotes notes{.shown = file.shown};
  for (const auto& [cause, fault] : file.faults) {
    notes.faults.push_back(fault);
  }
  std::map<std::string, Precedent> precedents = file.precedents;
  for (const Queue& queue : file.queues) {
    for (const Job& job : queue.jobs) {
      notes.waiting.push_back(
          {to_line(job.failure.test, *subject.signature), job.failure.verdict, job.counted_in});
      notes.waiting.back().verdict.profile = {};
      // It will be examined again, and has to be due for that then too.
      for (const std::string& kind : job.kinds) {
        --precedents[kind].seen;
      }
    }
  }
  for (const auto& [kind, precedent] : precedents) {
    notes.precedents.emplace_back(precedent).kind = kind;
  }
  return notes;
}

void Triage::restore(const TargetDtype& subject, const TriageNotes& notes) {
  File& file = file_of(subject);
  for (const Diagnosis& fault : notes.faults) {
    file.faults[fault.cause] = fault;
  }
  for (const Precedent& precedent : notes.precedents) {
    file.precedents[precedent.kind] = precedent;
  }
  file.shown = notes.shown;
  for (const auto& [line, verdict, counted_in] : notes.waiting) {
    const Case test = parse_case(line, session_.capabilities().signatures);
    // Failures wait only in a timed run, which does not follow other shards.
    file.queues.at(is_big(test, *subject.signature) ? 1 : 0)
        .jobs.push_back({{test, verdict}, Owner::this_run, counted_in});
    if (!counted_in.empty()) {
      recorder_.note_recurrence(recorder_.finding(counted_in), line);
    }
  }
}

}  // namespace ulpfuzz
