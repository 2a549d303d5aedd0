// The view of a whole report, with the description of the run and its notices.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/render/spelling.hpp"
#include "reports/render/view/parts.hpp"

namespace ulpfuzz {
namespace {

std::string plan_sentence(const PlanRecord& plan) {
  std::vector<std::string> parts;
  if (plan.cases) {
    parts.push_back(spell_counted(*plan.cases, "case") + " for each target and dtype");
  }
  if (plan.seconds) {
    parts.push_back("at most " + spell_time(*plan.seconds));
  }
  parts.push_back("large cases " + plan.large);
  if (!plan.cases_from.empty()) {
    parts.push_back("cases from files with the digest " + plan.cases_from);
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string entry_lines(const std::map<std::string, std::string>& entries) {
  std::string text;
  for (const auto& [name, value] : entries) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", name, value);
  }
  return text;
}

RunView run_view(const Report& report) {
  const RunRecord& run = report.run;
  const std::string device = fmt::format("{} ({})", run.device, run.device_name);
  const std::string shard =
      run.shard ? fmt::format("{}/{}", run.shard->index, run.shard->count) : "";
  RunView view{.conclusion = conclusion_of(report),
               .headline = headline_of(report),
               .name = "ulpfuzz " + run.mode,  // `is_own_file` looks for this.
               .command = run.command,
               .started = run.started,
               .seconds = run.seconds,
               .totals = total_figures(report)};
  view.facts = {view.name,
                device,
                fmt::format("seed {}", run.seed),
                run.shard ? "shard " + shard : "",
                spell_time(run.seconds),
                run.started,
                run.complete ? "" : "incomplete"};
  std::erase(view.facts, "");
  view.details = without_empty({
      {"Device", fmt::format("{}, in waves of {}", device, run.wave_width)},
      {"Plan", run.plan ? plan_sentence(*run.plan) : ""},
      {"Shard", run.shard ? shard + ", counted from 0" : ""},
      {"Shards", run.mode == "merge" ? "joined from the reports that the command names" : ""},
      {"Jobs", run.jobs > 0 ? std::to_string(run.jobs) : ""},
      {"Configuration", run.config, true},
      {"Plugins", fmt::format("{}", fmt::join(run.plugins, "\n")), true},
      {"Plugin builds", entry_lines(run.builds), true},
      {"Versions", entry_lines(run.versions), true},
  });
  return view;
}

std::vector<NoticeView> notice_views(const Report& report) {
  std::vector<NoticeView> views;
  for (const auto& [level, label] : {std::pair(Level::failure, "Regression"),
                                     {Level::no_verdict, "No verdict"},
                                     {Level::warning, "Warning"}}) {
    for (const Notice& notice : report.notices) {
      if (notice.level == level) {
        const std::string subject = subject_of(notice.target, notice.dtype);
        const bool names_target = notice.text.find(notice.target) != std::string::npos;
        views.push_back({level, label, notice.kind, subject,
                         names_target ? notice.text : subject + ": " + notice.text, notice.replay});
      }
    }
  }
  return views;
}

}  // namespace

ReportView view_of(const Report& report) {
  return {
      .run = run_view(report),
      .notices = notice_views(report),
      .findings = finding_views(report),
      .comparison = report.comparison ? std::optional(view_of(*report.comparison)) : std::nullopt,
      .bench = bench_view(report),
      .results = result_views(report),
      .targets = target_views(report),
      .results_note = results_note(report.run),
      .limits = limit_sentences(report),
      .gaps = gap_views(report.results, report.unmapped)};
}

}  // namespace ulpfuzz
