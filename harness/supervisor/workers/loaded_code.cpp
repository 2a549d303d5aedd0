#include "harness/supervisor/workers/loaded_code.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/os/home.hpp"
#include "harness/supervisor/os/shell.hpp"
#include "reports/store/own_files.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// python/ulpfuzz/_loaded_files.py puts this after the path of a file that is written.
constexpr std::string_view written_mark = "/(written)";
/// A target that writes a new file in each call must not fill the journal with their names.
constexpr std::size_t most_written_files = 1000;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

/// Python and the frameworks build these files from code that is digested already.
bool is_in_a_compile_cache(const std::string& path) {
  const auto is_within = [&](const char* variable) {
    const std::string folder = environment_variable(variable);
    return !folder.empty() &&
           path.starts_with((fs::absolute(folder) / "").lexically_normal().string());
  };
  return std::ranges::any_of(
             std::array{"/.triton/", "/.cupy/", "/torchinductor_", "/.nv/", "/__pycache__/"},
             [&](const char* part) { return path.find(part) != std::string::npos; }) ||
         std::ranges::any_of(
             std::array{"TRITON_CACHE_DIR", "CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR",
                        "JAX_COMPILATION_CACHE_DIR", "PYTHONPYCACHEPREFIX"},
             is_within);
}

/// Frameworks read the metadata of every installed package, in search of their own plugins.
bool is_package_metadata(const std::string& path) {
  return path.find(".dist-info/") != std::string::npos ||
         path.find(".egg-info/") != std::string::npos;
}

bool is_user_file(const std::string& path) {
  if (is_in_a_compile_cache(path) || is_package_metadata(path)) {
    return false;
  }
  if (const std::size_t at = path.rfind("-packages/"); at != std::string::npos) {
    return !starts_with_any(
        std::string_view(path).substr(path.find('/', at) + 1),
        {"numpy/", "numpy.libs/", "ml_dtypes/", "torch/", "triton/", "cupy/", "cupyx/",
         "cupy_backends/", "jax/", "jaxlib/", "jax_plugins/", "jax_cuda", "nvidia/", "ulpfuzz/"});
  }
  const bool is_of_python = path.find("/lib/python3") != std::string::npos;
  const std::string own_libraries = home_folder() / "lib" / "";
  return !is_of_python &&
         !starts_with_any(path, {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/include/",
                                 "/usr/share/", "/usr/bin/", "/etc/", "/proc/", "/sys/",
                                 "/usr/local/cuda", "/usr/local/nvidia/", own_libraries}) &&
         !starts_with_any(
             fs::path(path).filename().string(),
             {"libcuda.so", "libnvidia-", "libcudart.", "libcublas", "libcudnn", "libnvrtc"});
}

/// Whether the file is a module, a library or a kernel's source, as opposed to data.
bool is_named_like_code(const std::string& path) {
  constexpr std::array endings = {".py",  ".so", ".cu",  ".cuh", ".c",     ".cc",
                                  ".cpp", ".h",  ".hpp", ".ptx", ".cubin", ".fatbin"};
  return std::ranges::any_of(endings, [&](const char* end) { return path.ends_with(end); }) ||
         fs::path(path).filename().string().find(".so.") != std::string::npos;
}

bool is_ulpfuzz_result(const std::string& path) {
  return std::ranges::count(result_files, fs::path(path).filename().string()) > 0 &&
         is_own_file(path);
}

/// Returns whether the file was added. A file that is gone already was a temporary one.
bool add_digest(const std::string& path, LoadedCode::Digests& digests) {
  if (digests.contains(path) || !is_user_file(path) || is_ulpfuzz_result(path)) {
    return false;
  }
  const std::string digest = digest_of_code(path);
  return digest != unreadable_digest && digests.emplace(path, digest).second;
}

/// A skipped case may never have reached the target. A worker that hangs or dies reports no files.
bool shows_what_is_loaded(const Verdict& verdict) {
  return verdict.outcome == Outcome::pass ||
         (verdict.outcome == Outcome::fail && verdict.symptom != Symptom::hang &&
          verdict.symptom != Symptom::crash && verdict.symptom != Symptom::out_of_bounds);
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
    return std::string(unreadable_digest);
  }
}

bool LoadHistory::was_written(const std::string& path) const {
  return std::ranges::count(written, path) > 0;
}

LoadedCode::LoadedCode(const std::vector<std::string>& paths) {
  std::vector<std::string> others;
  for (const std::string& path : paths) {
    if (is_named_like_code(path)) {
      add_digest(path, with_plugins_);
    } else {
      others.push_back(path);
    }
  }
  add_by_path(others);
}

void LoadedCode::add(const Reply& reply, const std::string& target, const std::string& line) {
  std::vector<std::string> added = add_by_path(reply.loaded_files);
  if (added.empty() || !reply.verdict || !shows_what_is_loaded(*reply.verdict)) {
    return;
  }
  // Which installed packages a framework imports depends on the state of its compile cache.
  std::erase_if(added, [](const std::string& path) {
    return !path.ends_with(".py") || path.find("-packages/") != std::string::npos;
  });
  history_.samples.push_back(
      {target, line, reply.verdict->outcome == Outcome::pass, "", std::move(added)});
}

void LoadedCode::keep_if_first(const std::string& dtype_and_variant, const std::string& target,
                               const std::string& line, const Verdict& verdict) {
  const auto is_like = [&](const SampleCase& sample) {
    return sample.first_of == dtype_and_variant && sample.target == target;
  };
  if (shows_what_is_loaded(verdict) && std::ranges::none_of(history_.samples, is_like)) {
    history_.samples.push_back({target, line, verdict.outcome == Outcome::pass, dtype_and_variant});
    ++revision_;
  }
}

void LoadedCode::restore(const Digests& by_path, const LoadHistory& history) {
  // A file that the old run had in a temporary folder has been replaced by its copy.
  for (const auto& file : by_path) {
    if (std::error_code error; fs::exists(file.first, error) && !history_.was_written(file.first)) {
      by_path_.insert(file);
    }
  }
  history_.samples = history.samples;
  for (const std::string& path : history.written) {
    mark_written(path);
  }
  revision_ += by_path.empty() && history.samples.empty() ? 0 : 1;
}

std::vector<std::string> LoadedCode::add_by_path(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (path.ends_with(written_mark)) {
      mark_written(path.substr(0, path.size() - written_mark.size()));
    }
  }
  std::vector<std::string> added;
  for (const std::string& path : paths) {
    if (!history_.was_written(path) && add_digest(path, by_path_)) {
      added.push_back(path);
      ++revision_;
    }
  }
  return added;
}

void LoadedCode::mark_written(const std::string& path) {
  std::error_code error;
  const bool was_read = by_path_.erase(path) > 0;
  const bool is_worth_listing = history_.written.size() < most_written_files &&
                                is_user_file(path) && fs::is_regular_file(path, error);
  if ((was_read || is_worth_listing) && !history_.was_written(path)) {
    history_.written.push_back(path);
    ++revision_;
  }
}

}  // namespace ulpfuzz
