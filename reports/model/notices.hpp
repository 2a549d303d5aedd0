// What a gate, a merge or a comparison has to say besides results and findings.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ulpfuzz/dtype.hpp>

#include "core/case/verdict.hpp"

namespace ulpfuzz {

/// A `failure` gives exit 1, and `no_verdict` exit 3. A `warning` does not change the exit code.
enum class Level : std::int32_t { failure, no_verdict, warning };

constexpr std::array<std::string_view, 3> names_of(Level /*tag*/) {
  return {"failure", "no_verdict", "warning"};
}

struct Notice {
  Level level = Level::warning;
  std::string kind;    ///< One word for scripts; docs/gate.md lists them.
  std::string target;  ///< Empty unless the notice is about one target.
  std::optional<Dtype> dtype;
  std::string text;
  std::string replay;  ///< A command that shows it again, if there is one.

  bool operator==(const Notice&) const = default;
};

/// An entry of a `--cases-from` file that could not be mapped to a case of a selected target.
struct Unmapped {
  std::string place;  ///< `file:line`
  std::string text;
  std::string reason;
};

/// One target in one dtype, in a baseline and now.
struct ResultChange {
  std::string target;
  Dtype dtype = Dtype::f32;
  std::optional<Outcome> old_verdict;  ///< None if that report does not have it.
  std::optional<Outcome> new_verdict;
  std::int64_t common_cases = 0;  ///< Known to have passed in both.
  bool same_cases = false;  ///< If not, the errors are each run's largest, and differ by chance.
  double old_units = 0;
  double new_units = 0;
  double old_ulp = 0;
  double new_ulp = 0;
  bool grew = false;                  ///< On the same cases, and past the margin.
  std::string line;                   ///< The case that used `new_units`.
  std::vector<std::string> loosened;  ///< Budget changes, as `slack from 4 to 16`.
};

/// One case that both runs timed on the same device.
struct TimingChange {
  std::string target;
  Dtype dtype = Dtype::f32;
  std::string line;
  double old_seconds = 0;
  double new_seconds = 0;
  double noise_seconds = 0;
  bool slower = false;  ///< Past both the margin and the noise.
};

/// `untried` is a finding of the baseline whose case the new run may not have reached.
enum class Fate : std::int32_t { appeared, fixed, changed, untried };

constexpr std::array<std::string_view, 4> names_of(Fate /*tag*/) {
  return {"new", "fixed", "changed", "untried"};
}

struct FindingChange {
  Fate fate = Fate::appeared;
  std::string id;
  std::string target;
  Dtype dtype = Dtype::f32;
  std::string text;
};

struct Comparison {
  std::string baseline;  ///< The path of the baseline's report.
  std::string started;   ///< When the baseline's run started.
  std::string device_name;
  bool same_device = false;  ///< If not, there are no timings.
  std::vector<ResultChange> results;
  std::vector<TimingChange> timings;
  std::vector<FindingChange> findings;
};

}  // namespace ulpfuzz
