// Splits the text of a `--cases-from` file into entries. It does not look up ops or targets, and
// does not open files.
#pragma once

#include <optional>

#include "harness/supervisor/cases/imports/call.hpp"
#include "harness/supervisor/cases/imports/workloads.hpp"

namespace ulpfuzz {

/// A case line, a workload, a call, or a call that could not be read.
struct Entry {
  std::string place;        ///< `file:line`
  std::string text;         ///< A case line, without its target and comment.
  std::string target = {};  ///< Set if the line comes from a corpus.
  std::optional<PaddleCall> call = {};
  std::string flaw = {};  ///< Why a call could not be read.
  std::optional<Workload> workload = {};
};

/// Parses any of the formats. `text` must come from `plain_text`, and `file` is used only to label
/// lines. Throws UsageError with the file and line.
std::vector<Entry> parse_entries(std::string_view text, const std::string& file);

/// Like `parse_entries`, but only for the JSON of PaddlePaddle/benchmark.
std::vector<Entry> parse_benchmark(std::string_view text, const std::string& file);

}  // namespace ulpfuzz
