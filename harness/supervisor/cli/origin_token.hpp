// The form of the token that `--origin` takes. results/origin.hpp says what the token means.
#pragma once

#include <string>

#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {

inline constexpr std::size_t origin_digits = 15;

/// Throws UsageError unless the text is a token. A later release may add digits.
inline std::string parse_origin(const std::string& text) {
  std::string origin = lower_case(trimmed(text));
  if (origin.size() < origin_digits ||
      origin.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw UsageError("this is not what a finding's command had; copy it whole, or leave it out");
  }
  return origin;
}

}  // namespace ulpfuzz
