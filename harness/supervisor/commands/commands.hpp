// The subcommands. Each returns its exit code, or throws UsageError or Unavailable.
#pragma once

#include <functional>

#include "harness/supervisor/cli/console.hpp"
#include "harness/supervisor/cli/options.hpp"
#include "harness/supervisor/results/recorder.hpp"

namespace ulpfuzz {

int run_command(const Options& options, Console& console);
int replay_command(const Options& options, Console& console);
int sweep_command(const Options& options, Console& console);
int bench_command(const Options& options, Console& console);
int gate_command(const Options& options, Console& console);
int budgets_command(const Options& options, Console& console);
int accept_command(const Options& options, Console& console);
int merge_command(const Options& options, Console& console);
int compare_command(const Options& options, Console& console);
int report_command(const Options& options, Console& console);
int list_command(const Options& options, Console& console);
int doctor_command(const Options& options, Console& console);
int selftest_command(const Options& options, Console& console);
int init_command(const Options& options, Console& console);

/// Runs `work` and writes the reports. If the work is interrupted or throws Unavailable, the
/// reports hold what was found so far, and are marked incomplete.
Report record_work(Recorder& recorder, Console& console, const std::function<void()>& work);

/// Prints where the reports are and then the verdict. Returns the exit code.
int conclude(const Report& report, const OutFolder& folder, Console& console);

}  // namespace ulpfuzz
