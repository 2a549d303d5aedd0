// Targets that keep or break the rules of a call: its stream, and who owns which memory.
#include <ulpfuzz/kernel.hpp>

namespace {

using ulpfuzz::Call;
using ulpfuzz::Declaration;
using ulpfuzz::Dtype;
using ulpfuzz::Target;

constexpr int threads = 256;

template <class T>
__global__ void add_vectors(const T* a, const T* b, T* out, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * threads + threadIdx.x;
  if (i < count) {
    out[i] = a[i] + b[i];
  }
}

dim3 grid_of(const Call& call) { return dim3((call.output().size() + threads - 1) / threads); }

void add_into(const Call& call, float* out) {
  ulpfuzz::launch(call, {grid_of(call), dim3(threads)}, add_vectors<float>,
                  call.input(0).data<float>(), call.input(1).data<float>(), out,
                  call.output().size());
}

Declaration small_add(const std::string& name, Dtype dtype = Dtype::f32) {
  return {.name = "add/" + name,
          .dtypes = {dtype},
          .domain = {.max_elements = 1 << 12, .same_shapes_only = true}};
}

Target spoiling_b(const std::string& name, std::vector<std::string> overwrites) {
  Declaration declaration = small_add(name);
  declaration.overwrites = std::move(overwrites);
  return {declaration, [](const Call& call) {
            add_into(call, call.output().data<float>());
            add_into(call, call.input(1).data<float>());
          }};
}

Target with_unavailable_f16() {
  Declaration declaration = small_add("no_f16");
  declaration.mixes = {{Dtype::f16, {}, "it needs Pascal"}};
  return {declaration, [](const Call& call) { add_into(call, call.output().data<float>()); }};
}

/// The maximum of one term is that term.
Target returning_its_input(const std::string& name, std::vector<std::string> overwrites) {
  return {
      {.name = "cummax/" + name,
       .dtypes = {Dtype::f32},
       .domain = {.max_elements = 1},
       .release_outputs = [] {},
       .overwrites = std::move(overwrites)},
      [](const Call& call) { call.host().deliver(call.host().context, 0, &call.input().raw()); }};
}

const Target memory_targets[] = {
    spoiling_b("spoils_b", {"a"}),   spoiling_b("sound_spoiling_b", {"b"}),
    returning_its_input("view", {}), returning_its_input("sound_view", {"x"}),
    with_unavailable_f16(),
};

#ifdef __CUDACC__
/// It never asks for the call's stream.
template <class T>
void add_on(cudaStream_t stream, const Call& call) {
  add_vectors<<<grid_of(call), threads, 0, stream>>>(call.input(0).data<T>(),
                                                     call.input(1).data<T>(),
                                                     call.output().data<T>(), call.output().size());
}

cudaStream_t own_stream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) {
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  }
  return stream;
}

Declaration on_default_stream(Declaration declaration) {
  declaration.default_stream = true;
  return declaration;
}

const Target stream_targets[] = {
    {small_add("default_stream"), [](const Call& call) { add_on<float>(nullptr, call); }},
    {small_add("default_stream_i32", Dtype::i32),
     [](const Call& call) { add_on<unsigned>(nullptr, call); }},
    {small_add("own_stream"), [](const Call& call) { add_on<float>(own_stream(), call); }},
    {on_default_stream(small_add("sound_default_stream")),
     [](const Call& call) { add_on<float>(nullptr, call); }},
};
#endif

}  // namespace
