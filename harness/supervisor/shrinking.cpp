#include "harness/supervisor/shrinking.hpp"

#include <algorithm>

#include "harness/supervisor/pacing.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

constexpr int most_steps = 2000;
constexpr double most_seconds = 30;

/// The others show in the call itself, so their candidates need no oracle.
bool needs_judging(Symptom symptom) {
  return symptom == Symptom::inaccurate || symptom == Symptom::non_finite ||
         symptom == Symptom::unwritten || symptom == Symptom::nondeterministic;
}

std::optional<Shape> position_of(const std::optional<Element>& element,
                                 const Signature& signature) {
  const bool of_first_output = element && element->output == signature.outputs.front().name;
  return of_first_output ? std::optional(element->position) : std::nullopt;
}

}  // namespace

void Shrinking::add(const Subject& subject, const Finding& finding, const Case& failing) {
  jobs_.push_back({subject, finding.id,
                   Shrinker(failing, *subject.signature, *subject.target,
                            position_of(finding.element, *subject.signature))});
}

void Shrinking::step(Clock::time_point deadline) {
  const auto job = std::ranges::min_element(jobs_, {}, &Job::seconds);
  const Clock::time_point start = Clock::now();
  const bool more = advance(*job, deadline);
  job->seconds += seconds_since(start);
  if (!more || ++job->steps >= most_steps || job->seconds >= most_seconds) {
    const Finding& finding = recorder_.finding(job->id);
    if (finding.shrunk_case != finding.first_case) {
      rig_.console().print("Shrunk  " + finding_text(finding));
    }
    jobs_.erase(job);
  }
}

bool Shrinking::advance(Job& job, Clock::time_point deadline) {
  const Symptom symptom = recorder_.finding(job.id).symptom;
  const double longest_call = job.subject.target->compiles
                                  ? rig_.runner().settings().compile_timeout_seconds
                                  : rig_.timeout_seconds();
  const bool would_overrun = symptom == Symptom::hang && deadline != no_deadline &&
                             -seconds_since(deadline) < longest_call;
  const std::optional<Case> candidate = job.shrinker.next_candidate();
  if (!candidate || would_overrun) {
    return false;
  }
  const std::string line = to_line(*candidate, *job.subject.signature);
  const Order order{job.subject.target->name, job.subject.budget, unbeatable_records(),
                    needs_judging(symptom)};
  const std::optional<Verdict> verdict = rig_.runner().run_one(order, line, deadline);
  if (verdict && verdict->outcome == Outcome::fail &&
      recorder_.fault_id(job.subject, line, *verdict) == job.id) {
    job.shrinker.accept(position_of(verdict->worst, *job.subject.signature));
    recorder_.simplify(job.id, line, *verdict);
  }
  return true;
}

}  // namespace ulpfuzz
