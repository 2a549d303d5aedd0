// A short replacement for plugin.hpp and, under nvcc, kernel.hpp. If a plugin needs more of the API
// than this, the reproducer fails to compile, and cpp_file.cpp copies in the real headers instead.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "operands.hpp"

namespace ulpfuzz {

// @
enum class Dtype { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, u8, i32, i64 };

// @float_dtypes
inline const std::vector<Dtype> float_dtypes = {};

// @every_dtype
inline const std::vector<Dtype> every_dtype = {};

// @Declined
using Declined = std::runtime_error;

// @LibraryVersion
struct LibraryVersion {
  explicit LibraryVersion(const std::string&) {}
};

// @
struct Tensor {
  const reproducer::Operand* it;
  Dtype dtype() const { return Dtype(it->dtype); }
  int rank() const { return int(it->shape.size()); }
  template <class T = void>
  T* data() const {
    return reinterpret_cast<T*>(it->data);
  }
  std::int64_t extent(int axis) const { return it->shape.at(axis < 0 ? axis + rank() : axis); }
  std::int64_t stride(int axis) const { return it->strides.at(axis < 0 ? axis + rank() : axis); }
  std::int64_t size(int first, int end) const {
    return first < end ? extent(first) * size(first + 1, end) : 1;
  }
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
    for (const auto& one : attributes) {
      if (one.name == name) {
        return one;
      }
    }
    throw std::out_of_range("no attribute " + std::string(name));
  }
  double real(std::string_view name) const { return find(name).real; }
  const reproducer::Numbers& integers(std::string_view name) const { return find(name).integers; }
  std::int64_t integer(std::string_view name) const { return integers(name).front(); }
  const reproducer::Numbers& axes() const { return integers("axis"); }
  int axis() const { return int(integer("axis")); }
  int variant() const { return chosen; }
  CUstream_st* stream() const { return nullptr; }
  template <class T>
  T* workspace(std::int64_t n) const {
    return static_cast<T*>(reproducer::workspace(n * sizeof(T)));
  }
};

// These types let a target's declaration compile. Only its name is used.
enum class Growth { none, log, sqrt, linear };
enum class Narrow { output, tf32, f16, bf16, f8e4m3, f8e5m2 };
struct Mix {
  Dtype dtype;
  std::vector<std::pair<const char*, Dtype>> operands;
};
struct Domain {
  std::int64_t min_rank, max_rank, multiple_of, max_elements, last_axis_only, same_shapes_only,
      several_axes, strides, negative_strides, offsets, empty, in_place, alignment;
};
struct Budget {
  double ulps, slack;
  Growth growth;
  double steps;
  Narrow narrow;
  double max_ulp, max_rel, max_abs;
  bool flush_subnormals, full_range, signed_zeros, deterministic, first_of_ties, stochastic;
};
struct Declaration {
  std::string name;
  std::vector<Dtype> dtypes;
  std::vector<Mix> mixes;
  Domain domain;
  Budget budget;
  std::function<bool(const Call&)> accepts;
  int device;
  std::vector<std::string> variants;
  int max_shapes;
  bool compiles;
  std::string tags;
  std::vector<std::string> optional_outputs;
  std::string fixed;
};
inline std::map<std::string, std::function<void(const Call&)>> targets_by_name;
struct Target {
  Target(const Declaration& it, const std::function<void(const Call&)>& run) {
    targets_by_name[it.name] = run;
  }
};

// @wave_width
inline constexpr int wave_width = 32;

// @WaveMask
using WaveMask = std::uint32_t;

// @whole_wave
inline constexpr std::uint32_t whole_wave = ~0U;

// @with_float_type
template <class Visit>
void with_float_type(Dtype dtype, Visit visit) {
  if (dtype == Dtype::f64) {
    return visit(double{});
  }
  if (dtype == Dtype::f16) {
    return visit(__half{});
  }
  if (dtype == Dtype::bf16) {
    return visit(__nv_bfloat16{});
  }
  if (dtype == Dtype::f8e4m3) {
    return visit(__nv_fp8_e4m3{});
  }
  return dtype == Dtype::f8e5m2 ? visit(__nv_fp8_e5m2{}) : visit(float{});
}

// @dynamic_shared
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char all_shared[];
  return reinterpret_cast<T*>(all_shared);
}

// @end

}  // namespace ulpfuzz
