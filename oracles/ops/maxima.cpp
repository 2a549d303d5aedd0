// Maxima along an axis.
#include "oracles/ops/exact_lines.hpp"

namespace ulpfuzz {
namespace {

template <class T>
using Maxima = ExactLines<T, Largest<T>>;

const Registration ops = {
    line_op<Maxima>(line_signature("max", "the largest x along the axis; NaN if any is",
                                   LineKind::reduction, Combination::maximum),
                    LineKind::reduction,
                    line_formula_of<Maxima<std::int64_t>, std::int64_t>(LineKind::reduction)),
};

}  // namespace
}  // namespace ulpfuzz
