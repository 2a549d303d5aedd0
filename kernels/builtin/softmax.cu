// Softmax, its logarithm, and the loss that is made from it.
#include "kernels/common/softmax.cuh"

namespace ulpfuzz::kernels {
namespace {

template <class C>
struct LogSoftmax : LogSumExp<C> {
  static constexpr LineKind kind = LineKind::normalisation;

  static __device__ C result(const typename LogSumExp<C>::State& line, C x) {
    return (x - line.base) - std::log(line.sum.high);
  }
};

template <class C>
struct CrossEntropy : LogSumExp<C> {
  static constexpr LineKind kind = LineKind::loss;

  static __device__ C result(const typename LogSumExp<C>::State& line, C labelled) {
    return -LogSoftmax<C>::result(line, labelled);
  }
};

const Target targets[] = {
    line_target<Softmax>("softmax", exponentials_budget),
    line_target<LogSoftmax>("log_softmax", exponentials_budget),
    line_target<CrossEntropy>("cross_entropy", exponentials_budget, narrow_labels()),
};

}  // namespace
}  // namespace ulpfuzz::kernels
