#include "core/case/value_range.hpp"

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {

ValueRange parse_value_range(std::string_view text) {
  using Limits = std::numeric_limits<double>;
  constexpr double ordinary_size = 0x1p20;
  if (text == "finite") {
    return {Limits::lowest(), Limits::max(), false};
  }
  if (text == "ordinary") {
    return {-ordinary_size, ordinary_size, false, 1 / ordinary_size};
  }
  if (text == "positive") {
    return {Limits::denorm_min(), Limits::infinity(), false};
  }
  const std::vector<std::string_view> ends = split(text, "..");
  if (ends.size() != 2) {
    throw UsageError(unknown_name("kind of values", text, {"finite", "ordinary", "positive"}));
  }
  const ValueRange range{parse_number(ends[0]), parse_number(ends[1]), false};
  if (!(range.least < range.most)) {
    throw UsageError(fmt::format("the range {} is empty; give its least value first", text));
  }
  return range;
}

}  // namespace ulpfuzz
