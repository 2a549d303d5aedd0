// Lays out views as plain text, for the terminal and for other formats to quote. view.hpp has the
// overview. Nothing is escaped here: `Console` does that when it prints.
#pragma once

#include <string>
#include <vector>

#include "reports/render/spelling.hpp"
#include "reports/render/view.hpp"

namespace ulpfuzz {

/// Indents each line but the first, so that a plugin's text cannot pass for a line of ours.
std::string indented(std::string_view text);

std::string text_of(const ElementView& element);
std::string text_of(const FindingView& finding);
std::string text_of(const NoticeView& notice);
std::string text_of(const SweepView& sweep);
std::string text_of(const ComparisonView& comparison);

/// The section "Not tested". Empty if both lists are.
std::string untested_text(const std::vector<std::string>& limits, const std::vector<GapView>& gaps);

// Commands call the rest. Each function makes the view of a record, and lays it out.

std::string element_text(const Element& element);
std::string comparison_text(const Comparison& comparison);

/// For a run that is still going, so the count of cases is left out.
std::string finding_text(const Finding& finding, bool is_ranked = true);

/// Empty if the result is not from a sweep.
std::string sweep_text(const Result& result);

/// A row for each target, the comparison, what was not tested, the findings and the notices.
std::string summary_text(const Report& report);

/// Like `summary_text`, with the tables of benchmarks in place of the rows of targets.
std::string bench_text(const Report& report);

}  // namespace ulpfuzz
