// What compute-sanitizer concluded, read from its output.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/util/text.hpp"

namespace ulpfuzz {

/// Returns the number of errors in the tool's summary. For racecheck, that includes the hazards
/// that it calls warnings. Returns nothing if the tool did not check the program to its end.
inline std::optional<std::int64_t> errors_in_sanitizer_output(std::string_view output) {
  constexpr std::string_view own_prefix = "========= ";
  std::optional<std::int64_t> errors;
  std::int64_t refusals = 0;
  for (std::string_view line : split(output, "\n")) {
    if (!line.starts_with(own_prefix)) {
      continue;
    }
    line.remove_prefix(own_prefix.size());
    for (const std::string_view summary : {"ERROR SUMMARY: ", "RACECHECK SUMMARY: "}) {
      // A second summary may count the errors that were not printed, which the first includes.
      if (std::int64_t count = 0;
          line.starts_with(summary) &&
          std::from_chars(line.data() + summary.size(), line.data() + line.size(), count).ec ==
              std::errc()) {
        errors = std::max(errors.value_or(0), count);
      }
    }
    // The tool counts its own failures as errors too, such as a device that it does not support.
    for (const std::string_view refusal :
         {"not supported", "Internal Sanitizer Error", "before first instrumented"}) {
      refusals += line.find(refusal) != std::string_view::npos ? 1 : 0;
    }
  }
  return refusals > 0 && errors <= refusals ? std::nullopt : errors;
}

}  // namespace ulpfuzz
