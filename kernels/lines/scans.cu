// Scans, parallel along every axis, with a carry wider than the output.
#include "kernels/lines/lines.cuh"

namespace ulpfuzz::kernels {
namespace {

template <class C>
struct CumSum : Sum<C> {
  static constexpr LineKind kind = LineKind::scan;
};

template <class C>
struct LogCumSumExp : LogSumExp<C> {
  static constexpr LineKind kind = LineKind::scan;
};

const Target scans_targets[] = {
    line_target<CumSum, true>("cumsum", sum_budget),
    line_target<LogCumSumExp>("logcumsumexp", exponentials_budget),
};

}  // namespace
}  // namespace ulpfuzz::kernels
