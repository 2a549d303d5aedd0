// What a report says of the command, the machine and the plugins.
#pragma once

#include "harness/supervisor/session.hpp"

namespace ulpfuzz {

/// The record of a run that starts now.
RunRecord describe_run(const Session& session, std::uint64_t seed);

Declared describe_target(const TargetInfo& target);

}  // namespace ulpfuzz
