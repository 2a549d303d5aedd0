#include "harness/supervisor/compile/build_cache.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ulpfuzz/files.hpp>
#include <ulpfuzz/text.hpp>

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// A larger file, which is a library of the toolkit, is known by its size and time.
constexpr std::int64_t most_hashed_bytes = std::int64_t{4} << 20;
constexpr auto unused_for_too_long = std::chrono::days(30);
constexpr const char* list_name = "files";
constexpr const char* own_list_name = "own-files";

fs::path cache_root() {
  for (const auto& [variable, below] : {std::pair{"ULPFUZZ_CACHE", ""},
                                        {"XDG_CACHE_HOME", "ulpfuzz"},
                                        {"HOME", ".cache/ulpfuzz"}}) {
    if (const std::string folder = environment_variable(variable); !folder.empty()) {
      return fs::absolute(folder) / below / "plugins-1";
    }
  }
  throw UsageError("there is no home folder to keep compiled plugins in; set ULPFUZZ_CACHE");
}

std::string digest_of(std::string_view text) { return fmt::format("{:016x}", hash_text(text)); }

std::string state_of(const Words& files) {
  std::string state;
  for (const std::string& file : files) {
    std::error_code error;
    const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
    if (error) {
      state += "missing";
    } else if (size > most_hashed_bytes) {
      state += fmt::format("{} {}", size, fs::last_write_time(file).time_since_epoch().count());
    } else {
      state += digest_of(read_file(file, 2 * most_hashed_bytes));
    }
    state += file + "\n";
  }
  return state;
}

Words listed_in(const fs::path& list) {
  if (std::error_code error; !fs::exists(list, error)) {
    return {};
  }
  const std::string text = read_file(list, most_hashed_bytes);
  const std::vector<std::string_view> lines = split(text, "\n");
  return {lines.begin(), lines.end()};
}

Words existing(Words files) {
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  std::erase_if(files, [](const std::string& file) {
    std::error_code error;
    return !fs::is_regular_file(file, error);
  });
  return files;
}

/// The files that a Makefile's rules depend on.
Words files_in_rules(std::string_view rules) {
  Words files(1);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const std::string_view pair = rules.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      files.back() += rules[++i];
    } else if (rules[i] == ' ' || rules[i] == '\n') {
      files.emplace_back();
    } else {
      files.back() += rules[i];
    }
  }
  // GNU ld escapes nothing, but gives each file an empty rule on a line of its own.
  for (const std::string_view line : split(rules, "\n")) {
    if (line.ends_with(':')) {
      files.emplace_back(line.substr(0, line.size() - 1));
    }
  }
  return existing(std::move(files));
}

/// Such as `@flags.txt` or `--options-file=flags.txt`, which no rule mentions.
Words files_in_arguments(const Words& arguments) {
  Words files;
  for (const std::string& word : arguments) {
    files.insert(files.end(), {word, word.substr(word.find_first_of("@=") + 1)});
  }
  return existing(std::move(files));
}

/// What -march=native stands for. A home folder may be shared among unlike machines.
std::string processor_features() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) {
      return line;
    }
  }
  return "";
}

/// A folder of this process's own, on the cache's file system.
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
      const fs::path name = file.path().filename();
      if (name != list_name && name != own_list_name && file.last_write_time(error) < limit) {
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

fs::path CacheEntry::library_for(const Words& files) const {
  return folder_ / (digest_of(state_of(files)) + ".so");
}

std::optional<fs::path> CacheEntry::find() const {
  const Words files = listed_in(folder_ / list_name);
  fs::path library = library_for(files);
  std::error_code error;
  if (files.empty() || !fs::exists(library, error)) {
    return std::nullopt;
  }
  fs::last_write_time(library, fs::file_time_type::clock::now(), error);
  return library;
}

Finished CacheEntry::compile(const Words& more) const {
  Words command = recipe_.compiler;
  command.insert(command.end(), recipe_.arguments.begin(), recipe_.arguments.end());
  command.insert(command.end(), more.begin(), more.end());
  return run_to_end(command);
}

Words CacheEntry::own_sources() const {
  const Finished rules = compile({"-MM"});
  return rules.succeeded ? files_in_rules(rules.output) : Words{};
}

std::uint64_t CacheEntry::fingerprint() const {
  constexpr std::int64_t largest_source = std::int64_t{1} << 30;
  std::uint64_t sum = hash_text(version_);
  for (const std::string& file : existing(listed_in(folder_ / own_list_name))) {
    sum += hash_text(read_file(file, largest_source));
  }
  return sum;
}

CacheEntry::Build CacheEntry::build() const {
  drop_unused(folder_.parent_path());
  const Scratch scratch(folder_);
  const Finished rules = compile({"-M"});
  Words files = files_in_rules(rules.output);
  // Flags such as -MMD send the rules elsewhere. What was included is then unknown.
  const bool is_reusable = std::ranges::any_of(files, [&](const std::string& file) {
    std::error_code error;
    return fs::equivalent(file, recipe_.source, error);
  });
  std::ranges::copy(files_in_arguments(recipe_.arguments), std::back_inserter(files));
  const std::string before = state_of(files);

  const Finished done = compile({"-o", scratch / "plugin.so", "-Xlinker",
                                 "--dependency-file=" + (scratch / "linked").string()});
  if (!done.succeeded || !rules.succeeded) {
    return {std::nullopt, (done.succeeded ? rules : done).output};
  }
  if (state_of(files) != before) {
    return build();  // A file was saved meanwhile, so which of its states was built is unknown.
  }
  std::ranges::copy(files_in_rules(read_file(scratch / "linked", most_hashed_bytes)),
                    std::back_inserter(files));
  const fs::path library =
      is_reusable ? library_for(files) : folder_ / (digest_of((scratch / "").string()) + ".so");
  fs::rename(scratch / "plugin.so", library);
  const auto store = [&](const char* name, const Words& list) {
    OutputFile(scratch / name).append(fmt::format("{}", fmt::join(list, "\n")));
    fs::rename(scratch / name, folder_ / name);
  };
  store(own_list_name, is_reusable ? own_sources() : Words{recipe_.source});
  if (is_reusable) {
    store(list_name, files);
  }
  return {library, done.output};
}

}  // namespace ulpfuzz
