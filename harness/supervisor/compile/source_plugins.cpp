#include "harness/supervisor/compile/source_plugins.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ulpfuzz/files.hpp>
#include <ulpfuzz/text.hpp>

#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/compile/build_cache.hpp"
#include "harness/supervisor/home.hpp"
#include "harness/supervisor/origin.hpp"

namespace ulpfuzz {
namespace {

CacheEntry::Build obtain(const std::string& source, const CacheEntry& entry, Console& console) {
  if (const auto library = entry.find()) {
    return {library};
  }
  console.warn(fmt::format("compiling {} with {}", source, entry.compiler()));
  CacheEntry::Build build = entry.build();
  if (build.library && !build.output.empty()) {
    console.warn("the compiler says:\n" + build.output);
  }
  return build;
}

CompiledPlugin plugin_of(const std::string& source, const CompileFlags& flags,
                         const CacheEntry& entry, const CacheEntry::Build& build) {
  if (!build.library) {
    throw UsageError(fmt::format(
        "plugin {} does not compile. -I, -D, --nvcc-flags and --cxx-flags add flags.\n{}", source,
        build.output));
  }
  const std::string state = fmt::format("{} {} {} {}", entry.fingerprint(), flags.define,
                                        flags.nvcc_flags, flags.cxx_flags);
  return {*build.library, digest_of_text(state)};
}

std::string first_error(std::string_view output) {
  for (const std::string_view line : split(output, "\n")) {
    if (line.find("error") != std::string_view::npos ||
        line.find("undefined reference") != std::string_view::npos) {
      return std::string(line);
    }
  }
  return std::string(output);
}

/// A file of the user's that tests __CUDA_ARCH__, and so would run other code than a GPU does.
std::optional<std::string> file_with_host_branches(const Recipe& recipe) {
  constexpr std::int64_t largest_source = std::int64_t{64} << 20;
  const auto consents = [](const std::string& word) {
    return word.starts_with("-DULPFUZZ_HOST_BRANCHES");
  };
  if (std::ranges::any_of(recipe.arguments, consents)) {
    return std::nullopt;
  }
  for (const std::string& file : CacheEntry(recipe).own_sources()) {
    if (!file.starts_with((home_folder() / "include").string()) &&
        read_file(file, largest_source).find("__CUDA_ARCH__") != std::string::npos) {
      return file;
    }
  }
  return std::nullopt;
}

}  // namespace

CompiledPlugin compile_plugin(const std::string& source, const CompileFlags& flags,
                              const DeviceInfo& device, int wave_width, Console& console) {
  const auto for_gpu = [&](std::string why_not_cpu) {
    const CacheEntry entry(nvcc_recipe(source, flags, device.architecture));
    CompiledPlugin plugin = plugin_of(source, flags, entry, obtain(source, entry, console));
    plugin.why_not_cpu = std::move(why_not_cpu);
    return plugin;
  };
  const bool is_cuda = kind_of_plugin(source) == PluginKind::cuda_source;
  if (is_cuda && device.kind() == "cuda") {
    return for_gpu("");
  }
  const Recipe for_host = host_recipe(source, flags, wave_width);
  if (const auto file = is_cuda ? file_with_host_branches(for_host) : std::nullopt) {
    return for_gpu(*file +
                   " tests __CUDA_ARCH__; -D ULPFUZZ_HOST_BRANCHES runs what it has for the host");
  }
  const CacheEntry entry(for_host);
  const CacheEntry::Build build = obtain(source, entry, console);
  // nvcc tells a file that is wrong from one that needs a GPU, and gives its targets' names.
  if (is_cuda && !build.library && find_nvcc()) {
    return for_gpu("only nvcc can build it (" + first_error(build.output) + ")");
  }
  return plugin_of(source, flags, entry, build);
}

}  // namespace ulpfuzz
