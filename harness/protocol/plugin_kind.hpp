// What a plugin's name says about it.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>

namespace ulpfuzz {

/// The bundled plugins that are in the Python package.
inline constexpr std::array<std::string_view, 5> adapter_names = {"cupy", "jax", "numpy", "torch",
                                                                  "torch_compile"};

enum class PluginKind { bundled, adapter, python, cuda_source, cpp_source, library, unknown };

/// A problem and its solution are one plugin, whose name is their options as a shell has them.
inline bool names_a_problem(std::string_view plugin) { return plugin.starts_with("--problem "); }

inline bool names_a_file(std::string_view plugin) {
  return !names_a_problem(plugin) && plugin.find_first_of("./") != std::string_view::npos;
}

inline PluginKind kind_of_plugin(std::string_view plugin) {
  if (names_a_problem(plugin)) {
    return PluginKind::python;
  }
  if (!names_a_file(plugin)) {
    return std::ranges::count(adapter_names, plugin) > 0 ? PluginKind::adapter
                                                         : PluginKind::bundled;
  }
  const std::string ending = std::filesystem::path(plugin).extension();
  if (ending == ".cpp" || ending == ".cc" || ending == ".cxx") {
    return PluginKind::cpp_source;
  }
  if (ending == ".cu") {
    return PluginKind::cuda_source;
  }
  if (ending == ".py") {
    return PluginKind::python;
  }
  return ending == ".so" ? PluginKind::library : PluginKind::unknown;
}

/// The suffix of a bundled plugin's library, such as `.cpu64.so` in `builtin.cpu64.so`.
inline std::string bundled_ending(const std::string& device, int wave_width) {
  return "." + device + (wave_width == 64 ? "64" : "") + ".so";
}

inline bool needs_python(std::string_view plugin) {
  const PluginKind kind = kind_of_plugin(plugin);
  return kind == PluginKind::adapter || kind == PluginKind::python;
}

}  // namespace ulpfuzz
