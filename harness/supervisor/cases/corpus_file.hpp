// The text of one file of a corpus. docs/corpus.md gives the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/supervisor/cases/corpus.hpp"

namespace ulpfuzz {

struct CorpusFile {
  bool has_format = false;
  std::vector<StoredCase> cases;
  std::vector<StoredCase> unread;  ///< Cases of ops that are not loaded: only target and place.
};

/// Throws UsageError unless the line is `format` and a number that this release reads.
void check_format_line(std::string_view line);

/// A target and a case, with no comment. Throws UsageError.
StoredCase parse_stored_case(std::string_view line, const Capabilities& capabilities);

std::string line_of(const StoredCase& stored, const Capabilities& capabilities);

/// `text` must come from `plain_text`. `file` is used only to label lines. Throws UsageError.
CorpusFile parse_corpus(std::string_view text, const std::string& file,
                        const Capabilities& capabilities);

}  // namespace ulpfuzz
