#include "reports/render/html/plot_data.hpp"

#include <cmath>

#include <fmt/format.h>

#include "reports/render/escape.hpp"
#include "reports/render/spelling.hpp"
#include "reports/render/text.hpp"
#include "reports/render/view/headroom.hpp"

namespace ulpfuzz::html {
namespace {

/// JSON has no infinity, but JavaScript reads 1e999 as infinity. NaN is plotted as infinity too.
std::string number(double value) {
  if (std::isfinite(value)) {
    return fmt::format("{:.6g}", value);
  }
  return value < 0 ? "-1e999" : "1e999";
}

std::string integer(std::int64_t value) { return std::to_string(value); }

template <class Item, class Encode>
std::string array(const std::vector<Item>& items, Encode encode) {
  std::string json;
  for (const Item& item : items) {
    json += json.empty() ? "" : ",";
    json += encode(item);
  }
  return "[" + json + "]";
}

std::string map_json(const ErrorMap& map, const std::string& line) {
  return fmt::format(R"({{"elements":{},"wrong":{},"used":{},"line":{}}})", map.elements,
                     array(map.wrong, integer), array(map.budget_used, number), json_string(line));
}

std::string budget_text(const Budget& budget) {
  std::string text = fmt::format("ulps {}, slack {}, growth {}", budget.ulps, budget.slack,
                                 name_of(budget.growth));
  if (budget.steps > 0) {
    text += fmt::format(", steps {} in {}", budget.steps, name_of(budget.narrow));
  }
  for (const auto& [name, cap] : {std::pair("max_ulp", budget.max_ulp),
                                  {"max_rel", budget.max_rel},
                                  {"max_abs", budget.max_abs}}) {
    text += std::isfinite(cap) ? fmt::format(", {} {}", name, cap) : "";
  }
  return text;
}

std::string result_json(const Result& result) {
  const bool combines = result.combines_terms;
  const auto by_length = [&](const Point& point) {
    const double own_limit = point.units_used * headroom_of(point);
    return fmt::format("[{},{},{},{},{}]", point.at, number(point.units_used),
                       number(point.budget_used),
                       number(units_allowed(result.budget, combines ? point.at : 1)),
                       number(std::isfinite(own_limit) ? own_limit : 0));
  };
  const auto by_input = [](const Point& point) {
    return fmt::format("[{},{},{}]", number(point.at), number(point.ulp),
                       number(point.budget_used));
  };
  const auto by_size = [](const SizeTiming& timing) {
    return fmt::format("[{},{},{}]", timing.elements, timing.bytes, number(timing.target_seconds));
  };
  return fmt::format(
      R"({{"target":{},"dtype":"{}","failed":{},"checked":{},"maxUlp":{},"maxUnits":{},)"
      R"("budget":"{}","worstCase":{},"worstElement":{},"combines":{},"histogram":{},)"
      R"("byLength":{},"byInput":{},"bySize":{},"map":{}}})"
      "\n",
      json_string(result.target), name_of(result.dtype), result.verdict == Outcome::fail,
      result.counts.checked, number(result.errors.ulp), number(result.errors.units_used),
      budget_text(result.budget), json_string(result.worst_case),
      json_string(result.worst_element ? element_text(*result.worst_element) : ""), combines,
      array(result.profile.ulp_histogram, integer), array(result.profile.by_length, by_length),
      array(result.profile.by_input, by_input), array(result.timings.by_size, by_size),
      map_json(result.error_map, result.error_map_case));
}

std::string benchmark_json(const Benchmark& benchmark) {
  return fmt::format(R"({{"target":{},"variant":{},"dtype":"{}","line":{},"bytes":{},"seconds":{},)"
                     R"("maxUlp":{},"verdict":"{}"}})",
                     json_string(benchmark.target), json_string(benchmark.variant),
                     name_of(benchmark.dtype), json_string(benchmark.line), benchmark.bytes,
                     number(benchmark.seconds.median), number(benchmark.errors.ulp),
                     name_of(benchmark.verdict));
}

std::string baseline_json(const Comparison& comparison) {
  const auto change = [](const std::string& name, double before, double now, bool worse,
                         bool comparable) {
    return fmt::format(R"({{"name":{},"before":{},"now":{},"worse":{},"comparable":{}}})",
                       json_string(name), number(before), number(now), worse, comparable);
  };
  const auto error = [&](const ResultChange& one) {
    return change(subject_of(one.target, one.dtype), one.old_units, one.new_units, one.grew,
                  one.same_cases);
  };
  const auto time = [&](const TimingChange& one) {
    return change(one.target + " on " + one.line, one.old_seconds, one.new_seconds, one.slower,
                  true);
  };
  std::vector<ResultChange> in_both = comparison.results;
  std::erase_if(in_both, [](const ResultChange& one) {
    return one.old_verdict.value_or(Outcome::skipped) == Outcome::skipped ||
           one.new_verdict.value_or(Outcome::skipped) == Outcome::skipped;
  });
  return fmt::format(R"({{"sameDevice":{},"errors":{},"times":{}}})", comparison.same_device,
                     array(in_both, error), array(comparison.timings, time));
}

}  // namespace

std::string plot_data(const Report& report) {
  const RunRecord& run = report.run;
  const Calibration calibration = run.calibration.value_or(Calibration{});
  const auto finding_json = [](const Finding& finding) {
    return map_json(finding.error_map, finding.error_map_case);
  };
  return fmt::format(
      R"({{"device":{{"cpu":{},"peak":{},"copy":{}}},"results":{},"findings":{},)"
      R"("benchmarks":{},"baseline":{}}})",
      run.device == "cpu",
      number(std::max(run.peak_bytes_per_second, calibration.limits.bytes_per_second)),
      number(calibration.copy_bytes_per_second), array(report.results, result_json),
      array(report.findings, finding_json), array(report.benchmarks, benchmark_json),
      report.comparison ? baseline_json(*report.comparison) : "null");
}

}  // namespace ulpfuzz::html
