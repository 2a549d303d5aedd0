// conv2d and the pools through cuDNN.
#include <limits>
#include <memory>

#include "kernels/libraries/fallbacks.hpp"
#include "kernels/libraries/library.hpp"

#if __has_include(<cudnn.h>)
#include <cudnn.h>
#endif

namespace ulpfuzz::kernels {
namespace {

#if defined(CUDNN_MAJOR) && CUDNN_MAJOR >= 9

const std::string cudnn_file = "libcudnn.so." + std::to_string(CUDNN_MAJOR);
const std::string why_no_cudnn = why_missing(cudnn_file);

const Library& cudnn() {
  static const Library library(cudnn_file);
  return library;
}

#define ULPFUZZ_CUDNN(name) ULPFUZZ_FUNCTION_OF(cudnn(), name)

bool is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) {
    return;
  }
  const std::string reason = ULPFUZZ_CUDNN(cudnnGetErrorString)(status);
  if (is_unsupported(status)) {
    throw Declined(reason);
  }
  if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    throw OutOfMemory(reason);
  }
  throw std::runtime_error(reason);
}

template <class Object>
using Owned = std::unique_ptr<Object, cudnnStatus_t (*)(Object*)>;

template <class Object>
Object* created(cudnnStatus_t (*create)(Object**)) {
  Object* object = nullptr;
  check(create(&object));
  return object;
}

cudnnHandle_t handle_for(const Call& call) {
  static auto* const handle = created(ULPFUZZ_CUDNN(cudnnCreate));
  check(ULPFUZZ_CUDNN(cudnnSetStream)(handle, call.stream()));
  return handle;
}

cudnnDataType_t type_of(const Tensor& tensor) {
  if (tensor.dtype() == Dtype::f32) {
    return CUDNN_DATA_FLOAT;
  }
  return tensor.dtype() == Dtype::f16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

int narrowed(std::int64_t number) {
  if (number > std::numeric_limits<int>::max()) {
    throw Declined("cuDNN takes extents and attributes of 32 bits");
  }
  return static_cast<int>(number);
}

/// An attribute's height and width.
std::pair<int, int> sides_of(const Call& call, const char* name) {
  return {narrowed(call.integers(name)[0]), narrowed(call.integers(name)[1])};
}

Owned<cudnnTensorStruct> described(const Tensor& tensor) {
  Owned<cudnnTensorStruct> descriptor(created(ULPFUZZ_CUDNN(cudnnCreateTensorDescriptor)),
                                      ULPFUZZ_CUDNN(cudnnDestroyTensorDescriptor));
  check(ULPFUZZ_CUDNN(cudnnSetTensor4dDescriptor)(
      descriptor.get(), CUDNN_TENSOR_NCHW, type_of(tensor), narrowed(tensor.extent(0)),
      narrowed(tensor.extent(1)), narrowed(tensor.extent(2)), narrowed(tensor.extent(3))));
  return descriptor;
}

Owned<cudnnFilterStruct> filters_of(const Tensor& weight) {
  Owned<cudnnFilterStruct> descriptor(created(ULPFUZZ_CUDNN(cudnnCreateFilterDescriptor)),
                                      ULPFUZZ_CUDNN(cudnnDestroyFilterDescriptor));
  check(ULPFUZZ_CUDNN(cudnnSetFilter4dDescriptor)(
      descriptor.get(), type_of(weight), CUDNN_TENSOR_NCHW, narrowed(weight.extent(0)),
      narrowed(weight.extent(1)), narrowed(weight.extent(2)), narrowed(weight.extent(3))));
  return descriptor;
}

/// Sums are in f32. Unless it is held to FMA instructions, cuDNN may round f32 operands to TF32.
Owned<cudnnConvolutionStruct> convolution_of(const Call& call) {
  Owned<cudnnConvolutionStruct> descriptor(created(ULPFUZZ_CUDNN(cudnnCreateConvolutionDescriptor)),
                                           ULPFUZZ_CUDNN(cudnnDestroyConvolutionDescriptor));
  const auto padding = sides_of(call, "padding");
  const auto stride = sides_of(call, "stride");
  const auto dilation = sides_of(call, "dilation");
  check(ULPFUZZ_CUDNN(cudnnSetConvolution2dDescriptor)(
      descriptor.get(), padding.first, padding.second, stride.first, stride.second, dilation.first,
      dilation.second, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  check(ULPFUZZ_CUDNN(cudnnSetConvolutionGroupCount)(descriptor.get(),
                                                     narrowed(call.integer("groups"))));
  check(ULPFUZZ_CUDNN(cudnnSetConvolutionMathType)(
      descriptor.get(), call.dtype() == Dtype::f32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH));
  return descriptor;
}

constexpr float one = 1;
constexpr float zero = 0;

/// cuDNN 9 adds a window's terms one by one in f32, and touches an illegal address once the
/// filters, with their channels padded to 8, pass 2^31 elements.
bool is_beyond_cudnn(const Tensor& weight) {
  constexpr std::int64_t most_serial_terms = 1 << 17;
  const std::int64_t padded =
      weight.extent(0) * ((weight.extent(1) + 7) / 8 * 8) * weight.size(2, 4);
  return weight.size(1, 4) > most_serial_terms || padded > std::numeric_limits<int>::max();
}

/// By the implicit matrix products alone. Winograd's and Fourier's transforms mix elements of
/// different windows, so their error is not bounded by a window's terms.
void convolve(const Call& call) {
  auto* const handle = handle_for(call);
  if (is_beyond_cudnn(call.input(1))) {
    convolve_directly(call);
    return;
  }
  const auto x = described(call.input(0));
  const auto weight = filters_of(call.input(1));
  const auto out = described(call.output());
  const auto convolution = convolution_of(call);
  const auto attempt = [&](cudnnConvolutionFwdAlgo_t algorithm) {
    std::size_t bytes = 0;
    const cudnnStatus_t status = ULPFUZZ_CUDNN(cudnnGetConvolutionForwardWorkspaceSize)(
        handle, x.get(), weight.get(), convolution.get(), out.get(), algorithm, &bytes);
    if (status != CUDNN_STATUS_SUCCESS) {
      return status;
    }
    // Whole lines of 256 bytes, so that it is aligned as an allocation of its own would be.
    const auto room = static_cast<std::int64_t>(bytes + 255) / 256 * 256;
    return ULPFUZZ_CUDNN(cudnnConvolutionForward)(
        handle, &one, x.get(), call.input(0).data(), weight.get(), call.input(1).data(),
        convolution.get(), algorithm, room == 0 ? nullptr : call.workspace<char>(room), bytes,
        &zero, out.get(), call.output().data());
  };
  const cudnnStatus_t status = attempt(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
  check(is_unsupported(status) ? attempt(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) : status);
  // Several of cuDNN 9's f16 kernels give 0 for a result of -inf, and its bf16 kernels for a
  // subnormal one.
  if (call.dtype() != Dtype::f32) {
    redo_zero_sums(call);
  }
}

void pool(const Call& call, cudnnPoolingMode_t mode) {
  auto* const handle = handle_for(call);
  const Owned<cudnnPoolingStruct> pooling(created(ULPFUZZ_CUDNN(cudnnCreatePoolingDescriptor)),
                                          ULPFUZZ_CUDNN(cudnnDestroyPoolingDescriptor));
  const auto kernel = sides_of(call, "kernel");
  const auto padding = sides_of(call, "padding");
  const auto stride = sides_of(call, "stride");
  check(ULPFUZZ_CUDNN(cudnnSetPooling2dDescriptor)(pooling.get(), mode, CUDNN_PROPAGATE_NAN,
                                                   kernel.first, kernel.second, padding.first,
                                                   padding.second, stride.first, stride.second));
  check(ULPFUZZ_CUDNN(cudnnPoolingForward)(
      handle, pooling.get(), &one, described(call.input()).get(), call.input().data(), &zero,
      described(call.output()).get(), call.output().data()));
}

void average(const Call& call) {
  pool(call, call.integer("count_padding") != 0 ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                                : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING);
}

/// cuDNN 9 starts from the lowest finite value, which is wrong for a window of only -inf.
void maximise(const Call& call) {
  pool(call, CUDNN_POOLING_MAX);
  redo_lowest_maxima(call);
}

#else

const std::string why_no_cudnn = built_without("cuDNN 9's cudnn.h");

void convolve(const Call& /*call*/) { throw Declined(why_no_cudnn); }
constexpr auto average = convolve;
constexpr auto maximise = convolve;

#endif

/// These functions of cuDNN hold a tensor's extents and strides in an int.
Declaration declared(const char* name, const Budget& budget, const char* fixed = "") {
  return {.name = name,
          .mixes = unless(why_no_cudnn, {Dtype::f32, Dtype::f16, Dtype::bf16}),
          .domain = {.max_elements = std::numeric_limits<int>::max()},
          .budget = budget,
          .device = ULPFUZZ_DEVICE_CUDA,
          .fixed = fixed};
}

/// The order of a sum is cuDNN's own, and matrix units truncate, which is 2 units a term. The slack
/// is for the products, or for an average's reciprocal, and for scaling by 1.
constexpr Budget budget_of_sums = {.slack = 4, .growth = Growth::linear};

const Target targets[] = {
    {declared("conv2d/cudnn", budget_of_sums), convolve},
    {declared("avg_pool2d/cudnn", budget_of_sums), average},
    {declared("max_pool2d/cudnn", {.slack = 0, .growth = Growth::none}, "dilation"), maximise},
};

}  // namespace
}  // namespace ulpfuzz::kernels
