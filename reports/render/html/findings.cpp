// What went wrong: notices and findings.
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/render/html/sections.hpp"
#include "reports/render/html/tags.hpp"
#include "reports/render/markup/phrases.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz::html {
namespace {

/// The rest start folded to a line each, so that a long list can be taken in.
constexpr std::size_t open_findings = 3;

/// In the order of `Cause`.
constexpr std::array<std::string_view, names_of(Cause{}).size()> meanings = {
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
};

std::string error_sentence(const Element& element) {
  const Errors& errors = element.errors;
  const std::string distance =
      std::isfinite(errors.ulp)
          ? fmt::format(" is {} ULP off: {} relative, and {} absolute where {} is allowed",
                        spell_error(errors.ulp), spell_error(errors.rel), spell_error(errors.abs),
                        spell_error(element.allowed))
          : "";
  return fmt::format("Element number {}{}. Exact value by {} arithmetic.",
                     spell_count(element.index), distance, name_of(element.tier));
}

std::string element_html(const Element& element) {
  const auto row = [](std::string_view name, const Numeral& value, std::string_view kind) {
    return wrapped("tr", tagged("th", name) + tagged("td", value.decimal) + tagged("td", value.hex),
                   kind);
  };
  std::string rows;
  for (const InputValue& input : element.inputs) {
    rows +=
        row(fmt::format("{}[{}]", input.operand, fmt::join(input.position, ",")), input.value, "");
  }
  rows += row("got", element.got, "got") + row("exact", element.exact, "exact");
  const std::string terms =
      element.terms > 1 ? ", from " + spell_counted(element.terms, "term") : "";
  return tagged("h4", fmt::format("Worst element: {}[{}]{}", element.output,
                                  fmt::join(element.position, ","), terms)) +
         table(rows, "element") + tagged("p", error_sentence(element), "note");
}

std::string facts_html(const Finding& finding) {
  std::string html =
      term("Cause", fmt::format("{}: {}", name_of(finding.cause),
                                meanings.at(static_cast<std::size_t>(finding.cause)))) +
      term("Known", finding.known.value_or("")) + term("Fails", finding.shrunk_case, "case") +
      term("Passes", finding.passing_case, "case");
  if (finding.first_case != finding.shrunk_case) {
    html += term("Shrunk from", finding.first_case, "case");
  }
  if (finding.worst_case != finding.first_case && finding.worst_errors.ulp > 0) {
    html += term(fmt::format("Worst, {} ULP", spell_error(finding.worst_errors.ulp)),
                 finding.worst_case, "case");
  }
  if (finding.precision_bits) {
    html += term("Precision", fmt::format("about {} bits", *finding.precision_bits));
  }
  if (finding.error_growth) {
    html += term("Growth", fmt::format("the error grows as n^{:.2g}", *finding.error_growth));
  }
  return wrapped("dl", html);
}

std::string finding_html(const Finding& finding, std::ptrdiff_t index, bool open) {
  const std::string_view tone = finding.known ? "warn" : "fail";
  const std::string title =
      tagged("h3", subject_of(finding.target, finding.dtype)) +
      badge(name_of(finding.symptom), tone) +
      (finding.cause == Cause::unknown ? ""
                                       : badge(fmt::format("from {}", name_of(finding.cause)))) +
      (finding.known ? badge("known", "warn") : "") +
      tagged("span", spell_counted(finding.count, "case") + " · " + finding.id, "count");
  const std::string element = finding.element ? element_html(*finding.element) : "";
  const std::string body =
      tagged("p", finding.evidence, "evidence") + command(finding.replay) + facts_html(finding) +
      wrapped("div", wrapped("div", element) + wrapped("div", "", "map"), "pair");
  return fmt::format("<details class=\"card finding {}\" data-finding=\"{}\"{}>{}{}</details>\n",
                     tone, index, open ? " open" : "", wrapped("summary", title),
                     wrapped("div", body, "body"));
}

}  // namespace

std::string notices(const Report& report) {
  std::string html;
  for (const Notice* const notice : notices_in_order(report)) {
    const std::string_view tone = notice->level == Level::failure ? "fail" : "warn";
    const std::string subject = subject_of(notice->target, notice->dtype);
    const std::string title = badge(title_of(notice->level), tone) +
                              (subject.empty() ? "" : tagged("h3", subject)) +
                              tagged("span", notice->kind, "count");
    html += wrapped("article",
                    wrapped("div", title, "title") + tagged("p", notice->text, "evidence") +
                        command(notice->replay),
                    fmt::format("card notice {}", tone)) +
            "\n";
  }
  return html;
}

std::string findings(const Report& report) {
  std::string html;
  std::size_t shown = 0;
  for (const Finding* const finding : findings_in_order(report)) {
    html += finding_html(*finding, finding - report.findings.data(),
                         !finding->known && shown++ < open_findings);
  }
  return html;
}

}  // namespace ulpfuzz::html
