// Records as plain text, for the terminal and for other formats to quote.
#pragma once

#include <string>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Three significant digits.
std::string spell_error(double error);

/// With that many significant digits and no exponent; `-` unless it is positive.
std::string spell_figure(double value, int digits = 4);

/// `4,294,967,296`
std::string spell_count(std::int64_t count);

/// Indents each line but the first, so that a plugin's text cannot pass for a line of ours.
std::string indented(std::string_view text);

/// Its inputs, what it got and the exact value, in decimal and hex, and its errors.
std::string element_text(const Element& element);

std::string finding_text(const Finding& finding);

/// What was skipped and why, and the findings.
std::string troubles_text(const Report& report);

/// A line a target, and then the troubles.
std::string summary_text(const Report& report);

}  // namespace ulpfuzz
