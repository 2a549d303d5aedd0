// Reading and writing the words and numbers that users type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <ulpfuzz/dtype.hpp>

#include "core/util/errors.hpp"

namespace ulpfuzz {

std::string lower_case(std::string_view text);

/// An empty text has no parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

/// "unknown `kind` 'word'", with the nearest valid name and, if they are few, all of them.
std::string unknown_name(std::string_view kind, std::string_view word,
                         const std::vector<std::string>& valid);

/// Reads, in any letter case, a value of an enumeration that has a `names_of`.
template <class Enum>
Enum parse_name(std::string_view kind, std::string_view word) {
  const auto names = names_of(Enum{});
  const std::string lowered = lower_case(word);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == lowered) {
      return static_cast<Enum>(i);
    }
  }
  throw UsageError(unknown_name(kind, word, {names.begin(), names.end()}));
}

/// Also reads the names that frameworks use: `float16`, `half`, `fp16`, `torch.bfloat16`.
Dtype parse_dtype(std::string_view word);

std::int64_t parse_integer(std::string_view word);
std::uint64_t parse_seed(std::string_view word);

/// Decimal or hexadecimal floating point, `inf` or `nan`, in any locale.
double parse_number(std::string_view word);

/// The shortest text that `parse_number` reads back as the same value.
std::string spell_number(double value);

/// `8.00 GiB`
std::string spell_bytes(std::int64_t bytes);

/// FNV-1a. Stored cases and finding ids depend on it, so it never changes.
constexpr std::uint64_t hash_text(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325ULL;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3ULL;
  }
  return hash;
}

/// Twelve hex digits of that hash, as reports name a build or a file.
std::string digest_of_text(std::string_view text);

}  // namespace ulpfuzz
