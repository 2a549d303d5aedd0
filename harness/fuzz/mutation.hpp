// Edits that keep an input well formed. Random bytes seldom get past the syntax to the arithmetic
// on sizes, where the overflows are.
#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <ulpfuzz/dtype.hpp>

#include "core/case/signature.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {

/// Replaces one number, op or dtype by another.
inline std::string with_another_word(std::string text, const std::vector<Signature>& signatures,
                                     std::minstd_rand& random) {
  static const std::vector<std::string_view> numbers = split(
      "0 1 2 3 4 8 -1 -2 -0 0.5 65536 16777216 2147483648 4294967296 1099511627776 281474976710656 "
      "9007199254740993 72057594037927936 9223372036854775807 -9223372036854775808 1e308 5e-324 "
      "18446744073709551615 inf nan 1x1 0x2 1,0",
      " ");
  constexpr std::string_view digits = "0123456789";
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz_0123456789";
  const bool is_number = random() % 4 != 0;
  const std::string_view alphabet = is_number ? digits : letters;
  // Ops and dtypes come early in a line.
  const std::size_t reach = is_number || random() % 2 == 0 ? text.size() : 12;
  const std::size_t within = text.find_first_of(alphabet, random() % (reach + 1));
  if (within == std::string::npos) {
    return text;
  }
  const std::size_t begin = text.find_last_not_of(alphabet, within) + 1;
  const std::size_t end = std::min(text.find_first_not_of(alphabet, within), text.size());
  std::string_view word = numbers[random() % numbers.size()];
  if (!is_number) {
    word = text.find_first_of(digits, begin) < end
               ? name_of(all_dtypes.at(random() % all_dtypes.size()))
               : std::string_view(signatures[random() % signatures.size()].name);
  }
  return text.replace(begin, end - begin, word);
}

}  // namespace ulpfuzz
