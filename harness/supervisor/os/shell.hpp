// Commands as a POSIX shell reads them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ulpfuzz {

using Words = std::vector<std::string>;

/// The words, quoted where a shell needs it.
std::string shell_command(const Words& words);

/// Splits at spaces that are neither quoted nor escaped, and expands nothing. Throws UsageError.
Words shell_words(std::string_view text);

/// Empty if the variable is not set.
std::string environment_variable(const char* name);

/// A name with a slash is taken as it is, and any other is looked for on the PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

struct Finished {
  bool succeeded;
  std::string output;  ///< Standard output and error together.
};

/// Throws Unavailable if it cannot be started, or is interrupted.
Finished run_to_end(const Words& command);

}  // namespace ulpfuzz
