// The rows of results, by target and dtype and by target alone, and their totals.
#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "reports/analysis/coverage.hpp"
#include "reports/render/spelling.hpp"
#include "reports/render/view/headroom.hpp"
#include "reports/render/view/parts.hpp"

namespace ulpfuzz {
namespace {

/// With less headroom than this, a small change to the kernel could make it fail.
constexpr double tight_headroom = 1.5;

Figure count_figure(std::string label, std::int64_t count) {
  return {std::move(label), spell_count(count), static_cast<double>(count)};
}

/// One or more results added together. Each figure has its label here, for every table.
struct Tally {
  std::int64_t dtypes = 0;
  std::int64_t dtypes_run = 0;
  std::int64_t cases = 0;
  std::int64_t judged = 0;
  std::int64_t largest = 0;
  Errors errors;

  void add(const Result& result) {
    errors = dtypes == 0 ? result.errors : largest_of(errors, result.errors);
    ++dtypes;
    dtypes_run += result.cases > 0 ? 1 : 0;
    cases += result.cases;
    judged += result.counts.checked;
    largest = std::max(largest, result.largest_case_elements);
  }

  /// An error of 0 would be misleading where no case ran.
  [[nodiscard]] Figure error_figure(const char* label, double error) const {
    return cases > 0 ? Figure{label, spell_error(error), error} : Figure{label};
  }

  [[nodiscard]] Figure max_ulp() const { return error_figure("Max ULP", errors.ulp); }
  [[nodiscard]] Figure budget_used() const {
    return error_figure("Budget used", errors.budget_used);
  }
  [[nodiscard]] Figure case_count() const { return count_figure("Cases", cases); }
  [[nodiscard]] Figure elements_judged() const { return count_figure("Elements judged", judged); }
  [[nodiscard]] Figure largest_case() const { return count_figure("Largest case", largest); }
};

std::string spell_headroom(const Headroom& headroom) {
  if (headroom.factor == 0 || std::isinf(headroom.factor)) {
    return headroom.factor == 0 ? "none" : "all";
  }
  if (headroom.factor >= 1000) {
    return "≥1000×";
  }
  return fmt::format("{}{}×", headroom.at_least ? "≥" : "", spell_figure(headroom.factor, 2));
}

Figure headroom_figure(const Result& result) {
  Figure figure{"Headroom"};
  if (const std::optional<Headroom> headroom = headroom_of(result)) {
    const double factor = headroom->factor;
    figure.text = spell_headroom(*headroom);
    figure.value = factor;
    figure.bar = {1 / std::max(factor, 1.0),
                  factor < 1 ? Tone::bad : (factor < tight_headroom ? Tone::doubtful : Tone::good)};
  }
  return figure;
}

std::vector<Figure> result_figures(const Result& result, const RunRecord& run) {
  Tally tally;
  tally.add(result);
  Figure time{run.device == "cpu" ? "Its CPU time" : "Its time"};
  if (const double seconds = result.timings.largest_case_target_seconds; seconds > 0) {
    time.text = spell_time(seconds);
    time.value = seconds;
  }
  // page/table.js knows the place of the headroom in this list.
  return {tally.max_ulp(),
          headroom_figure(result),
          tally.budget_used(),
          tally.error_figure("Units used", result.errors.units_used),
          tally.error_figure("Max rel.", result.errors.rel),
          tally.error_figure("Max abs.", result.errors.abs),
          tally.case_count(),
          tally.largest_case(),
          time};
}

}  // namespace

std::optional<SweepView> sweep_view_of(const Result& result) {
  if (!result.sweep) {
    return std::nullopt;
  }
  const Sweep& sweep = *result.sweep;
  const std::string share =
      sweep.is_complete() ? "all" : fmt::format("only {} of", spell_count(sweep.inputs_judged));
  SweepView view{subject_of(result.target, result.dtype),
                 fmt::format("{} {} inputs judged in {}", share, spell_count(sweep.inputs),
                             spell_time(sweep.seconds))};
  if (sweep.inputs_judged > 0) {
    view.summary += fmt::format("; the maximum{} is {:.6g} ULP",
                                sweep.is_complete() ? "" : " so far", result.errors.ulp);
    view.line = sweep.max_ulp_case;
    if (sweep.max_ulp_element) {
      view.element = view_of(*sweep.max_ulp_element);
    }
  }
  return view;
}

std::vector<ResultView> result_views(const Report& report) {
  std::set<std::tuple<Standing, std::string_view, Dtype, std::size_t>> order;
  for (std::size_t i = 0; i < report.results.size(); ++i) {
    const Result& result = report.results[i];
    order.emplace(standing_of(result, report), result.target, result.dtype, i);
  }
  std::vector<ResultView> views;
  for (const auto& [standing, target, dtype, index] : order) {
    const Result& result = report.results[index];
    views.push_back({.index = index,
                     .target = result.target,
                     .dtype = std::string(name_of(dtype)),
                     .standing = standing,
                     .skip_reason = standing == Standing::skipped ? why_skipped(result) : "",
                     .seconds = result.timings.total_seconds,
                     .figures = result_figures(result, report.run),
                     .gaps = gap_views({&result, 1}, {}),
                     .sweep = sweep_view_of(result)});
  }
  return views;
}

std::vector<ResultView> target_views(const Report& report) {
  struct Target {
    Tally tally;
    Standing standing = Standing::pass;
  };
  std::map<std::string, Target> targets;
  for (const Result& result : report.results) {
    Target& target = targets[result.target];
    target.tally.add(result);
    // A dtype that cannot run on this machine does not keep the target from passing.
    if (result.cases > 0 || result.required_cases > 0) {
      target.standing = std::min(target.standing, standing_of(result, report));
    }
  }
  std::vector<ResultView> views;
  for (const Standing standing :
       {Standing::fail, Standing::allowed, Standing::known, Standing::skipped, Standing::pass}) {
    for (const auto& [name, target] : targets) {
      const Tally& tally = target.tally;
      if (standing == (tally.cases > 0 ? target.standing : Standing::skipped)) {
        views.push_back({.target = name,
                         .dtype = fmt::format("{}/{}", tally.dtypes_run, tally.dtypes),
                         .standing = standing,
                         .figures = {tally.case_count(), tally.elements_judged(),
                                     tally.largest_case(), tally.max_ulp(), tally.budget_used()}});
      }
    }
  }
  return views;
}

std::vector<Figure> total_figures(const Report& report) {
  Tally tally;
  std::set<std::string_view> tested;
  for (const Result& result : report.results) {
    tally.add(result);
    if (result.cases > 0) {
      tested.insert(result.target);
    }
  }
  return {count_figure("Targets tested", std::ssize(tested)), tally.case_count(),
          tally.elements_judged(), count_figure("Elements in the largest case", tally.largest)};
}

std::string results_note(const RunRecord& run) {
  return fmt::format(
      "Headroom is how many times the error beyond rounding could grow within the budget; its bar "
      "is the share spent. Budget used over 1 is a finding; rounding alone takes it close to 1 in "
      "narrow dtypes.{}",
      run.device == "cpu" ? " Times are the host's, and no GPU timings." : "");
}

}  // namespace ulpfuzz
