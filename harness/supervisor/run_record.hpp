// What a report says of the command, the machine and the plugins.
#pragma once

#include "harness/supervisor/rig.hpp"

namespace ulpfuzz {

/// The record of a run that starts now.
RunRecord describe_run(const Rig& rig, std::uint64_t seed);

}  // namespace ulpfuzz
