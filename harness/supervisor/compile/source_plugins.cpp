#include "harness/supervisor/compile/source_plugins.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/compile/build_cache.hpp"
#include "harness/supervisor/os/home.hpp"

namespace ulpfuzz {
namespace {

struct Attempt {
  CacheEntry::Build build;
  std::uint64_t fingerprint = 0;  ///< Set only if the build succeeded.
};

/// Takes the library from the cache, or builds it as C++20, or else as C++17. If both fail, the
/// errors are those of C++20.
Attempt obtain(const Recipe& recipe, CacheEntry entry, Console& console) {
  if (const auto library = entry.find()) {
    return {{library}, entry.fingerprint()};
  }
  const std::optional<Recipe> older_recipe = as_cpp17(recipe);
  std::optional<CacheEntry> older;
  if (older_recipe) {
    if (const auto library = older.emplace(*older_recipe).find()) {
      return {{library}, older->fingerprint()};
    }
  }
  console.warn(fmt::format("compiling {} with {}", recipe.source, entry.compiler()));
  CacheEntry::Build build = entry.build();
  if (!build.library && older) {
    if (CacheEntry::Build second = older->build(); second.library) {
      build = std::move(second);
      entry = std::move(*older);
    }
  }
  if (build.library && !build.output.empty()) {
    console.warn("the compiler says:\n" + build.output);
  }
  return {build, build.library ? entry.fingerprint() : 0};
}

CompiledPlugin plugin_of(const std::string& source, const CompileFlags& flags,
                         const Attempt& attempt) {
  if (!attempt.build.library) {
    throw UsageError(fmt::format(
        "plugin {} does not compile. -I, -D, --nvcc-flags and --cxx-flags add flags.\n{}", source,
        attempt.build.output));
  }
  const std::string state = fmt::format("{} {} {} {}", attempt.fingerprint, flags.define,
                                        flags.nvcc_flags, flags.cxx_flags);
  return {*attempt.build.library, digest_of_text(state)};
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
std::optional<std::string> file_with_host_branches(const Recipe& recipe, CacheEntry& entry) {
  constexpr std::int64_t largest_source = std::int64_t{64} << 20;
  const auto consents = [](const std::string& word) {
    return word.starts_with("-DULPFUZZ_HOST_BRANCHES");
  };
  if (std::ranges::any_of(recipe.arguments, consents)) {
    return std::nullopt;
  }
  for (const std::string& file : entry.own_sources()) {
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
    const Recipe recipe = nvcc_recipe(source, flags, device.architecture);
    CompiledPlugin plugin = plugin_of(source, flags, obtain(recipe, CacheEntry(recipe), console));
    plugin.why_not_cpu = std::move(why_not_cpu);
    return plugin;
  };
  const bool is_cuda = kind_of_plugin(source) == PluginKind::cuda_source;
  if (is_cuda && device.kind() == "cuda") {
    return for_gpu("");
  }
  const Recipe for_host = host_recipe(source, flags, wave_width);
  CacheEntry entry(for_host);
  if (const auto file = is_cuda ? file_with_host_branches(for_host, entry) : std::nullopt) {
    return for_gpu(*file +
                   " tests __CUDA_ARCH__; -D ULPFUZZ_HOST_BRANCHES runs what it has for the host");
  }
  const Attempt attempt = obtain(for_host, std::move(entry), console);
  // If nvcc can build the file, it is not broken, but needs a GPU.
  if (is_cuda && !attempt.build.library && find_nvcc()) {
    return for_gpu("only nvcc can build it (" + first_error(attempt.build.output) + ")");
  }
  return plugin_of(source, flags, attempt);
}

}  // namespace ulpfuzz
