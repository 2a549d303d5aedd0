// matmul through cuBLAS.
#include <algorithm>
#include <vector>

#include "kernels/libraries/library.hpp"

#if __has_include(<cublas_api.h>)
#include <cublas_v2.h>
#endif

namespace ulpfuzz::kernels {
namespace {

enum class Operands { as_stored, as_tf32 };

#ifdef CUBLAS_VER_MAJOR

const std::string cublas_file = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
const std::string why_no_cublas = why_missing(cublas_file);

const Library& cublas() {
  static const Library library(cublas_file);
  return library;
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) {
    return;
  }
  const std::string reason =
      std::string("cuBLAS: ") + ULPFUZZ_FUNCTION_OF(cublas(), cublasGetStatusString)(status);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) {
    throw Declined(reason);
  }
  if (status == CUBLAS_STATUS_ALLOC_FAILED) {
    throw OutOfMemory(reason);
  }
  throw std::runtime_error(reason);
}

/// By default, the parts of a sum that is split may be added in the output's type.
cublasHandle_t new_handle() {
  cublasHandle_t handle = nullptr;
  check(ULPFUZZ_FUNCTION_OF(cublas(), cublasCreate_v2)(&handle));
  check(ULPFUZZ_FUNCTION_OF(cublas(), cublasSetMathMode)(
      handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  return handle;
}

cudaDataType type_of(Dtype dtype) {
  if (dtype == Dtype::f32) {
    return CUDA_R_32F;
  }
  return dtype == Dtype::f16 ? CUDA_R_16F : CUDA_R_16BF;
}

/// Matrices at even distances, in elements. An operand that is broadcast has a distance of 0.
struct Batch {
  std::int64_t count = 1;
  std::int64_t a = 0;
  std::int64_t b = 0;
  std::int64_t out = 0;
};

/// The leading axes, merged where they can be, with the longest first.
std::vector<Batch> batches_of(const Call& call) {
  std::vector<Batch> batches(1);
  for (int axis = -3; axis >= -call.output().rank(); --axis) {
    const auto step = [axis](const Tensor& tensor) {
      return -axis > tensor.rank() || tensor.extent(axis) == 1 ? 0 : tensor.stride(axis);
    };
    const Batch next = {call.output().extent(axis), step(call.input(0)), step(call.input(1)),
                        step(call.output())};
    Batch& inner = batches.back();
    if (next.a == inner.a * inner.count && next.b == inner.b * inner.count &&
        next.out == inner.out * inner.count) {
      inner.count *= next.count;
    } else if (next.count > 1) {
      batches.push_back(next);
    }
  }
  std::iter_swap(batches.begin(), std::ranges::max_element(batches, {}, &Batch::count));
  return batches;
}

/// cuBLAS is column-major, so it is asked for the transpose of out, as that of b times that of a.
/// It takes one batch axis, and is called for each place along the others.
void multiply(const Call& call, Operands operands) {
  static auto* const handle = new_handle();
  static auto* const set_stream = ULPFUZZ_FUNCTION_OF(cublas(), cublasSetStream_v2);
  static auto* const gemm = ULPFUZZ_FUNCTION_OF(cublas(), cublasGemmStridedBatchedEx_64);
  check(set_stream(handle, call.stream()));

  const Tensor out = call.output();
  const std::int64_t rows = out.extent(-2);
  const std::int64_t columns = out.extent(-1);
  const std::int64_t depth = call.input().extent(-1);
  const cudaDataType type = type_of(call.dtype());
  const std::vector<Batch> batches = batches_of(call);
  const Batch& longest = batches.front();
  const float one = 1;
  const float zero = 0;
  for (std::int64_t number = 0; number < out.size(0, out.rank() - 2) / longest.count; ++number) {
    const auto start = [&](const Tensor& tensor, std::int64_t Batch::* distance) {
      std::int64_t offset = 0;
      std::int64_t rest = number;
      for (const Batch& batch : std::span(batches).subspan(1)) {
        offset += rest % batch.count * (batch.*distance);
        rest /= batch.count;
      }
      return tensor.data<char>() + offset * bytes_of(tensor.dtype());
    };
    check(gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, depth, &one,
               start(call.input(1), &Batch::b), type, columns, longest.b,
               start(call.input(0), &Batch::a), type, depth, longest.a, &zero,
               start(out, &Batch::out), type, columns, longest.out, longest.count,
               operands == Operands::as_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
               CUBLAS_GEMM_DEFAULT));
  }
}

#else

const std::string why_no_cublas = built_without("cublas_v2.h");

void multiply(const Call& /*call*/, Operands /*operands*/) { throw Declined(why_no_cublas); }

#endif

/// The order of the sum is cuBLAS's own, and matrix units truncate, which is 2 units a term. The
/// slack is for the products, and for scaling by 1.
constexpr Budget budget = {.slack = 4, .growth = Growth::linear};

/// Both factors of a product may be truncated, which is 2 roundoffs of TF32 each.
constexpr Budget tf32_budget = {
    .slack = 4, .growth = Growth::linear, .steps = 4, .narrow = Narrow::tf32};

const Target targets[] = {
    {{.name = "matmul/cublas",
      .mixes = unless(why_no_cublas, {Dtype::f32, Dtype::f16, Dtype::bf16}),
      .domain = {.offsets = true},
      .budget = budget,
      .device = ULPFUZZ_DEVICE_CUDA},
     [](const Call& call) { multiply(call, Operands::as_stored); }},
    {{.name = "matmul/cublas_tf32",
      .mixes = unless(why_no_cublas, {Dtype::f32}),
      .domain = {.offsets = true},
      .budget = tf32_budget,
      .device = ULPFUZZ_DEVICE_CUDA},
     [](const Call& call) { multiply(call, Operands::as_tf32); }},
};

}  // namespace
}  // namespace ulpfuzz::kernels
