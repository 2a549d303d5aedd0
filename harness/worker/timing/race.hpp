// Times the targets of one case in turn, so that whatever drifts meets them all alike.
#pragma once

#include "harness/worker/plugins.hpp"
#include "harness/worker/workbench.hpp"

namespace ulpfuzz {

/// `targets` are those of the entrants. The reply has a measurement for each; or a verdict that
/// ended the race; or neither, if it was cancelled.
Reply run_race(const Workbench& bench, std::span<const LoadedTarget* const> targets,
               const Case& test, const Race& race);

/// Whether the targets that are being called will be called again on the same case.
bool is_racing();

}  // namespace ulpfuzz
