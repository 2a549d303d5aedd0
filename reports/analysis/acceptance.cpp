#include "reports/analysis/acceptance.hpp"

#include <cmath>

#include <fmt/format.h>

#include "reports/store/json.hpp"

namespace ulpfuzz {
namespace {

/// A gate runs more cases than a first run, and so meets somewhat larger errors.
constexpr double error_margin = 4;

/// `steps` is printed with three digits.
constexpr double lost_in_printing = 1.01;

/// A JSON string is a TOML string too.
std::string in_quotes(std::string_view text) { return dump_json(Json(std::string(text))); }

std::string scope_of(std::string_view table, const Finding& finding) {
  return fmt::format("[[{}]]\ntarget = {}\ndtype = \"{}\"\n", table, in_quotes(finding.target),
                     name_of(finding.dtype));
}

/// `steps` is the share of the scale that the budget allows for the finding's rounding, or 0.
std::string ceiling_of(const Finding& finding, double steps) {
  if (steps > 0) {
    // Bits are counted from the error beyond the budget, which may be up to half as much again.
    return fmt::format("min_bits = {}\n", std::ceil(-std::log2(steps)) + 1);
  }
  // A graver error has no size to speak of, and its severity is the ceiling.
  const double most = finding.worst_errors.budget_used * error_margin;
  const std::string size = finding.severity == Severity::imprecise && std::isnormal(most)
                               ? fmt::format("max_budget_used = {:.2e}\n", most)
                               : "";
  const bool is_of_rounding =
      finding.cause == Cause::reduced_precision || finding.cause == Cause::narrow_accumulator;
  if (is_of_rounding && finding.precision_bits) {
    // The figure may differ by one with another first failure. The error of a running value grows
    // with the line, so it gets no ceiling on its size.
    return fmt::format("min_bits = {}\n{}", *finding.precision_bits - 1,
                       finding.cause == Cause::reduced_precision ? size : "");
  }
  if (finding.severity == Severity::edge && finding.cause == Cause::special_values &&
      finding.symptom == Symptom::non_finite) {
    return "values = \"finite\"\n";
  }
  if (finding.severity == Severity::edge && finding.cause == Cause::value_overflow) {
    return "values = \"ordinary\"\n";
  }
  return finding.cause == Cause::unknown ? size : "";
}

}  // namespace

std::vector<std::string> entries_accepting(const Finding& finding, const Budget& measured,
                                           const Budget& now, const std::string& reason) {
  const std::string why =
      !reason.empty() ? reason
                      : fmt::format("accepted: {}, {}", name_of(finding.severity),
                                    finding.cause == Cause::unknown ? name_of(finding.symptom)
                                                                    : name_of(finding.cause));
  const std::string comment = "# " + in_quotes(why).substr(1, in_quotes(why).size() - 2) + "\n";
  const Remedy remedy = finding.remedy.value_or(Remedy{.is_partial = true});
  const Budget wider = with_roundings(measured, remedy.rounding, finding.dtype);
  // A fixed limit overrides `steps`, and is not for this command to lift.
  const bool is_capped = std::isfinite(std::min({now.max_ulp, now.max_rel, now.max_abs}));
  std::vector<std::string> entries;
  if (finding.cause == Cause::flush_to_zero && !now.flush_subnormals) {
    entries.push_back(comment + scope_of("budget", finding) + "subnormals = \"flush\"\n");
  } else if (remedy.rounding.steps > 0 && !is_capped &&
             Rounding{now.steps * lost_in_printing, now.narrow}.share(finding.dtype) <
                 Rounding{wider.steps, wider.narrow}.share(finding.dtype)) {
    entries.push_back(
        comment + scope_of("budget", finding) +
        fmt::format("steps = {:.3g}\nnarrow = \"{}\"\n", wider.steps, name_of(wider.narrow)));
  }
  const bool needs_no_entry = finding.cause == Cause::flush_to_zero
                                  ? !finding.remedy || (!remedy.is_partial)
                                  : !remedy.is_partial && !is_capped && remedy.rounding.steps > 0;
  if (!needs_no_entry) {
    const std::string symptom = finding.cause == Cause::unknown
                                    ? fmt::format("symptom = \"{}\"\n", name_of(finding.symptom))
                                    : "";
    const double steps = remedy.rounding.steps > 0 && !is_capped
                             ? Rounding{wider.steps, wider.narrow}.share(finding.dtype)
                             : 0;
    entries.push_back(scope_of("known", finding) +
                      fmt::format("severity = \"{}\"\n{}cause = \"{}\"\n{}reason = {}\n",
                                  name_of(finding.severity), symptom, name_of(finding.cause),
                                  ceiling_of(finding, steps), in_quotes(why)));
  }
  return entries;
}

}  // namespace ulpfuzz
