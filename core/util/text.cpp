#include "core/util/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/input.hpp"

namespace ulpfuzz {
namespace {

/// Takes a leading `+` off a whole number.
std::string_view digits_of(std::string_view word) {
  word = trimmed(word);
  return word.substr(word.starts_with('+') && !word.starts_with("+-") ? 1 : 0);
}

template <class Number, class... Format>
bool read_whole(std::string_view word, Number& value, Format... format) {
  const char* const end = std::to_address(word.end());
  const auto result = std::from_chars(std::to_address(word.begin()), end, value, format...);
  return result.ec == std::errc{} && result.ptr == end;
}

constexpr std::array<std::pair<std::string_view, Dtype>, 24> dtype_aliases = {{
    {"float64", Dtype::f64},
    {"fp64", Dtype::f64},
    {"double", Dtype::f64},
    {"float32", Dtype::f32},
    {"fp32", Dtype::f32},
    {"float", Dtype::f32},
    {"single", Dtype::f32},
    {"float16", Dtype::f16},
    {"fp16", Dtype::f16},
    {"half", Dtype::f16},
    {"bfloat16", Dtype::bf16},
    {"float8_e4m3fn", Dtype::f8e4m3},
    {"float8_e4m3", Dtype::f8e4m3},
    {"fp8e4m3", Dtype::f8e4m3},
    {"e4m3", Dtype::f8e4m3},
    {"float8_e5m2", Dtype::f8e5m2},
    {"fp8e5m2", Dtype::f8e5m2},
    {"e5m2", Dtype::f8e5m2},
    {"int8", Dtype::i8},
    {"uint8", Dtype::u8},
    {"int32", Dtype::i32},
    {"int", Dtype::i32},
    {"int64", Dtype::i64},
    {"long", Dtype::i64},
}};

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(text.substr(begin, end - begin));
    begin = end + separator.size();
  }
  return parts;
}

std::string unknown_name(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& valid) {
  constexpr std::size_t most_listed = 14;
  const std::string shown = shortened(word);
  std::string message = fmt::format("unknown {} '{}'", kind, shown);
  if (valid.empty()) {
    return message;
  }
  std::vector<std::size_t> distances(valid.size());
  std::ranges::transform(valid, distances.begin(),
                         [&](const std::string& name) { return edit_distance(shown, name); });
  message += fmt::format("; did you mean '{}'?",
                         valid[std::ranges::min_element(distances) - distances.begin()]);
  if (valid.size() > 1 && valid.size() <= most_listed) {
    message += fmt::format(" The choices are {}", fmt::join(valid, ", "));
  }
  return message;
}

Dtype parse_dtype(std::string_view word) {
  const std::string lowered = lower_case(shortened(trimmed(word.substr(word.rfind('.') + 1))));
  constexpr auto names = names_of(Dtype{});
  if (const auto* const own = std::ranges::find(names, lowered); own != names.end()) {
    return static_cast<Dtype>(own - names.begin());
  }
  for (const auto& [alias, dtype] : dtype_aliases) {
    if (alias == lowered) {
      return dtype;
    }
  }
  // `flaot16` is nearest to an alias, and far from every short name.
  std::vector<std::string> spellings(names.begin(), names.end());
  for (const auto& alias : dtype_aliases) {
    spellings.emplace_back(alias.first);
  }
  throw UsageError(fmt::format("{} The choices are {}", unknown_name("dtype", lowered, spellings),
                               fmt::join(names, ", ")));
}

std::int64_t parse_integer(std::string_view word) {
  std::int64_t value = 0;
  if (!read_whole(digits_of(word), value)) {
    throw UsageError(
        fmt::format("'{}' is not a whole number that fits in 64 bits", shortened(word)));
  }
  return value;
}

std::uint64_t parse_seed(std::string_view word) {
  std::uint64_t value = 0;
  if (!read_whole(digits_of(word), value)) {
    throw UsageError(
        fmt::format("'{}' is no seed; use a whole number from 0 to 2^64 - 1", shortened(word)));
  }
  return value;
}

double parse_number(std::string_view word) {
  std::string_view digits = trimmed(word);
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) {
    digits.remove_prefix(1);
  }
  const bool hex = digits.starts_with("0x") || digits.starts_with("0X");
  digits.remove_prefix(hex ? 2 : 0);
  double value = 0;
  const auto format = hex ? std::chars_format::hex : std::chars_format::general;
  if (digits.starts_with('-') || !read_whole(digits, value, format)) {
    throw UsageError(fmt::format(
        "'{}' is not a number within the range of f64; write it like 1.5, 2e-3, 0x1p-24 or -inf",
        shortened(word)));
  }
  return negative ? -value : value;
}

std::string spell_number(double value) {
  if (std::isnan(value)) {
    return "nan";
  }
  constexpr std::size_t easy_to_read = 10;
  const std::string decimal = fmt::format("{}", value);
  const std::string hex = fmt::format("{:a}", value);
  return decimal.size() > easy_to_read && hex.size() < decimal.size() ? hex : decimal;
}

std::string spell_bytes(std::int64_t bytes) {
  constexpr std::array units = {"bytes", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) {
    amount /= 1024;
  }
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 2, units[unit]);
}

std::string digest_of_text(std::string_view text) {
  return fmt::format("{:012x}", hash_text(text) >> 16);
}

}  // namespace ulpfuzz
