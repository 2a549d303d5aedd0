// A triage's state to and from a checkpoint.
#include <algorithm>

#include "harness/supervisor/diagnosis/threshold.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"

namespace ulpfuzz {

TriageNotes Triage::save(const TargetDtype& subject) const {
  const auto found = files_.find({subject.target->name, subject.dtype});
  if (found == files_.end()) {
    return {};
  }
  const File& file = found->second;
  TriageNotes notes{.explained = {file.explained.begin(), file.explained.end()}};
  for (const auto& [cause, fault] : file.faults) {
    notes.faults.push_back({cause, fault.size});
  }
  for (const auto& [symptom, cause] : file.symptoms) {
    notes.symptoms.push_back({symptom, cause});
  }
  std::map<std::string, Precedent> precedents = file.precedents;
  for (const Queue& queue : file.queues) {
    for (const Job& job : queue.jobs) {
      notes.waiting.push_back(
          {to_line(job.failure.test, *subject.signature), job.failure.verdict, job.counted_in});
      notes.waiting.back().verdict.profile = {};
      // It will be opened again, and has to be due for an investigation then too.
      if (job.investigation) {
        --precedents[job.kind].seen;
      }
    }
  }
  for (const auto& [kind, precedent] : precedents) {
    notes.precedents.push_back({kind, precedent.cause, precedent.seen});
  }
  return notes;
}

void Triage::restore(const TargetDtype& subject, const TriageNotes& notes) {
  if (notes.symptoms.empty()) {
    return;  // It has not failed.
  }
  File& file =
      files_.try_emplace({subject.target->name, subject.dtype}, File{subject}).first->second;
  for (const auto& [cause, size] : notes.faults) {
    file.faults[cause] = {.cause = cause, .size = size};
  }
  for (const auto& [symptom, cause] : notes.symptoms) {
    file.symptoms[symptom] = cause;
  }
  for (const auto& [kind, cause, seen] : notes.precedents) {
    file.precedents[kind] = {cause, seen};
  }
  file.explained = {notes.explained.begin(), notes.explained.end()};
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
