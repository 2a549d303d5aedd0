#include "harness/supervisor/compile/build_cache.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/os/home.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// Hashing a larger file at every start would be slow, so the cache identifies it by its size, its
/// inode and its ctime. Unlike the mtime, the ctime cannot be preserved by `cp -p`.
constexpr std::int64_t most_hashed_bytes = std::int64_t{4} << 20;
constexpr auto unused_for_too_long = std::chrono::days(30);
constexpr const char* list_name = "linked";

fs::path cache_root() {
  if (const std::optional<fs::path> folder = cache_folder("plugins-1")) {
    return *folder;
  }
  throw UsageError("there is no home folder to keep compiled plugins in; set ULPFUZZ_CACHE");
}

/// For the cache's own keys. No report holds them, so a change of the hash only costs a rebuild.
std::string digest_of(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

/// Returns a text that changes whenever one of the files does.
std::string state_of(const Words& files) {
  std::string state;
  for (const std::string& file : files) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0) {
      state += "missing";
    } else if (status.st_size > most_hashed_bytes) {
      state += fmt::format("{} {} {}.{}", status.st_size, status.st_ino, status.st_ctim.tv_sec,
                           status.st_ctim.tv_nsec);
    } else {
      state += digest_of(read_file(file, 2 * most_hashed_bytes));
    }
    state += file + "\n";
  }
  return state;
}

/// Reads a block at a time, since a library may be larger than the memory that we may use. The
/// value goes into the digests that reports store, so it must not change.
std::uint64_t hash_of_file(const std::string& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string block(most_hashed_bytes, '\0');
  std::uint64_t hash = 0;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0) {
    hash = hash * 31 + hash_text(std::string_view(block).substr(0, stream.gcount()));
  }
  return hash;
}

Words listed_in(const fs::path& list) {
  const std::string text = read_file(list, most_hashed_bytes);
  const std::vector<std::string_view> lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

/// The CPU's features decide what -march=native compiles. They are part of the key because
/// different machines may share a home folder.
std::string processor_features() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) {
      return line;
    }
  }
  return "";
}

/// A temporary folder on the cache's file system, so that a finished library can be renamed into
/// place.
class Scratch {
 public:
  explicit Scratch(const fs::path& parent) {
    std::string name = parent / "building-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw UsageError(fmt::format("cannot write in {}: {}; set ULPFUZZ_CACHE to another folder",
                                   parent.string(), last_error()));
    }
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code error;
    fs::remove_all(path_, error);
  }

  [[nodiscard]] fs::path operator/(const char* name) const { return path_ / name; }

 private:
  fs::path path_;
};

void drop_unused(const fs::path& root) {
  const auto limit = fs::file_time_type::clock::now() - unused_for_too_long;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, error)) {
    for (const fs::directory_entry& file : fs::directory_iterator(entry, error)) {
      if (file.path().filename() != list_name && file.last_write_time(error) < limit) {
        fs::remove_all(file, error);
      }
    }
  }
}

}  // namespace

CacheEntry::CacheEntry(Recipe recipe) : recipe_(std::move(recipe)) {
  Words version = recipe_.compiler;
  version.emplace_back("--version");
  version_ = run_to_end(version).output;
  Words key = {version_, fs::current_path(), shell_command(recipe_.compiler),
               shell_command(recipe_.arguments), processor_features()};
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_APPEND_FLAGS",
                           "NVCC_CCBIN", "NVCC_PREPEND_FLAGS"}) {
    key.push_back(environment_variable(name));
  }
  folder_ = cache_root() / digest_of(shell_command(key));
  try {
    make_folder(folder_);
  } catch (const UsageError& error) {
    throw UsageError(std::string(error.what()) + " with ULPFUZZ_CACHE");
  }
}

const BuildInputs& CacheEntry::inputs() {
  if (!inputs_) {
    state_ = state_of(inputs_.emplace(recipe_).files);
  }
  return *inputs_;
}

fs::path CacheEntry::library_for(const Words& linked) {
  const std::uint64_t preprocessed = inputs().preprocessed;
  const std::string key = fmt::format("{} {}{}", preprocessed, state_, state_of(linked));
  return folder_ / (digest_of(key) + ".so");
}

std::optional<fs::path> CacheEntry::find() {
  std::error_code error;
  if (!fs::exists(folder_ / list_name, error)) {
    return std::nullopt;
  }
  fs::path library = library_for(listed_in(folder_ / list_name));
  if (!inputs().is_complete || !fs::exists(library, error)) {
    return std::nullopt;
  }
  fs::last_write_time(library, fs::file_time_type::clock::now(), error);
  return library;
}

std::uint64_t CacheEntry::fingerprint() {
  std::uint64_t sum = hash_text(version_);
  if (!inputs().is_complete) {
    sum += inputs().preprocessed + hash_of_file(recipe_.source);
  }
  for (const Words& files : {inputs().own_sources, inputs().named_files}) {
    for (const std::string& file : files) {
      // The name is hashed too, or swapping the contents of two files would keep the sum.
      sum +=
          hash_text(fmt::format("{} {}", fs::path(file).filename().string(), hash_of_file(file)));
    }
  }
  return sum;
}

CacheEntry::Build CacheEntry::build() {
  constexpr int most_attempts = 3;
  drop_unused(folder_.parent_path());
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const Words files = inputs().files;
    const Scratch scratch(folder_);
    const Finished done =
        run_to_end(recipe_.command({"-o", scratch / "plugin.so", "-Xlinker",
                                    "--dependency-file=" + (scratch / "rules").string()}));
    if (!done.succeeded) {
      return {std::nullopt, done.output};
    }
    if (state_of(files) != state_) {
      // A file changed during the build, and the compiler may have read either version. Retry.
      inputs_.reset();
      continue;
    }
    const Words linked = files_in_rules(read_file(scratch / "rules", most_hashed_bytes));
    const fs::path library = inputs().is_complete
                                 ? library_for(linked)
                                 : folder_ / (digest_of((scratch / "").string()) + ".so");
    fs::rename(scratch / "plugin.so", library);
    OutputFile(scratch / list_name).append(fmt::format("{}", fmt::join(linked, "\n")));
    fs::rename(scratch / list_name, folder_ / list_name);
    return {library, done.output};
  }
  throw UsageError(fmt::format(
      "a file of plugin {} changed during each of {} builds; stop what writes it, or drop the flag "
      "that makes the compiler write it",
      recipe_.source, most_attempts));
}

}  // namespace ulpfuzz
