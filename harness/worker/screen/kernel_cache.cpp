#include "harness/worker/screen/kernel_cache.hpp"

#include <algorithm>
#include <random>
#include <thread>

#include <fmt/format.h>
#include <sys/wait.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"
#include "harness/worker/screen/compiler.hpp"
#include "oracles/screens/stages.hpp"

namespace ulpfuzz {
namespace {

/// Loaded kernels take the device's memory, so they are dropped when there are this many.
constexpr std::size_t most_loaded_kernels = 1024;
/// Each compiler takes up to 200 MiB.
constexpr int most_compilers = 16;
constexpr std::int64_t longest_log = 1 << 24;
constexpr std::size_t longest_reason = 2000;

void remove_unused_files(const std::filesystem::path& folder) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
    if (file.last_write_time(error) < long_ago && !error) {
      remove(file, error);
    }
  }
}

}  // namespace

KernelCache::KernelCache(Device& device, const Setup& setup, std::string architecture,
                         const Executor& executor)
    : device_(device),
      executor_(executor),
      folder_(setup.screens_folder),
      program_(setup.worker_program),
      architecture_(std::move(architecture)) {}

std::filesystem::path KernelCache::file_of(const std::string& source) const {
  const std::hash<std::string_view> hash;
  return folder_ / fmt::format("{:016x}{:016x}.{}", hash(screens::prelude), hash(source),
                               architecture_.empty() ? "so" : architecture_ + ".cubin");
}

bool KernelCache::is_ready(const std::string& source) {
  if (loaded_.contains(source)) {
    return true;
  }
  if (const auto failure = failures_.find(source); failure != failures_.end()) {
    throw Unavailable(failure->second);
  }
  const std::filesystem::path file = file_of(source);
  std::error_code error;
  if (!exists(file, error)) {
    return false;
  }
  last_write_time(file, std::filesystem::file_time_type::clock::now(), error);
  try {
    loaded_[source] = device_.load_screen(file);
  } catch (const Unavailable& unloadable) {
    remove(file, error);  // It may be damaged, and the next run compiles it again.
    throw Unavailable(failures_[source] = unloadable.what());
  }
  return true;
}

void KernelCache::start(const std::string& source) {
  if (folder_.empty()) {
    throw Unavailable("there is no home folder to keep compiled kernels in; set ULPFUZZ_CACHE");
  }
  if (started_++ == 0) {
    remove_unused_files(folder_);
  }
  // Other runs, on other machines too, may be compiling the same kernel.
  const std::string own = fmt::format("{}.{:x}", file_of(source).string(), std::random_device()());
  try {
    make_folder(folder_);
    OutputFile(own + ".cu").append(std::string(screens::prelude) + source);
  } catch (const UsageError& error) {
    throw Unavailable(
        fmt::format("{}; set ULPFUZZ_CACHE to a folder that can be written", error.what()));
  }
  std::vector<std::string> words = {program_, std::string(compile_screen_word), architecture_,
                                    own + ".cu", file_of(source)};
  std::ranges::copy(folders_for_nvrtc(program_), std::back_inserter(words));
  const pid_t process = start_program(std::move(words), own + ".log");
  if (process < 0) {
    throw Unavailable(failures_[source] =
                          fmt::format("cannot start {}: {}", program_, last_error()));
  }
  compiling_[source] = {process, own + ".log"};
}

// A target may have reaped the process, so only the file tells whether it has succeeded.
void KernelCache::collect() {
  std::erase_if(compiling_, [&](const auto& one) {
    const auto& [source, compiler] = one;
    if (waitpid(compiler.process, nullptr, WNOHANG) == 0) {
      return false;
    }
    std::error_code error;
    if (!exists(file_of(source), error)) {
      const std::string log =
          exists(compiler.log, error) ? read_file(compiler.log, longest_log) : "";
      failures_[source] = log.empty() ? "the compiler was killed"
                                      : log.substr(0, std::min(log.size() - 1, longest_reason));
    }
    remove(compiler.log, error);
    return true;
  });
}

std::size_t KernelCache::prepare(const std::set<std::string>& sources, bool waits) {
  if (loaded_.size() > most_loaded_kernels) {
    loaded_.clear();
  }
  // While nothing waits, the host is judging on the same cores.
  const int most = std::clamp(executor_.threads() / (waits ? 1 : 2), 1, most_compilers);
  while (true) {
    collect();
    std::size_t missing = 0;
    for (const std::string& source : sources) {
      if (!is_ready(source)) {
        ++missing;
        if (!compiling_.contains(source) && std::ssize(compiling_) < most) {
          start(source);
        }
      }
    }
    if (missing == 0 || !waits) {
      return missing;
    }
    executor_.check();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace ulpfuzz
