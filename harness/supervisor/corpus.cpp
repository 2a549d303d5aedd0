#include "harness/supervisor/corpus.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <ulpfuzz/files.hpp>
#include <ulpfuzz/text.hpp>

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view ending = ".cases";
constexpr std::string_view blanks = " \t\r";
constexpr std::int64_t largest_file = std::int64_t{64} << 20;

/// Takes the first word off a line.
std::string_view next_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  const std::string_view word = line.substr(0, line.find_first_of(blanks));
  line.remove_prefix(word.size());
  return word;
}

void check_format(std::string_view line) {
  const std::string keyword = lower_case(next_word(line));
  const std::string_view number = next_word(line);
  if (keyword != "format" || number.empty() || !next_word(line).empty()) {
    throw UsageError(fmt::format("put the line 'format {}' before the first case", corpus_format));
  }
  if (parse_integer(number) != corpus_format) {
    throw UsageError(fmt::format("this ulpfuzz reads format {}, not {}; use a newer one",
                                 corpus_format, number));
  }
}

StoredCase parse_entry(std::string_view line, const Roster& roster) {
  const std::string target(next_word(line));
  const std::size_t slash = target.find('/');
  if (slash == std::string::npos || slash + 1 == target.size()) {
    throw UsageError("write a target and then a case, as in: exp/mine exp f32 1 values=[88]");
  }
  Case test = parse_case(line, roster.signatures);
  if (test.op != target.substr(0, slash)) {
    throw UsageError(fmt::format("the case is of {}, but the target is {}; change one of them",
                                 test.op, target));
  }
  const auto loaded = std::ranges::find(roster.targets, target, &TargetInfo::name);
  if (test.variant.empty() && loaded != roster.targets.end() && !loaded->variants.empty()) {
    test.variant = loaded->variants.front();
  }
  return {target, std::move(test)};
}

struct CorpusFile {
  std::string text;
  bool has_format = false;
  std::vector<StoredCase> cases;
};

CorpusFile read_corpus_file(const fs::path& path, const Roster& roster) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  CorpusFile file{read_file(path, largest_file)};
  std::string text = file.text.substr(file.text.starts_with(byte_order_mark) ? 3 : 0);
  if (text.find('\n') == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');  // or a first comment would hide every case
  }
  int number = 0;
  for (std::string_view line : split(text, "\n")) {
    const std::string place = fmt::format("{}:{}", path.string(), ++number);
    if (line.find('\0') != std::string_view::npos) {
      throw UsageError(place + ": this has a NUL byte, as UTF-16 does; save it as UTF-8 text");
    }
    line = line.substr(0, line.find('#'));
    std::string_view rest = line;
    const std::string first = lower_case(next_word(rest));
    try {
      // Files that were joined repeat the format.
      if (first == "format" || (!first.empty() && !file.has_format)) {
        check_format(line);
        file.has_format = true;
      } else if (!first.empty()) {
        file.cases.emplace_back(parse_entry(line, roster)).place = place;
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", place, error.what()));
    }
  }
  return file;
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    if (!exists(folder)) {
      return files;
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      // Editors and macOS leave hidden files with the same ending.
      if (lower_case(entry.path().extension().string()) == ending && !entry.is_directory() &&
          !entry.path().filename().string().starts_with('.')) {
        files.push_back(entry.path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw UsageError(fmt::format("--corpus {}: {}; name a folder that can be read", folder.string(),
                                 error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

/// Each line names its target, so it does no harm if two share a file.
std::string file_name_of(const std::string& target) {
  std::string name = lower_case(target.substr(0, 200));
  for (char& letter : name) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-';
    letter = letter == '/' ? '.' : (is_plain ? letter : '_');
  }
  return name + std::string(ending);
}

std::string entry_of(const StoredCase& stored, const Roster& roster) {
  return stored.target + " " +
         to_line(stored.test, find_signature(roster.signatures, stored.test.op));
}

/// Gives false if the file has the entry already.
bool append_entry(const fs::path& path, const Finding& finding, const Roster& roster) {
  CorpusFile file = exists(path) ? read_corpus_file(path, roster) : CorpusFile{};
  const std::string entry = finding.target + " " + finding.shrunk_case;
  parse_entry(entry, roster);  // What could not be read back would stop every later run.
  if (std::ranges::any_of(file.cases, [&](const StoredCase& stored) {
        return entry_of(stored, roster) == entry;
      })) {
    return false;
  }
  const std::string_view newline = file.text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  file.text += file.text.empty() || file.text.ends_with('\n') ? "" : newline;
  file.text += file.has_format ? "" : fmt::format("format {}{}", corpus_format, newline);
  const std::string cause =
      finding.cause == Cause::unknown ? "" : fmt::format(", {}", name_of(finding.cause));
  file.text += fmt::format("{}  # {}{}{}", entry, name_of(finding.symptom), cause, newline);
  replace_file(path, file.text);
  return true;
}

}  // namespace

Corpus::Corpus(const Rig& rig, std::optional<fs::path> folder)
    : rig_(rig), folder_(std::move(folder)) {
  if (!folder_) {
    return;
  }
  std::set<std::string> seen;
  for (const fs::path& path : files_in(*folder_)) {
    CorpusFile file = read_corpus_file(path, rig.roster());
    if (!file.has_format) {
      rig.console().warn(path.string() + " is empty; restore it, or remove it");
    }
    for (StoredCase& stored : file.cases) {
      if (seen.insert(entry_of(stored, rig.roster())).second) {
        cases_.push_back(std::move(stored));
      }
    }
  }
}

void Corpus::keep(const std::vector<Finding>& findings) const {
  if (!folder_) {
    return;
  }
  const fs::path& folder = *folder_;
  std::set<std::string> stored;
  for (const StoredCase& one : cases_) {
    stored.insert(entry_of(one, rig_.roster()));
  }
  for (const Finding& finding : findings) {
    // Stored cases run first, so a fault that one of them shows has it as its first case.
    if (stored.contains(finding.target + " " + finding.first_case) ||
        stored.contains(finding.target + " " + finding.shrunk_case)) {
      continue;
    }
    try {
      make_folder(folder);
      // Other runs may share the folder. Where a file system has no locks, go on without.
      const Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      if (!equivalent(folder, rig_.options().out)) {
        flock(lock.get(), LOCK_EX);  // This process holds the lock of --out itself.
      }
      const fs::path path = folder / file_name_of(finding.target);
      if (append_entry(path, finding, rig_.roster())) {
        rig_.console().print(fmt::format("Added finding {} to {}\n", finding.id, path.string()));
      }
    } catch (const std::runtime_error& error) {
      rig_.console().warn(fmt::format("finding {} is in the report, but not in the corpus: {}",
                                      finding.id, error.what()));
    }
  }
}

}  // namespace ulpfuzz
