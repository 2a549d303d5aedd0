// The commands that work on reports alone, and need no device.
#include <algorithm>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "reports/analysis/comparison.hpp"
#include "reports/analysis/fitting.hpp"
#include "reports/analysis/merge.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

Comparison compare_files(const Options& options, const std::string& old, const Report& report) {
  Comparison comparison = compare(read_results(old), report, config_of(options).gate.margins);
  comparison.baseline = old;
  return comparison;
}

}  // namespace

int merge_command(const Options& options, Console& console) {
  // Refuse to write over a shard's report, because the merge could then never be repeated.
  if (std::ranges::any_of(options.arguments, [&](const std::string& name) {
        std::error_code error;
        return has_results(name) &&
               fs::equivalent(fs::absolute(report_in(name)).parent_path(), options.out, error) &&
               report_in(name).filename() == "report.json";
      })) {
    throw UsageError(fmt::format("{} holds one of the shards; give the merge its own --out",
                                 options.out.string()));
  }
  std::vector<Part> parts;
  try {
    for (const std::string& name : options.arguments) {
      parts.push_back({name, has_results(name) ? std::optional(read_results(name)) : std::nullopt});
    }
  } catch (const UsageError&) {
    clear_out_folder(options.out, console);
    throw;
  }
  const OutFolder folder(options.out);
  folder.set_aside(console);
  Report report = merge_shards(parts);
  report.run.command = shell_command(options.words);
  report.run.fail_on = options.fail_on.value_or(report.run.fail_on);
  report = folder.publish(std::move(report), console);
  console.print(summary_text(report) + "\n");
  return conclude(report, folder, console);
}

int compare_command(const Options& options, Console& console) {
  Report report = read_results(options.arguments.at(1));
  report.run.fail_on = options.fail_on.value_or(report.run.fail_on);
  const Report old = read_results(options.arguments.at(0));
  const Comparison comparison = compare_files(options, options.arguments.at(0), report);
  console.print(comparison_text(comparison));
  const auto fails = [&](const FindingChange& change) {
    const auto finding = std::ranges::find(report.findings, change.id, &Finding::id);
    const auto before = std::ranges::find(old.findings, change.id, &Finding::id);
    const bool is_graver = finding != report.findings.end() && before != old.findings.end() &&
                           finding->severity < before->severity;
    return (change.fate == Fate::appeared || is_graver) && fails_the_run(*finding, report.run);
  };
  if (std::ranges::any_of(comparison.findings, fails) ||
      std::ranges::any_of(comparison.results, &ResultChange::grew)) {
    return static_cast<int>(Conclusion::failed);
  }
  if (!report.run.complete) {
    throw Unavailable(options.arguments.at(1) +
                      " was cut short, so it cannot show that nothing got worse; resume it first");
  }
  if (conclusion_of(report) == Conclusion::no_verdict) {
    throw Unavailable(fmt::format("{} cannot show that nothing got worse. {}",
                                  options.arguments.at(1), headline_of(report)));
  }
  return 0;
}

int report_command(const Options& options, Console& console) {
  const fs::path path = report_in(options.arguments.at(0));
  Report report = read_results(path);
  if (options.baseline) {
    report.comparison = compare_files(options, *options.baseline, report);
  }
  const OutFolder folder(options.out_is_given ? options.out : fs::absolute(path).parent_path());
  // When rendering beside the report, leave report.json alone. It may belong to another run, or
  // have keys from a later release.
  if (std::error_code error; !options.out_is_given || fs::equivalent(path, folder.json(), error)) {
    folder.render(report);
  } else {
    folder.set_aside(console);
    folder.write(report);
  }
  console.print(fmt::format("{}\nReport: {}\n{}\n", summary_text(report), folder.html().string(),
                            headline_of(report)));
  return 0;
}

int budgets_command(const Options& options, Console& console) {
  const Report report = read_results(options.arguments.at(0));
  const FittedBudgets fitted = fit_budgets(report);
  console.print(fitted.text);
  if (fitted.entries == 0) {
    throw Unavailable(options.arguments.at(0) + " has no floating-point result that passed");
  }
  return 0;
}

}  // namespace ulpfuzz
