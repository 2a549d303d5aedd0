// What bounds a fuzz run: its seed, its cases, its time and its shard. `limits_of` works these out
// from the options, and `RunLimits::quota_for` turns them into the cases that each subject gets.
#pragma once

#include <variant>

#include "harness/supervisor/cases/imports/imports.hpp"
#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

inline constexpr std::int64_t unlimited = std::int64_t{1} << 60;

/// A subject gets no more cases after this many hangs, since each hang costs a whole timeout.
inline constexpr int most_hangs = 3;

/// How many cases of each kind a subject gets. `probes` counts from the first large case too, so
/// only the large cases from `large` up to `probes` are probed without being judged later.
struct Quota {
  std::int64_t ordinary = 0;
  std::int64_t large = 0;
  std::int64_t probes = 0;

  /// How many of the ordinary cases have to be judged before the subject can pass.
  [[nodiscard]] std::int64_t required() const;
};

struct RunLimits {
  std::uint64_t seed = 0;
  std::optional<std::int64_t> cases;
  std::optional<double> seconds;
  Large large = Large::off;  ///< Never `automatic`.
  Shard shard;
  bool is_gate = false;
  std::int64_t baseline_cases = 0;  ///< A gate's usual suite grows to this many for each dtype.
  bool is_planned = true;           ///< If not, the cases of `--cases-from` take the plan's place.

  /// A run with no time limit is stepwise: none of its results depends on the clock, not even a
  /// diagnosis. It has no hunt.
  [[nodiscard]] bool is_stepwise() const { return !seconds; }

  /// `leads_its_target` is true for the dtype that has the first turn at large cases.
  [[nodiscard]] Quota quota_for(const TargetDtype& subject, bool leads_its_target) const;
};

/// Returns the limits that the command line sets, with defaults for the rest.
RunLimits limits_of(const Session& session, std::uint64_t seed);

/// Returns the limits as a report gives them.
PlanRecord plan_of(const Session& session, const RunLimits& limits, const Imported& imported);

/// Returns the case on a line from a report, or the reason why the subject can no longer take it.
std::variant<Case, std::string> case_for(const Session& session, const TargetDtype& subject,
                                         const std::string& line);

/// As `case_for`, without the reason.
std::optional<Case> runnable_case(const Session& session, const TargetDtype& subject,
                                  const std::string& line);

/// Each selected target in each of its dtypes that `--dtype` lets through.
std::vector<TargetDtype> subjects_of(const Session& session,
                                     const std::vector<const TargetInfo*>& targets);

}  // namespace ulpfuzz
