// `replay --emit` writes a reproducer: one file that shows a fault without ulpfuzz.
//
// A reproducer rebuilds the case's inputs bit for bit (formulas.hpp), calls the target, and checks
// for the one symptom that was seen (fault.hpp). cpp_file.cpp writes the C++ form, and
// python_script.cpp the Python form. A reproducer has no fences and no poisoned allocator, so
// `emit_reproducer` runs it once, and warns if it does not show the fault.
#pragma once

#include <filesystem>

#include "harness/supervisor/reproducers/fault.hpp"

namespace ulpfuzz {

/// Throws UsageError if the file's extension does not suit the target, or if writing it would
/// replace anything but an unedited reproducer.
void check_reproducer_name(const TargetInfo& target, const std::filesystem::path& path);

/// Replaces the file with the text and a last line that marks it as generated.
void write_reproducer(const std::filesystem::path& path, const std::string& text);

/// Writes the file, runs it, and prints whether it shows the fault.
void emit_reproducer(const Session& session, const Fault& fault, const std::filesystem::path& path);

/// These write `path`, and return the command that runs it. The command is empty if the file does
/// not compile. Temporary files go into `scratch`.
Words write_python(const Session& session, const Fault& fault, const std::filesystem::path& path,
                   const std::filesystem::path& scratch);
Words write_cpp(const Session& session, const Fault& fault, const std::filesystem::path& path,
                const std::filesystem::path& scratch);

}  // namespace ulpfuzz
