// Slow is not hung: a big case runs only after smaller ones of its shape say that it will finish.
#pragma once

#include "harness/supervisor/rig.hpp"

namespace ulpfuzz {

inline constexpr std::string_view too_slow = "too slow";
inline constexpr std::string_view out_of_time = "would not finish in the time left";

/// Whether a case is big enough to be tried smaller first.
bool needs_pacing(const Case& test);

/// What stands in for the verdict of a case that should not run.
struct Obstacle {
  Case test;  ///< The case itself, or a smaller one that hung.
  Verdict verdict;
};

std::optional<Obstacle> pace(Runner& runner, const Subject& subject, const Case& test,
                             Clock::time_point deadline);

/// Errors that nothing exceeds. With these as the records, only failures go to the authority.
Errors unbeatable_records();

}  // namespace ulpfuzz
