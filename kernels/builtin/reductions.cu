// Sums and maxima over one axis or several.
#include "kernels/common/lines.cuh"

namespace ulpfuzz::kernels {
namespace {

template <class C>
struct SumOfLine : Sum<C> {
  static constexpr LineKind kind = LineKind::reduction;
};

template <class C>
struct MaxOfLine : Max<C> {
  static constexpr LineKind kind = LineKind::reduction;
};

const Target targets[] = {
    line_target<SumOfLine, true>("sum", sum_budget),
    line_target<MaxOfLine, true>("max", {.slack = 0, .growth = Growth::none}),
};

}  // namespace
}  // namespace ulpfuzz::kernels
