#include "core/case/extent_set.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

ExtentRange parse_extent_range(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ":");
  const std::vector<std::string_view> ends = split(parts.empty() ? "" : parts.front(), "..");
  if (ends.empty() || ends.size() > 2 || parts.size() > ends.size()) {
    throw UsageError("write extents as in d=64,128 or n=8..8192:8");
  }
  const ExtentRange range{parse_integer(ends.front()), parse_integer(ends.back()),
                          parts.size() > 1 ? parse_integer(parts[1]) : 1};
  if (range.least < 1 || range.most < range.least || range.most > max_size || range.step < 1) {
    throw UsageError(fmt::format("{} holds no extents; give rising numbers from 1 to 2^48", text));
  }
  return range;
}

}  // namespace

std::int64_t ExtentSet::at_most(std::int64_t limit) const {
  std::int64_t best = std::ranges::min(ranges, {}, &ExtentRange::least).least;
  for (const auto [least, most, step] : ranges) {
    if (least <= limit) {
      best = std::max(best, least + (std::min(limit, most) - least) / step * step);
    }
  }
  return best;
}

int place_of_line(const Case& test, const Signature& signature) {
  return test.axes.empty() ? rank_of(common_shape(test, signature)) - 1
                           : static_cast<int>(test.axes.back());
}

int ExtentSet::place_in(const Case& test, const Signature& signature) const {
  return dimension < 0 ? place_of_line(test, signature)
                       : rank_of(common_shape(test, signature)) + dimension;
}

ExtentSet parse_extent_set(std::string_view word, const Signature& signature) {
  const std::string letters = letters_of(signature);
  const std::vector<std::string>& own = signature.dimension_names;
  std::vector<std::string> names;
  for (const char letter : letters) {
    names.push_back(own.empty() ? std::string{letter} : own.at(letter - 'a'));
  }
  if (letters.empty()) {
    names = {own.empty() ? "n" : own.front()};
  }
  const std::size_t equals = std::min(word.find('='), word.size() - 1);
  ExtentSet set{std::string(word.substr(0, equals)), std::string(word), {}};
  const bool is_in_pairs = std::ranges::count(names, set.name + std::string(pairs_suffix)) > 0;
  const auto found =
      std::ranges::find(names, set.name + std::string(is_in_pairs ? pairs_suffix : ""));
  if (found == names.end()) {
    throw UsageError(unknown_name("dimension", set.name, names));
  }
  set.dimension = letters.empty() ? -1 : static_cast<int>(found - names.begin());
  for (const std::string_view range : split(word.substr(equals + 1), ",")) {
    ExtentRange& own = set.ranges.emplace_back(parse_extent_range(range));
    if (is_in_pairs && (own.least % 2 != 0 || (own.most > own.least && own.step % 2 != 0))) {
      throw UsageError(fmt::format("two f4e2m1 lie in a byte, so give {} even extents", set.name));
    }
    own = is_in_pairs ? ExtentRange{own.least / 2, own.most / 2, std::max(own.step / 2, 1L)} : own;
  }
  if (set.ranges.empty()) {
    throw UsageError(fmt::format("give {} at least one extent", set.name));
  }
  return set;
}

}  // namespace ulpfuzz
