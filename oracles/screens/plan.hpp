// All launches that screen one output, in bounded memory.
//
// The arrays that are kept may be larger than the operands, as the scores of attention are. So the
// output is cut into windows, and each window works out only the parts of them that it needs.
#pragma once

#include "oracles/screens/stages.hpp"

namespace ulpfuzz::screens {

struct Plan {
  std::vector<Launch> launches;  ///< In order. The caller sets their addresses.
  std::int64_t scratch_bytes = 0;
  double operations = 0;
  double host_seconds = 0;         ///< As in `Program`.
  bool host_would_sample = false;  ///< The host alone would not judge every element.
};

/// Throws Unsupported, also if the output cannot be screened within `most_scratch_bytes`.
Plan plan_of(const Problem& problem, int output, const Limits& limits,
             std::span<const Tensor> inputs, const Tensor& written,
             std::int64_t most_scratch_bytes);

}  // namespace ulpfuzz::screens
