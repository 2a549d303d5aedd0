// The ops that ulpfuzz has oracles for.
#pragma once

#include <vector>

#include "core/case/definition.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// Sorted by name.
std::vector<Signature> op_signatures();

/// Adds the op of a formula's or a reference's text, unless it is there already. No case may be
/// under way. Throws UsageError, with the place in the op's source.
void define_op(const Definition& definition);

/// Gives a case the shapes and dtypes that its op works out for itself. Call it before the case is
/// run or judged. Returns the reason if the op has no value for the case.
std::optional<std::string> settle_operands(Case& test);

/// Whether the op is traced anew for each shape.
bool is_reference(std::string_view op);

/// Sets `Operand::unused` in a settled case. `inputs` has the case's values.
void find_unused(Case& test, const Inputs& inputs, Executor& executor);

}  // namespace ulpfuzz
