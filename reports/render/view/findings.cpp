// The views of findings and of single elements.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/render/spelling.hpp"
#include "reports/render/view/parts.hpp"

namespace ulpfuzz {
namespace {

/// In the order of `Cause`.
constexpr std::array<std::string_view, names_of(Cause{}).size()> cause_meanings = {
    "no experiment singled one out",
    "an index or a size leaves its integer type",
    "an intermediate value leaves its format's range",
    "partial results are kept in too narrow a type",
    "it works with fewer bits than the dtype has",
    "nearly equal values are subtracted",
    "subnormal numbers are taken for zero",
    "infinities, NaN or other special values are mishandled",
    "the remainder after whole tiles or vectors is mishandled",
    "it assumes aligned pointers",
    "it assumes a layout that the operands do not have",
    "a launch exceeds the device's limits",
    "the result depends on the order in which threads run",
    "it assumes one width of a wave",
    "the formula or the indexing is wrong",
    "it reads memory before writing it",
};

/// In the order of `Tier`.
constexpr std::array<std::string_view, names_of(Tier{}).size()> tier_meanings = {
    "multiprecision", "compensated sums, within their error bound", "integer arithmetic"};

std::string error_of(const Showing& showing) {
  if (!std::isfinite(showing.errors.abs)) {
    return "gets a NaN or an infinity wrong";
  }
  return fmt::format("is off by up to {}, which is {} of the largest result{}",
                     spell_error(showing.errors.abs), spell_error(showing.relative_diff),
                     showing.outcome == Outcome::pass ? " and within the budget" : "");
}

std::vector<std::string> harm_of(const Harm& harm) {
  std::vector<std::string> sentences;
  if (harm.realistic) {
    sentences.push_back(fmt::format("on a realistic case it {}: {}", error_of(*harm.realistic),
                                    harm.realistic->line));
  }
  if (harm.reference) {
    sentences.push_back("there PyTorch's own run of the reference " + error_of(*harm.reference));
  }
  return sentences;
}

std::vector<Detail> finding_details(const Finding& finding) {
  const bool has_worse = finding.worst_case != finding.first_case && finding.worst_errors.ulp > 0;
  return without_empty({
      {"Cause", fmt::format("{}: {}", name_of(finding.cause),
                            cause_meanings.at(static_cast<std::size_t>(finding.cause)))},
      {"Fails", finding.shrunk_case, true},
      {"Passes", finding.passing_case, true},
      {"Shrunk from", finding.first_case != finding.shrunk_case ? finding.first_case : "", true},
      {fmt::format("Worst, {} ULP", spell_error(finding.worst_errors.ulp)),
       has_worse ? finding.worst_case : "", true},
      {"Precision",
       finding.precision_bits ? fmt::format("about {} bits", *finding.precision_bits) : ""},
      {"Growth", finding.error_growth
                     ? fmt::format("the error grows as n^{:.2g}", *finding.error_growth)
                     : ""},
  });
}

}  // namespace

ElementView view_of(const Element& element) {
  using Role = ElementView::Value::Role;
  ElementView view{fmt::format(
      "{}[{}], element number {}{}", element.output, fmt::join(element.position, ","),
      element.index, element.terms > 1 ? fmt::format(", from {} terms", element.terms) : "")};
  for (const InputValue& input : element.inputs) {
    view.values.push_back({Role::input,
                           fmt::format("{}[{}]", input.operand, fmt::join(input.position, ",")),
                           input.value});
  }
  view.values.push_back({Role::got, "got", element.got});
  view.values.push_back({Role::exact, "exact", element.exact});
  const Errors& errors = element.errors;
  view.errors = {
      fmt::format("error {:.6g} ULP, {} relative, {} absolute; {} allowed", errors.ulp,
                  spell_error(errors.rel), spell_error(errors.abs), spell_error(element.allowed)),
      fmt::format("budget used {:.6g}, units used {}; exact value by {}", errors.budget_used,
                  spell_error(errors.units_used),
                  tier_meanings.at(static_cast<std::size_t>(element.tier)))};
  return view;
}

FindingView view_of(const Finding& finding) {
  const std::string cause =
      finding.cause == Cause::unknown ? "" : fmt::format(", from {}", name_of(finding.cause));
  return {.id = finding.id,
          .target = finding.target,
          .dtype = std::string(name_of(finding.dtype)),
          .subject = subject_of(finding.target, finding.dtype),
          .severity = std::string(name_of(finding.severity)),
          .fault = std::string(name_of(finding.symptom)) + cause,
          .count = spell_counted(finding.count, "case"),
          .known = finding.known,
          .evidence = finding.evidence,
          .harm = harm_of(finding.harm),
          .replay = finding.replay,
          .details = finding_details(finding),
          .element = finding.element ? std::optional(view_of(*finding.element)) : std::nullopt};
}

std::vector<FindingView> finding_views(const Report& report) {
  std::vector<std::size_t> order(report.findings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const Finding& finding = report.findings[index];
    return std::tuple(finding.known.has_value(), finding.severity, finding.cause == Cause::unknown,
                      std::string_view(finding.target), finding.dtype, -finding.count, index);
  });
  std::vector<FindingView> views;
  for (const std::size_t index : order) {
    FindingView& view = views.emplace_back(view_of(report.findings[index]));
    view.index = index;
    const Finding& finding = report.findings[index];
    view.fails_the_run = fails_the_run(finding, report.run);
    if (!finding.known && finding.severity != Severity::wrong && !report.run.accept.empty()) {
      view.accept = report.run.accept + " " + finding.id;
    }
  }
  return views;
}

}  // namespace ulpfuzz
