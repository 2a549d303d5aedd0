#include "reports/render/text.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "reports/analysis/comparison.hpp"

namespace ulpfuzz {
namespace {

std::string_view tier_text(Tier tier) {
  switch (tier) {
    case Tier::multiprecision:
      return "multiprecision";
    case Tier::compensated:
      return "compensated sums, within their error bound";
    case Tier::integer:
      break;
  }
  return "integer arithmetic";
}

/// The dtypes of one target, taken together.
struct TargetRow {
  std::string target;
  std::int64_t dtypes = 0;
  std::int64_t dtypes_run = 0;
  std::int64_t cases = 0;
  Standing standing = Standing::pass;
  std::int64_t checked = 0;
  std::int64_t largest = 0;
  Errors errors;

  void add(const Result& result, const Report& report) {
    // A dtype that cannot run here does not keep the others from passing.
    if (result.cases > 0 || result.required_cases > 0) {
      standing = std::min(standing, standing_of(result, report));
    }
    ++dtypes;
    dtypes_run += result.cases > 0 ? 1 : 0;
    cases += result.cases;
    checked += result.counts.checked;
    largest = std::max(largest, result.largest_case_elements);
    errors = largest_of(errors, result.errors);
  }
};

std::string table_text(const Report& report) {
  std::vector<TargetRow> rows;
  std::size_t width = std::string_view("target").size();
  for (const Result& result : report.results) {
    const auto same = std::ranges::find(rows, result.target, &TargetRow::target);
    (same == rows.end() ? rows.emplace_back(TargetRow{result.target}) : *same).add(result, report);
    width = std::max(width, result.target.size());
  }
  constexpr std::string_view layout = "{:{}}  {:7}  {:>6}  {:>7}  {:>15}  {:>13}  {:>8}  {:>8}\n";
  std::string text = fmt::format(layout, "target", width, "verdict", "dtypes", "cases",
                                 "elements checked", "largest case", "max ULP", "budget");
  for (const TargetRow& row : rows) {
    const Standing standing = row.cases > 0 ? row.standing : Standing::skipped;
    const std::string_view verdict = standing == Standing::fail ? "FAIL" : name_of(standing);
    text += fmt::format(layout, row.target, width, verdict,
                        fmt::format("{}/{}", row.dtypes_run, row.dtypes), spell_count(row.cases),
                        " " + spell_count(row.checked), spell_count(row.largest),
                        spell_error(row.errors.ulp), spell_error(row.errors.budget_used));
  }
  return text;
}

std::string untested_text(const Report& report) {
  std::map<std::string, std::pair<std::int64_t, std::string>> skips;
  Counts counts;
  std::int64_t probes = 0;
  std::int64_t unfenced = 0;
  for (const Result& result : report.results) {
    counts += result.counts;
    probes += result.probes;
    unfenced += result.unfenced_cases;
    for (const Skips& some : result.skipped) {
      auto& [count, example] = skips[some.reason];
      if (count == 0) {
        example = fmt::format("{} {}: {}", result.target, name_of(result.dtype), some.detail);
      }
      count += some.count;
    }
  }
  std::string text;
  for (const auto& [reason, skipped] : skips) {
    text += fmt::format("Skipped {}: {} ({})\n", spell_count(skipped.first), reason,
                        indented(skipped.second));
  }
  for (const Unmapped& entry : report.unmapped) {
    text += fmt::format("Not mapped, {}: {}\n", entry.place, entry.reason);
  }
  if (probes > 0) {
    text += fmt::format("Probed {} more large cases for faults, without judging their values\n",
                        spell_count(probes));
  }
  if (unfenced > 0) {
    text += fmt::format(
        "In {} cases the output was unfenced: the framework allocated it, so a write beside it "
        "could go unseen\n",
        spell_count(unfenced));
  }
  if (counts.unsampled > 0) {
    text += fmt::format("Of {} elements, {} were not sampled, since their oracle costs too much\n",
                        spell_count(counts.elements), spell_count(counts.unsampled));
  }
  if (counts.excused > 0 || counts.weak > 0) {
    text += fmt::format("Of {} elements, {} were excused and {} were weak\n",
                        spell_count(counts.elements), spell_count(counts.excused),
                        spell_count(counts.weak));
  }
  return text;
}

}  // namespace

std::string spell_error(double error) { return fmt::format("{:.3g}", error); }

std::string spell_figure(double value, int digits) {
  if (value <= 0 || !std::isfinite(value)) {
    return "-";
  }
  const int decimals = digits - 1 - static_cast<int>(std::floor(std::log10(value)));
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 6));
}

std::string spell_count(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string indented(std::string_view text) {
  return fmt::format("{}", fmt::join(split(text, "\n"), "\n  "));
}

std::string element_text(const Element& element) {
  const auto row = [](const std::string& name, const Numeral& value) {
    return fmt::format("  {:22} {:27} {}\n", name, value.decimal, value.hex);
  };
  std::string text = fmt::format("{}[{}], element number {}", element.output,
                                 fmt::join(element.position, ","), element.index);
  text += element.terms > 1 ? fmt::format(", from {} terms\n", element.terms) : "\n";
  for (const InputValue& input : element.inputs) {
    text += row(fmt::format("{}[{}]", input.operand, fmt::join(input.position, ",")), input.value);
  }
  const Errors& errors = element.errors;
  return text + row("got", element.got) + row("exact", element.exact) +
         fmt::format("  error {:.6g} ULP, {} relative, {} absolute; {} allowed\n", errors.ulp,
                     spell_error(errors.rel), spell_error(errors.abs),
                     spell_error(element.allowed)) +
         fmt::format("  budget used {:.6g}, units used {}; exact value by {}\n", errors.budget_used,
                     spell_error(errors.units_used), tier_text(element.tier));
}

std::string finding_text(const Finding& finding) {
  return fmt::format(
      "{} {} {}: {}{}{}\n  {}\n  {}\n", finding.id, finding.target, name_of(finding.dtype),
      name_of(finding.symptom),
      finding.cause == Cause::unknown ? "" : fmt::format(", from {}", name_of(finding.cause)),
      finding.known ? " (known: " + indented(*finding.known) + ")" : "", indented(finding.evidence),
      finding.replay);
}

std::string troubles_text(const Report& report) {
  std::string text = untested_text(report);
  for (const Finding& finding : report.findings) {
    text += "\n" + finding_text(finding);
  }
  text += report.notices.empty() ? "" : "\n";
  for (const Notice& notice : report.notices) {
    constexpr std::array labels = {"Regression", "Unmet", "Warning"};
    text += fmt::format("{}: {}\n", labels.at(static_cast<std::size_t>(notice.level)),
                        indented(notice.text));
    text += notice.replay.empty() ? "" : fmt::format("  {}\n", notice.replay);
  }
  return text;
}

std::string summary_text(const Report& report) {
  return table_text(report) + (report.comparison ? comparison_text(*report.comparison) : "") +
         troubles_text(report);
}

}  // namespace ulpfuzz
