// The commands that work on reports alone, and need no device.
#include <algorithm>

#include <fmt/format.h>

#include <ulpfuzz/errors.hpp>

#include "harness/supervisor/commands/commands.hpp"
#include "reports/comparison.hpp"
#include "reports/fitting.hpp"
#include "reports/merge.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// A shard that was killed has its findings only in its journal, which also stands in for a report
/// that is damaged.
std::optional<Report> read_shard(const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) {
    return std::nullopt;
  }
  const fs::path journal = path.parent_path() / "journal.jsonl";
  const bool has_journal = path.filename() == "report.json" && fs::exists(journal, error);
  Report report;
  try {
    report = read_report(path);
  } catch (const UsageError&) {
    if (!has_journal) {
      throw;
    }
    return fold_journal(journal);
  }
  return report.run.complete || report.run.mode == "merge" || !has_journal ? report
                                                                           : fold_journal(journal);
}

Comparison compare_files(const Options& options, const std::string& old, const Report& report) {
  Comparison comparison =
      compare(read_report(report_in(old)), report, config_of(options).gate.margins);
  comparison.baseline = old;
  return comparison;
}

}  // namespace

int merge_command(const Options& options, Console& console) {
  std::vector<Part> parts;
  for (const std::string& name : options.arguments) {
    parts.push_back({name, read_shard(report_in(name))});
  }
  Report report = merge_shards(parts);
  report.run.command = shell_command(options.words);
  const OutFolder folder(options.out);
  // Nothing can make a merge again whose shard it has overwritten.
  if (std::ranges::any_of(parts, [&](const Part& part) {
        std::error_code error;
        return fs::equivalent(report_in(part.name), folder.json(), error);
      })) {
    throw UsageError(fmt::format("{} holds one of the shards; give the merge its own --out",
                                 options.out.string()));
  }
  folder.set_aside_run(console);
  report = folder.publish(std::move(report), console);
  console.print(summary_text(report) + "\n");
  return conclude(report, folder, console);
}

int compare_command(const Options& options, Console& console) {
  const Report report = read_report(report_in(options.arguments.at(1)));
  const Comparison comparison = compare_files(options, options.arguments.at(0), report);
  console.print(comparison_text(comparison));
  const auto fails = [&](const FindingChange& change) {
    const auto finding = std::ranges::find(report.findings, change.id, &Finding::id);
    return change.fate == Fate::appeared && !finding->known;
  };
  return std::ranges::any_of(comparison.findings, fails) ||
                 std::ranges::any_of(comparison.results, &ResultChange::grew)
             ? static_cast<int>(Conclusion::failed)
             : 0;
}

int report_command(const Options& options, Console& console) {
  const fs::path path = report_in(options.arguments.at(0));
  Report report = read_report(path);
  if (options.baseline) {
    report.comparison = compare_files(options, *options.baseline, report);
  }
  const OutFolder folder(options.out_is_given ? options.out : fs::absolute(path).parent_path());
  // Beside the report, no report.json is replaced: it may be another's, or have later keys.
  if (std::error_code error; !options.out_is_given || fs::equivalent(path, folder.json(), error)) {
    folder.render(report);
  } else {
    folder.set_aside_run(console);
    folder.write(report);
  }
  console.print(fmt::format("{}\n{}\nReport: {}\n", summary_text(report), headline_of(report),
                            folder.html().string()));
  return 0;
}

int budgets_command(const Options& options, Console& console) {
  const Report report = read_report(report_in(options.arguments.at(0)));
  const FittedBudgets fitted = fit_budgets(report);
  console.print(fitted.text);
  if (fitted.entries == 0) {
    throw Unavailable(options.arguments.at(0) + " has no floating-point result that passed");
  }
  return 0;
}

}  // namespace ulpfuzz
