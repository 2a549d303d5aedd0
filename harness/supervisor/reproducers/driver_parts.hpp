// The memory of a C++ reproducer, and its two ways to call a target, for `needed_parts`.
#pragma once

#include <string_view>

namespace ulpfuzz {

inline constexpr std::string_view cuda_memory = R"(
void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}
char* allocate(std::size_t bytes) {
  char* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return memory;
}
void copy(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
}
void finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}
)";

inline constexpr std::string_view host_memory = R"(
char* allocate(std::size_t bytes) { return new (std::align_val_t{256}) char[bytes]; }
void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
void finish() {}
)";

inline constexpr std::string_view operand_parts = R"(
@
using Numbers = std::vector<std::int64_t>;
struct Attribute { const char* name; Numbers integers; double real; };

// `size` elements of `width` bytes between two margins. Element 0 is number `start` of them.
struct Operand {
  const char* name;
  int dtype, width;
  Numbers shape, strides;
  std::int64_t start, size;
  char *memory = nullptr, *data = nullptr, filler = poison;

  std::int64_t count() const {
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
  }
  std::int64_t offset(std::int64_t i) const {  // In bytes, of the element with this row-major index.
    std::int64_t sum = 0;
    for (int axis = int(shape.size()); axis-- > 0; i /= shape[axis]) sum += i % shape[axis] * strides[axis];
    return sum * width;
  }
  std::string image(std::uint64_t (*bits)(std::int64_t)) const {
    std::string bytes(2 * margin + size * width, filler);
    for (std::int64_t i = 0, end = bits ? count() : 0; i < end; ++i) {
      const std::uint64_t value = bits(i);
      std::memcpy(&bytes[margin + start * width + offset(i)], &value, width);
    }
    return bytes;
  }
  void load(std::uint64_t (*bits)(std::int64_t) = nullptr) {
    filler = bits ? poison : output_poison;
    const std::string bytes = image(bits);
    memory = allocate(bytes.size());
    data = memory + margin + start * width;
    copy(memory, bytes.data(), bytes.size());
  }
};
using Operands = std::vector<Operand*>;
std::deque<Operand> workspaces;
void* workspace(std::int64_t bytes) {
  workspaces.push_back({"a workspace", 0, 1, {bytes}, {1}, 0, bytes});
  workspaces.back().load();
  return workspaces.back().data;
}
@element
std::uint64_t element(const Operand& operand, std::int64_t i) {
  std::uint64_t bits = 0;
  copy(&bits, operand.data + operand.offset(i), operand.width);
  return bits;
}
@contents
std::string contents(const Operand& operand) {
  std::string bytes(2 * margin + operand.size * operand.width, 0);
  copy(bytes.data(), operand.memory, bytes.size());
  return bytes;
}
@has_strays
bool has_strays(const Operand& operand) {
  std::string bytes = contents(operand);
  for (std::int64_t i = 0, end = operand.count(); i < end; ++i) {
    std::memset(&bytes[operand.data - operand.memory + operand.offset(i)], operand.filler, operand.width);
  }
  if (bytes.find_first_not_of(operand.filler) == bytes.npos) return false;
  std::printf("something was written outside the elements of %s\n", operand.name);
  return true;
})";

/// Stands in for plugin.hpp and, under nvcc, kernel.hpp. A plugin that needs more than this fails
/// to compile with it, and gets the real headers.
inline constexpr std::string_view stand_in_parts = R"(
@
enum class Dtype { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, u8, i32, i64 };
@float_dtypes
inline const std::vector<Dtype> float_dtypes = {};
@every_dtype
inline const std::vector<Dtype> every_dtype = {};
@Declined
using Declined = std::runtime_error;
@LibraryVersion
struct LibraryVersion { explicit LibraryVersion(const std::string&) {} };
@
struct Tensor {
  const reproducer::Operand* it;
  Dtype dtype() const { return Dtype(it->dtype); }
  int rank() const { return int(it->shape.size()); }
  template <class T = void> T* data() const { return static_cast<T*>(static_cast<void*>(it->data)); }
  std::int64_t extent(int axis) const { return it->shape.at(axis < 0 ? axis + rank() : axis); }
  std::int64_t stride(int axis) const { return it->strides.at(axis < 0 ? axis + rank() : axis); }
  std::int64_t size(int first, int end) const { return first < end ? extent(first) * size(first + 1, end) : 1; }
  std::int64_t size() const { return it->count(); }
};
struct Call {
  reproducer::Operands inputs, outputs;
  std::vector<reproducer::Attribute> attributes;
  int chosen;
  Tensor input(int i = 0) const { return {inputs.at(i)}; }
  Tensor output(int i = 0) const { return {outputs.at(i)}; }
  Dtype dtype() const { return input().dtype(); }
  const reproducer::Attribute& find(std::string_view name) const {
    for (const auto& one : attributes) if (one.name == name) return one;
    throw std::out_of_range("no attribute " + std::string(name));
  }
  double real(std::string_view name) const { return find(name).real; }
  const reproducer::Numbers& integers(std::string_view name) const { return find(name).integers; }
  std::int64_t integer(std::string_view name) const { return integers(name).front(); }
  const reproducer::Numbers& axes() const { return integers("axis"); }
  int axis() const { return int(integer("axis")); }
  int variant() const { return chosen; }
  CUstream_st* stream() const { return nullptr; }
  template <class T> T* workspace(std::int64_t n) const { return static_cast<T*>(reproducer::workspace(n * sizeof(T))); }
};
// Of a declaration, only the name matters here.
enum class Growth { none, log, sqrt, linear };
enum class Narrow { output, tf32, f16, bf16, f8e4m3, f8e5m2 };
struct Mix { Dtype dtype; std::vector<std::pair<const char*, Dtype>> operands; };
struct Domain {
  std::int64_t min_rank, max_rank, multiple_of, max_elements, last_axis_only, same_shapes_only,
      several_axes, strides, negative_strides, offsets, empty, in_place, alignment;
};
struct Budget {
  double ulps, slack; Growth growth; double steps; Narrow narrow; double max_ulp, max_rel, max_abs;
  bool flush_subnormals, full_range, signed_zeros, deterministic, first_of_ties;
};
struct Declaration {
  std::string name; std::vector<Dtype> dtypes; std::vector<Mix> mixes; Domain domain; Budget budget;
  std::function<bool(const Call&)> accepts; int device; std::vector<std::string> variants;
  int max_shapes; bool compiles; std::string tags; std::vector<std::string> optional_outputs;
  std::string fixed;
};
inline std::map<std::string, std::function<void(const Call&)>> targets_by_name;
struct Target {
  Target(Declaration it, std::function<void(const Call&)> run) { targets_by_name[it.name] = run; }
};
@wave_width
inline constexpr int wave_width = 32;
@WaveMask
using WaveMask = std::uint32_t;
@whole_wave
inline constexpr std::uint32_t whole_wave = ~0U;
@with_float_type
template <class Visit> void with_float_type(Dtype dtype, Visit visit) {
  if (dtype == Dtype::f64) return visit(double{});
  if (dtype == Dtype::f16) return visit(__half{});
  if (dtype == Dtype::bf16) return visit(__nv_bfloat16{});
  if (dtype == Dtype::f8e4m3) return visit(__nv_fp8_e4m3{});
  return dtype == Dtype::f8e5m2 ? visit(__nv_fp8_e5m2{}) : visit(float{});
}
@dynamic_shared
template <class T> __device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char all_shared[];
  return reinterpret_cast<T*>(all_shared);
})";

inline constexpr std::string_view stand_in_launch = R"(
struct LaunchShape { dim3 grid, block; std::int64_t shared_bytes = 0; bool early_returns = false; };
template <class... P>
void launch(const Call&, const LaunchShape& shape, void (*kernel)(P...), std::remove_cv_t<P>... arguments) {
  if (shape.shared_bytes > 48 << 10) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(shape.shared_bytes));
  kernel<<<shape.grid, shape.block, shape.shared_bytes>>>(arguments...);
}
)";

inline constexpr std::string_view direct_call = R"(
void call(const char* name, Operands inputs, Operands outputs, std::vector<Attribute> attributes, int variant) {
  ulpfuzz::targets_by_name.at(name)({inputs, outputs, attributes, variant});
  finish();
}
)";

/// Needs `plugin()` and `launch`.
inline constexpr std::string_view call_through_interface = R"(
void call(const char* name, Operands inputs, Operands outputs, std::vector<Attribute> attributes, int variant) {
  std::deque<ulpfuzz_tensor> tensors;
  std::deque<ulpfuzz_attribute> settings;
  std::vector<const ulpfuzz_tensor*> operands;
  std::vector<const ulpfuzz_attribute*> given;
  for (const Operands* side : {&inputs, &outputs}) {
    for (const Operand* one : *side) {
      int role = side == &inputs ? ULPFUZZ_ROLE_IN : ULPFUZZ_ROLE_OUT;
      for (const Operand* other : side == &inputs ? outputs : inputs) {
        if (other->data == one->data) role = ULPFUZZ_ROLE_IN_OUT;
      }
      tensors.push_back({sizeof(ulpfuzz_tensor), one->dtype, role, int(one->shape.size()), one->name,
                         one->data, one->shape.data(), one->strides.data()});
      operands.push_back(&tensors.back());
    }
  }
  for (const Attribute& one : attributes) {
    settings.push_back({sizeof(ulpfuzz_attribute), int(one.integers.size()), one.name, one.integers.data(), one.real});
    given.push_back(&settings.back());
  }
  const ulpfuzz_host host = {
      sizeof host, &outputs, [](void*, std::int64_t bytes) { return workspace(bytes); }, launch,
      [](void*, const char* reason) { std::puts(reason); },
      [](void* all, int output, const ulpfuzz_tensor* tensor) {
        Operand& delivered = *static_cast<Operands*>(all)->at(output);
        if (Numbers(tensor->shape, tensor->shape + tensor->rank) != delivered.shape || tensor->dtype != delivered.dtype) {
          std::exit((std::puts("the output has another shape or dtype"), 1));
        }
        delivered.data = static_cast<char*>(tensor->data);
        delivered.strides.assign(tensor->strides, tensor->strides + tensor->rank);
      },
      [](void*) {}};
  const ulpfuzz_call request = {sizeof request, int(inputs.size()), int(outputs.size()), int(given.size()), operands.data(),
                                operands.data() + inputs.size(), given.data(), nullptr, &host, variant};
  for (int i = 0; i < plugin()->target_count; ++i) {
    const ulpfuzz_target* const target = plugin()->targets[i];
    if (target->name != std::string(name)) continue;
    if (target->run(target->user, &request) != ULPFUZZ_OK) throw std::runtime_error("the call failed");
    return finish();
  }
  throw std::runtime_error("the plugin has no such target");
}
)";

}  // namespace ulpfuzz
