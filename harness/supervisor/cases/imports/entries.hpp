// The text of a `--cases-from` file, taken apart. Nothing here knows of ops, targets or files.
#pragma once

#include <optional>

#include "harness/supervisor/cases/imports/call.hpp"

namespace ulpfuzz {

/// A case line, a call, or a call that could not be read.
struct Entry {
  std::string place;        ///< `file:line`
  std::string text;         ///< Of a case line, without its target and comment.
  std::string target = {};  ///< That a line of a corpus names.
  std::optional<PaddleCall> call = {};
  std::string flaw = {};  ///< Why a call could not be read.
};

/// Any of the formats, as `plain_text` gives it. `file` only names places. Throws UsageError, with
/// the place.
std::vector<Entry> parse_entries(std::string_view text, const std::string& file);

/// The JSON of PaddlePaddle/benchmark, in the same way.
std::vector<Entry> parse_benchmark(std::string_view text, const std::string& file);

}  // namespace ulpfuzz
