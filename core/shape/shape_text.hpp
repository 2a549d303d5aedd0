// The shapes of a case line, in the spellings that people type. docs/cases.md lists them.
//
// Outside brackets, a comma always separates the shapes of two operands, because stored lines rely
// on that: `add f32 1,536` adds 1 element to 536. People also type commas between axes and between
// thousands. So a line that cannot be one of ours is refused, and any other comes with a note.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/case/case.hpp"

namespace ulpfuzz {

/// Where the shapes stand among the words of a line: after the op and the dtype.
inline constexpr std::size_t shapes_word = 2;

/// As `case_words`, but shapes with blanks around an operator, such as `4 * 5`, are one word.
std::vector<std::string> case_words_with_shapes_joined(std::string_view line);

/// Reads a word such as `64x128,128`, `(64,128),(128,)` or `2^31+1`. Throws UsageError.
std::vector<Shape> parse_shapes(std::string_view word);

/// How to write one shape in place of several, if the word's commas may have been meant to
/// separate axes or thousands. Otherwise empty.
std::string advice_on_commas(std::string_view word);

/// Says how the shapes of a typed line were read, if its author may have meant others. `test` is
/// what the line gave. A line that ulpfuzz printed gets no note.
std::optional<std::string> note_on_shapes(std::string_view line, const Case& test,
                                          const Signature& signature);

}  // namespace ulpfuzz
