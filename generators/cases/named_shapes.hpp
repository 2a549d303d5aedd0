// Shapes and attributes for the ops that have named dimensions, such as matmul's m, k and n.
#pragma once

#include "core/case/target.hpp"
#include "generators/cases/shapes.hpp"

namespace ulpfuzz {

/// One dimension is featured, and the others are kept to an effort that is quickly judged in full.
Case ordinary_named_case(Draw& draw, const TargetInfo& target, const Signature& signature,
                         Dtype dtype);

/// One dimension takes the largest operand to the edge. The others are tiny, or a few tiles, so
/// that the effort stays within some hundreds of times that operand's size.
Case named_case_near(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype,
                     Edge edge);

}  // namespace ulpfuzz
