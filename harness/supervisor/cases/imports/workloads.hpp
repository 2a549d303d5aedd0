// The workloads of flashinfer-bench and SOL-ExecBench: one JSON object on each line.
#pragma once

#include <map>

#include "core/case/target.hpp"

namespace ulpfuzz {

/// Its names are in lower case.
struct Workload {
  std::string definition;  ///< Empty if the file does not say.
  std::map<std::string, std::int64_t> axes;
  std::map<std::string, double> scalars;
};

/// Returns nothing for a line of another kind. Throws UsageError for a workload with a flaw.
std::optional<Workload> parse_workload(std::string_view line);

/// The case line for a target, with the default values. Returns nothing if the workload is of
/// another op.
std::optional<std::string> line_of(const Workload& workload, const TargetInfo& target,
                                   const Signature& signature);

}  // namespace ulpfuzz
