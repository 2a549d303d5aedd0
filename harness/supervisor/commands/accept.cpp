// Appends to ulpfuzz.toml the narrowest entries that accept findings of a report.
#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "reports/analysis/acceptance.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// Without ids, `wrong` findings are left out: each of those takes a decision of its own.
std::vector<const Finding*> chosen_findings(const Report& report, const Options& options,
                                            Console& console) {
  const std::vector<std::string> wanted(options.arguments.begin() + 1, options.arguments.end());
  std::vector<std::string> ids(report.findings.size());
  std::ranges::transform(report.findings, ids.begin(), &Finding::id);
  for (const std::string& id : wanted) {
    if (std::ranges::count(ids, lower_case(id)) == 0) {
      throw UsageError(options.arguments.front() + ": " + unknown_name("finding", id, ids));
    }
  }
  std::vector<const Finding*> chosen;
  for (const Finding& finding : report.findings) {
    const bool is_named = std::ranges::count(wanted, finding.id, lower_case) > 0;
    if (finding.known && is_named) {
      console.print(fmt::format("{} is known already\n", finding.id));
    } else if (is_named ||
               (wanted.empty() && !finding.known && finding.severity != Severity::wrong)) {
      chosen.push_back(&finding);
    } else if (wanted.empty() && !finding.known) {
      console.print(fmt::format("{} {} {} is wrong, so it is accepted only if you name its id\n",
                                finding.id, finding.target, name_of(finding.dtype)));
    }
  }
  return chosen;
}

/// The file's own line ends, and a last one if it lacks that.
std::string in_the_style_of(std::string_view old, std::string_view entries) {
  const std::size_t first = old.find_first_of("\r\n");
  const std::string_view end =
      first == old.npos ? "\n" : old.substr(first, old.substr(first).starts_with("\r\n") ? 2 : 1);
  std::string text(old.empty() || old.ends_with('\n') || old.ends_with('\r') ? "" : end);
  for (const char letter : entries.substr(old.empty() ? 1 : 0)) {
    text += letter == '\n' ? std::string(end) : std::string(1, letter);
  }
  return text;
}

/// Appends in place, which keeps the file's links, owner and mode.
void append_to(const fs::path& path, std::size_t old_size, const std::string& text) {
  std::ofstream file(path, std::ios::app | std::ios::binary);
  if (!file) {
    throw UsageError(fmt::format("cannot write to {}: {}; name another file with --config",
                                 path.string(), last_error()));
  }
  file << text;
  file.close();
  if (!file) {
    const std::string why = last_error();
    std::error_code ignored;
    fs::resize_file(path, old_size, ignored);
    throw Unavailable(fmt::format("cannot write to {}: {}; it is unchanged", path.string(), why));
  }
}

}  // namespace

int accept_command(const Options& options, Console& console) {
  constexpr std::int64_t largest_config = 1 << 20;
  const Report report = read_results(options.arguments.front());
  const std::vector<const Finding*> chosen = chosen_findings(report, options, console);
  const fs::path path = options.config.value_or("ulpfuzz.toml");
  std::error_code error;
  const std::string old = fs::exists(path, error) ? read_file(path, largest_config) : "";
  Config config = parse_config(old, path);

  std::string entries;
  for (const Finding* finding : chosen) {
    const Result* const result = find_result(report, finding->target, finding->dtype);
    const Budget measured = result == nullptr ? Budget() : result->budget;
    const Budget now = config.budget_for(finding->target, finding->dtype, measured);
    for (const std::string& entry : entries_accepting(*finding, measured, now, options.reason)) {
      const Config own = parse_config(entry, path);
      const auto is_there = [&](const KnownEntry& known) {
        return known.scope.covers(finding->target, finding->dtype) &&
               failures_matched_by(known) == failures_matched_by(own.known.front());
      };
      if (own.known.empty() || std::ranges::none_of(config.known, is_there)) {
        entries += "\n" + entry;
        std::ranges::copy(own.known, std::back_inserter(config.known));
        std::ranges::copy(own.budgets, std::back_inserter(config.budgets));
      }
    }
  }
  if (entries.empty()) {
    console.print(fmt::format("Nothing to add to {}\n", path.string()));
    return 0;
  }
  const std::string text = in_the_style_of(old, entries);
  try {
    parse_config(old + text, path);
  } catch (const UsageError& problem) {
    throw UsageError(fmt::format(
        "{} is unchanged, since it would not be valid with the new entries ({}). Write its lists "
        "as [[budget]] and [[known]] tables, or add these by hand:\n{}",
        path.string(), problem.what(), entries));
  }
  append_to(path, old.size(), text);
  console.print(fmt::format("Added to {}:\n{}", path.string(), entries));
  return 0;
}

}  // namespace ulpfuzz
