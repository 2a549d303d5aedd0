// What all the parts of a fuzz run work with. `Campaign` owns the context.
#pragma once

#include "harness/supervisor/campaign/progress_line.hpp"
#include "harness/supervisor/diagnosis/triage.hpp"

namespace ulpfuzz {

struct RunContext {
  Session& session;
  Recorder& recorder;
  Triage& triage;
  ProgressLine& progress;
  RunLimits limits;
  Clock::time_point started;   ///< For a resumed run, earlier by the time that it has used.
  Clock::time_point deadline;  ///< `no_deadline` unless the run is timed.
  std::optional<double> longest_case_seconds;  ///< Of a case that a timed run has drawn.
};

}  // namespace ulpfuzz
