// Checks that the targets still load the files that they loaded before the run was stopped.
//
// The fingerprint covers the code that is loaded with the plugins. A target can also import a
// module or read a file during a call, and which file it gets depends on the search path and on
// what is installed. The only sure way to find out is to call the target. So the check runs the
// journal's sample cases again (workers/loaded_code.hpp), and compares what is loaded with what was
// recorded.
#pragma once

#include "harness/supervisor/resume/checkpoint.hpp"

namespace ulpfuzz {

/// Returns a line for each difference. The cases that it runs count in no result. Throws
/// Unavailable if it is interrupted.
std::vector<std::string> differences_in_code(Session& session, const SavedRun& saved,
                                             const std::vector<TargetDtype>& subjects);

}  // namespace ulpfuzz
