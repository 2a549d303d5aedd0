// What specimens have in common. Beside them, each file has the sound kernel that they slip from.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "kernels/primitives/indexing.cuh"

namespace ulpfuzz::kernels {

/// Where a fault can show at all, as `selftest` reads it.
inline constexpr const char* sound = "";
inline constexpr const char* anywhere = "specimen";
inline constexpr const char* when_large = "specimen large";
inline constexpr const char* on_a_gpu = "specimen gpu";
inline constexpr const char* by_thread_order = "specimen order";
inline constexpr const char* in_wide_waves = "specimen wave64";

/// Adds the cause that diagnosis should name. A specimen without one has none of the listed causes.
inline std::string due_to(const std::string& cause, const std::string& tags = anywhere) {
  return tags + " cause:" + cause;
}

inline Target in_f32(const std::string& name, const std::string& tags,
                     std::function<void(const Call&)> run, const Domain& domain = {},
                     const Budget& budget = {}) {
  return {{.name = name, .dtypes = {Dtype::f32}, .domain = domain, .budget = budget, .tags = tags},
          std::move(run)};
}

}  // namespace ulpfuzz::kernels
