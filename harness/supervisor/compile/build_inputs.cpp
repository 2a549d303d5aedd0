#include "harness/supervisor/compile/build_inputs.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <set>

#include "core/util/files.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

Words existing(Words files) {
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  std::erase_if(files, [](const std::string& file) {
    std::error_code error;
    return !fs::is_regular_file(file, error);
  });
  return files;
}

Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Everything in the flags that could name a file, a folder or a library: `-Wl,-L,lib` gives `lib`.
/// It includes the flags within `@flags.txt` and `--options-file flags.txt`.
std::set<std::string> names_in_flags(Words flags) {
  constexpr std::int64_t largest_flag_file = std::int64_t{4} << 20;
  std::set<std::string> names;
  bool follows_options_file = false;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string flag = flags[i];
    std::vector<std::string_view> pieces = {flag};
    for (const std::string_view part : split(flag, ",")) {
      pieces.push_back(part);
      std::ranges::copy(split(part, "="), std::back_inserter(pieces));
    }
    for (std::string_view piece : pieces) {
      const bool holds_flags = piece.starts_with('@') || follows_options_file;
      if (piece == "--options-file" || piece == "-optf" || !piece.starts_with('-')) {
        follows_options_file = piece.starts_with('-');
      }
      for (const std::string_view prefix : {"@", "-l:", "-l", "-L", "-isystem"}) {
        piece.remove_prefix(piece.starts_with(prefix) ? prefix.size() : 0);
      }
      std::error_code error;
      if (!piece.empty() && names.emplace(piece).second && holds_flags &&
          fs::is_regular_file(piece, error)) {
        flags = joined(flags, shell_words(read_file(piece, largest_flag_file)));
      }
    }
  }
  return names;
}

/// Returns every existing file that the names could refer to. Each name is tried as a path, and as
/// a library in each folder, so the result has every file that the linker could choose.
Words files_named(const std::set<std::string>& names) {
  const std::string library_path = environment_variable("LIBRARY_PATH");
  Words files(names.begin(), names.end());
  Words folders = files;
  for (const std::string_view folder : split(library_path, ":")) {
    folders.emplace_back(folder);
  }
  for (const fs::path folder : folders) {
    if (std::error_code error; fs::is_directory(folder, error)) {
      for (const std::string& name : names) {
        files.insert(files.end(), {folder / name, folder / ("lib" + name + ".a"),
                                   folder / ("lib" + name + ".so")});
      }
    }
  }
  return existing(std::move(files));
}

/// A thin archive holds only the paths of its objects.
Words members_of_thin_archives(const Words& files) {
  Words members;
  for (const std::string& file : files) {
    if (std::string magic; std::ifstream(file) >> std::setw(8) >> magic && magic == "!<thin>") {
      const std::string listing = run_to_end({"ar", "t", file}).output;
      for (const std::string_view member : split(listing, "\n")) {
        members.emplace_back(member);
      }
    }
  }
  return members;
}

/// The files in the preprocessor's line markers, such as `# 1 "op.h" 1`.
struct MarkedFiles {
  std::set<std::string> all;
  std::set<std::string> own;  ///< Those whose first marker lacks the flag 3 of a system header.

  explicit MarkedFiles(std::string_view output) {
    for (const std::string_view line : split(output, "\n")) {
      const std::size_t open = line.find('"');
      const std::size_t close = line.rfind('"');
      if (!line.starts_with("# ") || open == close) {
        continue;
      }
      std::string file;
      for (std::size_t i = open + 1; i < close; ++i) {
        file += line[i] == '\\' ? line[++i] : line[i];
      }
      if (all.insert(file).second && line.find('3', close) == std::string_view::npos) {
        own.insert(file);
      }
    }
  }
};

}  // namespace

BuildInputs::BuildInputs(const Recipe& recipe) {
  const Finished text = run_to_end(recipe.command({"-E", "-w"}));
  preprocessed = hash_text(text.output);
  const MarkedFiles marked(text.output);
  // nvcc's -E skips the host pass, and fails if several architectures are given. Its -M lists the
  // files of all passes.
  const Finished rules = recipe.is_nvcc ? run_to_end(recipe.command({"-M"})) : Finished{};
  const Words listed = files_in_rules(rules.output);
  const Words marked_files = existing({marked.all.begin(), marked.all.end()});
  const auto is_source = [&](const std::string& file) {
    std::error_code error;
    return fs::equivalent(file, recipe.source, error);
  };
  is_complete = recipe.is_nvcc ? rules.succeeded && std::ranges::any_of(listed, is_source)
                               : text.succeeded && std::ranges::any_of(marked_files, is_source);

  const std::set<std::string> names = names_in_flags(recipe.own_flags);
  named_files = files_named(names);
  named_files = joined(named_files, members_of_thin_archives(named_files));
  const Words sources = existing(joined(marked_files, listed));
  for (const std::string& file : sources) {
    const auto holds_it = [&](const std::string& name) {
      return file.starts_with((fs::path(name) / "").string());
    };
    if (marked.own.contains(file) || !marked.all.contains(file)) {
      own_sources.push_back(file);
    } else if (std::ranges::any_of(names, holds_it)) {
      named_files.push_back(file);
    }
  }
  named_files = existing(named_files);
  files = existing(joined(sources, named_files));
}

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

}  // namespace ulpfuzz
