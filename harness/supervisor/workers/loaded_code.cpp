#include "harness/supervisor/workers/loaded_code.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/os/home.hpp"
#include "harness/supervisor/os/shell.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr const char* unreadable = "unknown";

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

/// Triton, CuPy and torch.compile build these from code that is digested already.
bool is_in_a_compile_cache(const std::string& path) {
  const auto is_within = [&](const char* variable) {
    const std::string folder = environment_variable(variable);
    return !folder.empty() &&
           path.starts_with((fs::absolute(folder) / "").lexically_normal().string());
  };
  return std::ranges::any_of(
             std::array{"/.triton/", "/.cupy/", "/torchinductor_"},
             [&](const char* part) { return path.find(part) != std::string::npos; }) ||
         std::ranges::any_of(
             std::array{"TRITON_CACHE_DIR", "CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"},
             is_within);
}

bool is_user_code(const std::string& path) {
  if (const std::size_t at = path.rfind("-packages/"); at != std::string::npos) {
    return !starts_with_any(
        std::string_view(path).substr(path.find('/', at) + 1),
        {"numpy/", "numpy.libs/", "ml_dtypes/", "torch/", "triton/", "cupy/", "cupyx/",
         "cupy_backends/", "jax/", "jaxlib/", "jax_plugins/", "jax_cuda", "nvidia/", "ulpfuzz/"});
  }
  const bool is_of_python = path.find("/lib/python3") != std::string::npos;
  const std::string own_libraries = home_folder() / "lib" / "";
  return !is_of_python && !is_in_a_compile_cache(path) &&
         !starts_with_any(path, {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/include/",
                                 "/usr/local/cuda", "/usr/local/nvidia/", own_libraries}) &&
         !starts_with_any(
             fs::path(path).filename().string(),
             {"libcuda.so", "libnvidia-", "libcudart.", "libcublas", "libcudnn", "libnvrtc"});
}

void add_digests(const std::vector<std::string>& paths, LoadedCode::Digests& digests) {
  for (const std::string& path : paths) {
    if (!digests.contains(path) && is_user_code(path)) {
      // A file that is gone already was a temporary one.
      if (std::string digest = digest_of_code(path); digest != unreadable) {
        digests[path] = std::move(digest);
      }
    }
  }
}

}  // namespace

// Reading a library of a gigabyte would delay every command, so its size and date stand for it.
std::string digest_of_code(const fs::path& path) {
  constexpr std::uintmax_t most_bytes_read = std::uintmax_t{256} << 20;
  try {
    const std::uintmax_t bytes = file_size(path);
    return digest_of_text(
        bytes <= most_bytes_read
            ? read_file(path, most_bytes_read)
            : fmt::format("{} {}", bytes, last_write_time(path).time_since_epoch().count()));
  } catch (const std::runtime_error&) {
    return unreadable;
  }
}

LoadedCode::LoadedCode(const std::vector<std::string>& paths) { add_digests(paths, with_plugins_); }

void LoadedCode::add(const std::vector<std::string>& paths) { add_digests(paths, later_); }

}  // namespace ulpfuzz
