// The Program of each built-in op, from the functions of device/builtin.hpp.
#pragma once

#include <functional>
#include <map>

#include "oracles/screens/program.hpp"

namespace ulpfuzz::screens {

/// Returns the array of an output's expectations.
using Recipe = std::function<int(Program&)>;
/// By the op's name, or by `op.output` for an optional output.
using Recipes = std::map<std::string, Recipe, std::less<>>;

Recipes pointwise_recipes();
Recipes line_recipes();
Recipes window_recipes();

/// Throws Unsupported for arithmetic on integers, and for a cast to them.
void follow_recipe(Program& program, const Operand& output);

/// An input whose axes are the last of `rank` axes.
Coordinates aligned_at_end(const Shape& shape, int rank);

}  // namespace ulpfuzz::screens
