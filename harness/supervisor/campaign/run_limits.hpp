// What bounds a fuzz run: its seed, its cases, its time and its shard.
#pragma once

#include <variant>

#include "harness/supervisor/cases/imports/imports.hpp"
#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

inline constexpr std::int64_t unlimited = std::int64_t{1} << 60;

/// How many cases of each kind a subject gets. Probes are of the large cases after those.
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

  /// Nothing in it then depends on the clock, diagnosis included, and it has no hunt.
  [[nodiscard]] bool is_stepwise() const { return !seconds; }

  [[nodiscard]] Quota quota_for(const TargetDtype& subject, bool leads_its_target) const;
};

/// That of the command line.
RunLimits limits_of(const Session& session, std::uint64_t seed);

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
