// Finds the compilers, and makes the command that builds a source plugin.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "harness/supervisor/os/shell.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

struct Recipe {
  std::string source;
  Words compiler;
  Words arguments;  ///< The flags and the source, without an output.
  Words own_flags;  ///< The user's --nvcc-flags or --cxx-flags, which `arguments` includes.
  bool is_nvcc = false;

  [[nodiscard]] Words command(const Words& more) const;
};

/// Returns the same recipe for C++17, or nothing if the user's flags choose a standard. Some code
/// does not compile as C++20: a user's `lerp`, for example, clashes with `std::lerp`.
std::optional<Recipe> as_cpp17(Recipe recipe);

std::optional<std::filesystem::path> find_nvcc();

/// `architecture` is the GPU's, such as `sm_90`, or empty if there is none. Throws Unavailable if
/// there is no compiler.
Recipe nvcc_recipe(const std::string& source, const CompileFlags& flags,
                   const std::string& architecture);

/// Uses the host compiler. For a .cu file, the result is the build for the cpu device.
Recipe host_recipe(const std::string& source, const CompileFlags& flags, int wave_width);

}  // namespace ulpfuzz
