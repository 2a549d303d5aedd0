// The unary ops. Each one's budget stands beside it in functions.cuh.
#include "kernels/elementwise/elementwise.cuh"
#include "kernels/elementwise/functions.cuh"
#include "kernels/elementwise/narrow_functions.cuh"

namespace ulpfuzz::kernels {
namespace {

const Target unary_targets[] = {
    elementwise_target<Exp>("exp"),
    elementwise_target<Expm1>("expm1"),
    elementwise_target<Log>("log"),
    elementwise_target<Log1p>("log1p"),
    elementwise_target<Sqrt>("sqrt"),
    elementwise_target<Rsqrt>("rsqrt"),
    elementwise_target<Sin>("sin"),
    elementwise_target<Cos>("cos"),
    elementwise_target<Tanh>("tanh"),
    elementwise_target<Erf>("erf"),
    elementwise_target<Sigmoid>("sigmoid"),
    elementwise_target<Silu>("silu"),
    elementwise_target<Softplus, NarrowSoftplus>("softplus"),
    elementwise_target<Gelu, NarrowGelu>("gelu"),
    elementwise_target<GeluTanh>("gelu_tanh"),
};

}  // namespace
}  // namespace ulpfuzz::kernels
