// Keeps a slow case from being mistaken for a hang, or from using up the run's time.
//
// Before a big case runs, a few smaller cases of the same shape run, in rising sizes. These are its
// pilots. Their times give a forecast for the big case. If the forecast is too long, the case is
// skipped. Otherwise it runs, with a timeout that allows for the forecast.
#pragma once

#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

inline constexpr std::string_view out_of_time = "would not finish in the time left";

inline constexpr double usual_most_timeouts = 0.5;

/// Whether a case is big enough to be tried smaller first.
bool needs_pacing(const Case& test, const TargetDtype& subject);

struct Paced {
  /// None if the deadline or an interrupt came first.
  std::optional<Verdict> verdict;
  /// A smaller case that failed although this one did not, with its verdict.
  std::optional<std::pair<Case, Verdict>> failed_pilot;
};

/// Skips the case if it cannot fit, cannot finish by the deadline, or is forecast to take more than
/// `most_timeouts` times the timeout for one call, or more than `most_seconds` in all.
Paced run_if_it_can_finish(WorkerClient& client, const TargetDtype& subject,
                           const TrialOptions& order, const Case& test, Clock::time_point deadline,
                           double most_timeouts = usual_most_timeouts,
                           std::optional<double> most_seconds = std::nullopt);

/// Returns errors that nothing exceeds. With these as the records, a worker confirms only failures
/// with the slow, exact oracle, and no new largest errors.
Errors unbeatable_records();

}  // namespace ulpfuzz
