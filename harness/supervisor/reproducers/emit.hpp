// `replay --emit`: a file that shows a fault where ulpfuzz is not installed.
#pragma once

#include <filesystem>

#include "harness/supervisor/reproducers/fault.hpp"

namespace ulpfuzz {

/// Throws UsageError unless the file's ending suits the target, and nothing of the user's has that
/// path.
void check_reproducer_name(const TargetInfo& target, const std::filesystem::path& path);

/// Replaces the file with the text and a last line that marks it as generated.
void write_reproducer(const std::filesystem::path& path, const std::string& text);

/// Writes the file, tries it, and says whether it shows the fault.
void emit_reproducer(const Session& session, const Fault& fault, const std::filesystem::path& path);

/// Each writes `path`, and gives the command that runs it, or none if it could not be built. What
/// else they need goes into `scratch`.
Words write_python(const Session& session, const Fault& fault, const std::filesystem::path& path,
                   const std::filesystem::path& scratch);
Words write_cpp(const Session& session, const Fault& fault, const std::filesystem::path& path,
                const std::filesystem::path& scratch);

}  // namespace ulpfuzz
