#include "harness/supervisor/cases/corpus.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "core/util/files.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/cases/corpus_file.hpp"
#include "harness/supervisor/cli/target_names.hpp"
#include "reports/store/own_files.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view ending = ".cases";
constexpr std::int64_t largest_file = std::int64_t{64} << 20;

struct Listing {
  std::set<fs::path> files;
  std::set<fs::path> passed_over;
  std::set<fs::path> visited_folders;  ///< Links may form a cycle.
};

/// Editors, Git and macOS leave hidden files, and `--out` may be the corpus's folder.
bool is_expected_beside_cases(const fs::path& path) {
  const std::string name = lower_case(path.filename().string());
  return name.starts_with("readme") || name.starts_with("license") || is_own_file(path);
}

void list_folder(const fs::path& folder, bool is_hidden, Listing& listing) {
  if (!listing.visited_folders.insert(canonical(folder)).second) {
    return;
  }
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    const bool has_hidden_name = path.filename().string().starts_with('.');
    if (is_directory(path)) {
      list_folder(path, is_hidden || has_hidden_name, listing);
    } else if (!has_hidden_name && lower_case(path.extension().string()) == ending) {
      listing.files.insert(path);
    } else if (!has_hidden_name && !is_hidden && !is_expected_beside_cases(path)) {
      listing.passed_over.insert(path);
    }
  }
}

Listing listing_of(const fs::path& folder) {
  Listing listing;
  try {
    list_folder(folder, false, listing);
  } catch (const fs::filesystem_error& error) {
    throw UsageError(fmt::format("--corpus {}: {}; name a folder that can be read", folder.string(),
                                 error.code().message()));
  }
  return listing;
}

/// Two targets may get the same file name. That does no harm, since each line names its target.
std::string file_name_of(const std::string& target) {
  std::string name = lower_case(target.substr(0, 200));
  for (char& letter : name) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-';
    letter = letter == '/' ? '.' : (is_plain ? letter : '_');
  }
  return name + std::string(ending);
}

/// Returns the line ending of the file's first line. New lines must use it too: if a file's lines
/// end in CR alone, adding an LF would join them all.
std::string_view line_end_of(std::string_view bytes) {
  const std::size_t end = bytes.find_first_of("\r\n");
  if (end == std::string_view::npos || bytes[end] == '\n') {
    return "\n";
  }
  return bytes.find("\r\n") == std::string_view::npos ? "\r" : "\r\n";
}

/// Returns false if the file already has the entry.
bool append_entry(const fs::path& path, const Finding& finding, const Capabilities& capabilities) {
  std::string bytes = exists(path) ? read_file(path, largest_file) : "";
  const auto parse = [&] { return parse_corpus(plain_text(bytes, path), path, capabilities); };
  const CorpusFile file = parse();
  const std::string entry = finding.target + " " + finding.shrunk_case;
  if (std::ranges::any_of(file.cases, [&](const StoredCase& stored) {
        return line_of(stored, capabilities) == entry;
      })) {
    return false;
  }
  const std::string_view newline = line_end_of(bytes);
  bytes += bytes.empty() || bytes.ends_with('\n') || bytes.ends_with(newline) ? "" : newline;
  bytes += file.has_format ? "" : fmt::format("format {}{}", corpus_format, newline);
  const std::string cause =
      finding.cause == Cause::unknown ? "" : fmt::format(", {}", name_of(finding.cause));
  bytes += fmt::format("{}  # {}{}{}", entry, name_of(finding.symptom), cause, newline);
  // Check that the new file can be read back, since an unreadable corpus would stop every later
  // run.
  if (parse().cases.size() != file.cases.size() + 1 || std::ssize(bytes) > largest_file) {
    throw UsageError(path.string() +
                     " is full, or mixes line ends; move its lines to another file");
  }
  replace_file(weakly_canonical(path), bytes);  // A link stays a link.
  return true;
}

}  // namespace

Corpus::Corpus(const Session& session, std::optional<fs::path> folder)
    : session_(session), folder_(std::move(folder)) {
  if (!folder_) {
    return;
  }
  const auto note_gap = [&](const std::string& text) {
    session.console().warn(text);
    gaps_.push_back(text);
  };
  if (std::error_code error; !exists(*folder_, error)) {
    note_gap(fmt::format("the corpus {} does not exist; check the path, or make the folder",
                         folder_->string()));
    return;
  }
  const Listing listing = listing_of(*folder_);
  for (const fs::path& path : listing.passed_over) {
    note_gap(fmt::format("{} was not read, since its name does not end in {}; rename or remove it",
                         path.string(), ending));
  }
  if (listing.files.empty()) {
    session.console().warn(
        fmt::format("the corpus {} is empty: it has no {} file", folder_->string(), ending));
  }
  std::set<std::string> seen;
  std::set<std::string> targets;
  for (const fs::path& path : listing.files) {
    CorpusFile file = parse_corpus(read_text(path, largest_file), path, session.capabilities());
    if (!file.has_format) {
      note_gap(path.string() + " is empty; restore it, or remove it");
    }
    for (StoredCase& stored : file.cases) {
      if (targets.insert(stored.target).second) {
        if (const auto meant = target_mistyped_as(stored.target, session.capabilities().targets)) {
          session.console().warn(fmt::format("{}: {} is not loaded; did you mean '{}'?",
                                             stored.place, stored.target, *meant));
        }
      }
      if (seen.insert(line_of(stored, session.capabilities())).second) {
        cases_.push_back(std::move(stored));
      }
    }
    unread_.insert(unread_.end(), file.unread.begin(), file.unread.end());
  }
  if (!unread_.empty()) {
    session.console().warn(fmt::format(
        "{} case(s) of the corpus are of ops that no loaded plugin defines, such as {} at {}",
        unread_.size(), shortened(unread_.front().target), unread_.front().place));
  }
}

void Corpus::keep(const std::vector<Finding>& findings) const {
  if (!folder_) {
    return;
  }
  const fs::path& folder = *folder_;
  std::set<std::string> stored;
  for (const StoredCase& one : cases_) {
    stored.insert(line_of(one, session_.capabilities()));
  }
  for (const Finding& finding : findings) {
    // Stored cases run first. So if a stored case shows this fault, it is the finding's first case.
    if (stored.contains(finding.target + " " + finding.first_case) ||
        stored.contains(finding.target + " " + finding.shrunk_case)) {
      continue;
    }
    try {
      make_folder(folder);
      // Other runs may share the folder. Where a file system has no locks, go on without.
      const Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      if (!equivalent(folder, session_.options().out)) {
        flock(lock.get(), LOCK_EX);  // This process holds the lock of --out itself.
      }
      const fs::path path = folder / file_name_of(finding.target);
      if (append_entry(path, finding, session_.capabilities())) {
        session_.console().print(
            fmt::format("Added finding {} to {}\n", finding.id, path.string()));
      }
    } catch (const std::runtime_error& error) {
      session_.console().warn(fmt::format("finding {} is in the report, but not in the corpus: {}",
                                          finding.id, error.what()));
    }
  }
}

}  // namespace ulpfuzz
