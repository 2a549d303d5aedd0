#include "harness/supervisor/campaign/baseline_cases.hpp"

#include <fmt/format.h>

#include "harness/supervisor/campaign/case_runner.hpp"
#include "harness/supervisor/campaign/ordered_diagnosis.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

/// Returns the reason if the case gives no verdict.
std::optional<std::string> run_listed_case(const RunContext& context, Track& track,
                                           CaseSource source, const std::string& line) {
  const std::variant<Case, std::string> test = case_for(context.session, track.subject, line);
  if (const auto* const reason = std::get_if<std::string>(&test)) {
    return *reason;
  }
  const std::optional<Verdict> verdict =
      CaseRunner(context).run(track, {source}, std::get<Case>(test));
  diagnose_in_order(context, track);
  if (verdict && verdict->outcome == Outcome::skipped) {
    return fmt::format("{}: {}", verdict->reason, verdict->detail);
  }
  return std::nullopt;
}

}  // namespace

std::vector<LostCase> run_baseline_cases(const RunContext& context, Track& track,
                                         const Report& baseline) {
  const Result* const old = find_result(baseline, track.subject.target->name, track.subject.dtype);
  if (old == nullptr) {
    return {};
  }
  std::vector<LostCase> lost;
  for (const CaseSource source : {CaseSource::ordinary, CaseSource::large}) {
    const bool is_large = source == CaseSource::large;
    if (context.session.options().large == (is_large ? Large::off : Large::only)) {
      continue;
    }
    const Suite& suite = is_large ? old->large_suite : old->suite;
    for (const auto* list : {&suite.passed, &suite.failed}) {
      for (const ListedCase& listed : *list) {
        if (context.recorder.has_judged(old->target, listed.line) || was_interrupted() ||
            track.has_hung_too_often()) {
          continue;
        }
        if (const auto reason = run_listed_case(context, track, source, listed.line)) {
          lost.push_back({old, listed.line, *reason});
        }
      }
    }
  }
  return lost;
}

}  // namespace ulpfuzz
