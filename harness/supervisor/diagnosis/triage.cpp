#include "harness/supervisor/diagnosis/triage.hpp"

#include <bit>
#include <utility>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "core/util/errors.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// How long past the deadline the last failures may take to be sorted.
constexpr std::chrono::seconds grace(2);
/// An ordinary case can be big, and a large case's pilot small, so either queue can fill unasked.
constexpr std::size_t most_waiting = 64;

/// What can be told of a failure without an experiment.
std::string kind_of(ExperimentRunner& lab, const Failure& failure) {
  const auto& [test, verdict] = failure;
  const std::string line = lab.line(test);
  return fmt::format("{} {} {} {} {} {} {} {} {}", name_of(verdict.symptom),
                     lab.loss(test, verdict) >= ExperimentRunner::gross_loss,
                     has_special_values(test), could_cancel(lab, failure),
                     largest_magnitude(test) > 80, line != lab.line(made_contiguous(test)),
                     line != lab.line(made_aligned(test)), element_count(test.inputs[0].shape) == 0,
                     std::bit_width(static_cast<std::uint64_t>(largest_span(test))) / 16);
}

/// True too if the run is interrupted first.
bool is_cured(ExperimentRunner& lab, const Failure& failure, const Faults& faults) {
  lab.remember(failure);
  while (!was_interrupted()) {
    lab.begin_turn(no_deadline);
    try {
      return std::holds_alternative<Cause>(apply_interventions(lab, failure, faults));
    } catch (const Paused&) {  // NOLINT(bugprone-empty-catch): the next turn goes on from here
    }
  }
  return true;
}

}  // namespace

std::function<Session*()> narrow_session_for(const Session& session) {
  return [&session, made = std::make_shared<std::optional<std::unique_ptr<Session>>>()] {
    if (!*made) {
      Options options = session.options();
      options.wave_width = 32;
      options.device = "cpu";
      try {
        *made = std::make_unique<Session>(options, session.console());
      } catch (const UsageError&) {
        *made = nullptr;
      }
      // A library that was built for wide waves alone cannot run in narrow ones.
      const auto runs = [](const TargetInfo& target) {
        return runs_on(target, "cpu", 32) || target.device != "cpu";
      };
      if (**made && !std::ranges::all_of((**made)->capabilities().targets, runs)) {
        *made = nullptr;
      }
    }
    return (*made)->get();
  };
}

void Triage::add(const TargetDtype& subject, const Case& test, const Verdict& verdict, Owner owner,
                 bool is_of_corpus) {
  File& file =
      files_.try_emplace({subject.target->name, subject.dtype}, File{subject}).first->second;
  Job& job = file.queues.at(is_big(test, *subject.signature) ? 1 : 0)
                 .jobs.emplace_back(Job{{test, verdict}, owner});
  job.is_of_corpus = is_of_corpus;
  if (file.symptoms.emplace(verdict.symptom, Cause::unknown).second) {
    report_at_once(file, job);
  }
}

void Triage::diagnose_fully(const TargetDtype& subject, const Failure& failure) {
  for (std::size_t faults = 0; !was_interrupted(); ++faults) {
    add(subject, failure.test, failure.verdict);
    drain();
    const File& file = files_.at({subject.target->name, subject.dtype});
    Job job{failure, Owner::this_run, "",
            std::make_unique<ExperimentRunner>(session_, subject, narrow_session_, stepwise_)};
    const auto is_excused = [&](const auto& fault) {
      return is_excused_as(file, job, fault.first);
    };
    if (file.faults.size() == faults || !std::ranges::all_of(file.faults, is_excused) ||
        is_cured(*job.lab, failure, file.faults)) {
      return;
    }
  }
}

void Triage::drain() {
  while (!is_done() && !was_interrupted()) {
    step(no_deadline);
  }
}

bool Triage::is_behind(const TargetDtype& subject, bool big) const {
  // A fault of size is mostly in every dtype, and one diagnosis is worth more than a second
  // failure.
  for (auto file = files_.lower_bound({subject.target->name, Dtype{}});
       file != files_.end() && file->first.first == subject.target->name; ++file) {
    const auto& queues = file->second.queues;
    if ((big || file->first.second == subject.dtype) &&
        (!queues.at(big ? 1 : 0).jobs.empty() ||
         queues.at(big ? 0 : 1).jobs.size() >= most_waiting)) {
      return true;
    }
  }
  return false;
}

bool Triage::is_done() const {
  return std::ranges::none_of(files_, [&](const auto& file) {
    return is_behind(file.second.subject, false) || is_behind(file.second.subject, true);
  });
}

bool Triage::owes_a_cause() const {
  return std::ranges::any_of(files_, [](const auto& file) {
    return std::ranges::any_of(file.second.queues.front().jobs,
                               [](const Job& job) { return !job.counted_in.empty(); });
  });
}

void Triage::step(Clock::time_point deadline) {
  // Big failures are taken one after another, or a short run would finish none.
  if (big_ == nullptr || big_->jobs.empty()) {
    big_ = nullptr;
    for (auto& [key, file] : files_) {
      Queue& one = file.queues.back();
      big_ = !one.jobs.empty() && (big_ == nullptr || one.seconds < big_->seconds) ? &one : big_;
    }
  }
  File* chosen = nullptr;
  Queue* queue = nullptr;
  for (auto& [key, file] : files_) {
    for (Queue& one : file.queues) {
      const bool is_due = !one.jobs.empty() && (&one == &file.queues.front() || &one == big_);
      if (is_due && (queue == nullptr || one.seconds < queue->seconds)) {
        chosen = &file;
        queue = &one;
      }
    }
  }
  const Clock::time_point start = Clock::now();
  if (advance(*chosen, queue->jobs.front(), deadline)) {
    queue->jobs.pop_front();
  }
  queue->seconds += seconds_since(start);
}

bool Triage::advance(File& file, Job& job, Clock::time_point deadline) {
  if (job.investigation) {
    const std::string before = job.lab->line(job.investigation->simplest().test);
    const bool is_over = job.investigation->take_turn(deadline);
    const Failure& simplest = job.investigation->simplest();
    if (const std::string line = job.lab->line(simplest.test);
        line != before && !job.counted_in.empty() && !file.explained.contains(job.counted_in)) {
      recorder_.show(job.counted_in, line, simplest.verdict);
    }
    if (is_over) {
      close(file, job);
    }
    return is_over;
  }
  if (!job.lab) {
    job.lab =
        std::make_unique<ExperimentRunner>(session_, file.subject, narrow_session_, stepwise_);
    job.lab->remember(job.failure);
  }
  job.lab->begin_turn(deadline);
  try {
    // Each experiment on a hang may cost a timeout.
    const bool hangs = job.failure.verdict.symptom == Symptom::hang &&
                       !is_big(job.failure.test, *file.subject.signature);
    const std::variant<Cause, Failure> outcome =
        apply_interventions(*job.lab, job.failure, hangs ? Faults() : file.faults);
    if (const Cause* const cause = std::get_if<Cause>(&outcome)) {
      settle(file, job, *cause);
      return true;
    }
    const auto& uncured = std::get<Failure>(outcome);
    const Failure left = as_a_mere_error(*job.lab, uncured).value_or(uncured);
    restate(file, job, left.verdict.symptom);
    open(file, job, left);
    return !job.investigation;
  } catch (const Paused&) {
    return false;
  }
}

bool Triage::is_excused_as(const File& file, const Job& job, Cause cause) const {
  const auto is_known = [&](Cause as) {
    return session_.config().expecting(file.subject.target->name, file.subject.dtype,
                                       job.lab->line(job.failure.test), job.failure.verdict,
                                       as) != nullptr;
  };
  return is_known(cause) && !is_known(Cause::unknown);
}

void Triage::open(File& file, Job& job, const Failure& left) {
  job.kind = kind_of(*job.lab, left);
  Precedent& precedent = file.precedents[job.kind];
  const bool is_costly =
      left.verdict.symptom > Symptom::unwritten || is_big(left.test, *file.subject.signature);
  const auto seen = static_cast<std::uint64_t>(++precedent.seen);
  const bool is_due =
      (job.is_of_corpus && !is_costly) ||
      (std::has_single_bit(seen) && std::countr_zero(seen) % (is_costly ? 5 : 2) == 0);
  // No failure is excused for a cause that no experiment on it has shown.
  if (!is_due && !is_excused_as(file, job, precedent.cause)) {
    settle(file, job, precedent.cause);
    return;
  }
  if (seen == 1 && file.faults.empty()) {
    report_at_once(file, job);
  }
  const auto known_by = [this, &file, &job](const Failure& one) {
    return session_.config().expecting(file.subject.target->name, file.subject.dtype,
                                       job.lab->line(one.test), one.verdict, Cause::unknown);
  };
  // The faults are copied, so that a turn which starts again goes the same way.
  job.investigation = std::make_unique<Investigation>(
      *job.lab, left,
      [known_by, entry = known_by(left), faults = file.faults, &job](const Failure& one) {
        return known_by(one) == entry &&
               std::holds_alternative<Failure>(apply_interventions(*job.lab, one, faults));
      });
}

void Triage::report_at_once(File& file, Job& job) {
  if (job.counted_in.empty()) {
    job.counted_in = settle(file, job, Cause::unknown).id;
  }
}

void Triage::restate(File& file, Job& job, Symptom symptom) {
  if (std::exchange(job.failure.verdict.symptom, symptom) != symptom && !job.counted_in.empty()) {
    job.counted_in = count_in(file, job, Cause::unknown).id;
  }
}

const Finding& Triage::settle(File& file, Job& job, Cause cause) {
  if (cause != Cause::unknown) {
    file.symptoms[job.failure.verdict.symptom] = cause;
  }
  if (!job.counted_in.empty() && cause == Cause::unknown) {
    return recorder_.finding(job.counted_in);
  }
  return count_in(file, job, cause);
}

const Finding& Triage::count_in(File& file, Job& job, Cause cause) {
  const Finding& finding =
      recorder_.blame(file.subject, job.failure.test, job.failure.verdict, cause, job.owner);
  const bool is_new = finding.count == 1;
  if (!job.counted_in.empty()) {
    const bool ends_it = recorder_.finding(job.counted_in).count == 1;
    recorder_.withdraw(job.counted_in, job.owner);
    // Whoever has only the log must not take the id that it printed for lost.
    if ((ends_it || is_new) && (!job.investigation || file.explained.contains(finding.id))) {
      session_.console().print(job.counted_in + " is " + finding_text(finding));
    }
  } else if (is_new && !job.investigation) {
    session_.console().print("Finding " + finding_text(finding));
  }
  return finding;
}

void Triage::close(File& file, Job& job) {
  const Diagnosis& diagnosis = job.investigation->diagnosis();
  const Failure& simplest = job.investigation->simplest();
  file.precedents[job.kind].cause = diagnosis.cause;
  if (diagnosis.cause != Cause::unknown) {
    // From now on its cure takes such failures, so one that gets past that is something new.
    if (!file.faults.contains(diagnosis.cause)) {
      file.precedents[job.kind].seen = 0;
    }
    Diagnosis& fault = file.faults.try_emplace(diagnosis.cause, diagnosis).first->second;
    fault.size = diagnosis.cause == Cause::tail ? std::max(fault.size, diagnosis.size)
                                                : std::min(fault.size, diagnosis.size);
  }
  const Finding& finding = settle(file, job, diagnosis.cause);
  if (file.explained.insert(finding.id).second) {
    // Drift that ends in an overflow is clearer before it gets there.
    const bool has_clearer =
        diagnosis.exhibit && simplest.verdict.symptom != Symptom::inaccurate && !finding.known &&
        session_.config().expecting(finding.target, finding.dtype,
                                    job.lab->line(diagnosis.exhibit->test),
                                    diagnosis.exhibit->verdict, diagnosis.cause) == nullptr;
    const Failure& shown = has_clearer ? *diagnosis.exhibit : simplest;
    recorder_.show(finding.id, job.lab->line(shown.test), shown.verdict, diagnosis);
    const bool is_renamed = !job.counted_in.empty() && job.counted_in != finding.id;
    session_.console().print((job.counted_in.empty()
                                  ? "Finding "
                                  : (is_renamed ? job.counted_in + " is " : "Shrunk  ")) +
                             finding_text(finding));
  }
}

void Triage::finish() {
  const Clock::time_point end = Clock::now() + grace;
  for (auto& [key, file] : files_) {
    for (Queue& queue : file.queues) {
      for (Job& job : queue.jobs) {
        bool is_over = false;
        const bool may_join =
            !file.faults.empty() || job.failure.verdict.symptom == Symptom::non_finite;
        const bool is_quick = may_join && &queue == &file.queues.front();
        while (is_quick && !is_over && !job.investigation && Clock::now() < end &&
               !was_interrupted()) {
          is_over = advance(file, job, end);
        }
        if (!is_over) {
          // With no time to try it, it follows the last failure that had its symptom, unless the
          // cures have failed it already.
          const bool is_new = job.investigation || !job.counted_in.empty();
          job.investigation.reset();
          settle(file, job, is_new ? Cause::unknown : file.symptoms[job.failure.verdict.symptom]);
        }
      }
      queue.jobs.clear();
    }
  }
}

}  // namespace ulpfuzz
