// A case as NumPy files, row-major whatever its layout, written in bounded memory. NumPy has no
// bf16 or fp8, so those are written as f32, which holds them exactly.
#pragma once

#include <filesystem>

#include "harness/worker/trial/operands.hpp"

namespace ulpfuzz {

/// NAME.npy for each input, and NAME_exact.npy (f64 or i64) for each output.
void dump_problem(const std::filesystem::path& folder, const Problem& problem,
                  const CaseInputs& inputs);

/// NAME.npy for each output.
void dump_outputs(const std::filesystem::path& folder, const Problem& problem, Outputs& outputs);

/// The first few of each input's values and each output's exact ones, an operand a line.
std::string first_values(const Problem& problem);

}  // namespace ulpfuzz
