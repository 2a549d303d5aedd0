// Kernels that apply a function to each element.
#pragma once

#include "kernels/common/indexing.cuh"

namespace ulpfuzz::kernels {

template <class T, int inputs>
struct Operands {
  const T* in[inputs];
  T* out;
};

template <class Op, class T>
ULPFUZZ_HOST_DEVICE T evaluate(T a, [[maybe_unused]] T b) {
  using C = Compute<T>;
  if constexpr (Op::inputs == 1) {
    return static_cast<T>(Op{}(static_cast<C>(a)));
  } else {
    return static_cast<T>(Op{}(static_cast<C>(a), static_cast<C>(b)));
  }
}

/// For dense, aligned operands: a pack a thread, and the tail by elements.
template <class Op, class T, class Index>
__global__ void map_packs(Operands<T, Op::inputs> operands, std::int64_t count) {
  constexpr int width = pack_width<T>;
  const T* const a = operands.in[0];
  const T* const b = operands.in[Op::inputs - 1];
  const Index step = thread_count() * width;
  for (Index i = thread_number() * width; i < count; i = advanced(i, step)) {
    if (count - i < width) {
      ULPFUZZ_ROLLED
      for (Index tail = i; tail < count; ++tail) {
        operands.out[tail] = evaluate<Op>(a[tail], b[tail]);
      }
      return;
    }
    Pack<T> pack = load_pack(a + i);
    const Pack<T> other = load_pack(b + i);
    ULPFUZZ_UNROLLED
    for (int k = 0; k < width; ++k) {
      pack.at[k] = evaluate<Op>(pack.at[k], other.at[k]);
    }
    store_pack(operands.out + i, pack);
  }
}

/// For any strides. Division dominates, and is several times faster in 32 bits.
template <class Op, class T>
__global__ void map_strided(Operands<T, Op::inputs> operands, OffsetMap<Op::inputs + 1> map,
                            bool narrow) {
  constexpr int inputs = Op::inputs;
  for (std::int64_t i = thread_number(); i < map.size; i += thread_count()) {
    std::int64_t at[inputs + 1];
    if (narrow) {
      map.offsets(static_cast<std::int32_t>(i), at);
    } else {
      map.offsets(i, at);
    }
    operands.out[at[inputs]] =
        evaluate<Op>(operands.in[0][at[0]], operands.in[inputs - 1][at[inputs - 1]]);
  }
}

template <int inputs>
OffsetMap<inputs + 1> elementwise_map(const Call& call) {
  const Tensor out = call.output();
  OffsetMap<inputs + 1> map;
  for (int axis = 0; axis < out.rank(); ++axis) {
    std::array<std::int64_t, inputs + 1> strides{};
    for (int i = 0; i < inputs; ++i) {
      strides[i] = broadcast_stride(call.input(i), axis, out.rank());
    }
    strides[inputs] = out.stride(axis);
    map.add_axis(out.extent(axis), strides);
  }
  return map;
}

/// Uses 32-bit indices up to a reach of `narrow_reach`.
template <class Op, class T>
void run_elementwise(const Call& call, std::int64_t narrow_reach) {
  constexpr int inputs = Op::inputs;
  const OffsetMap<inputs + 1> map = elementwise_map<inputs>(call);
  if (map.size == 0) {
    return;
  }
  Operands<T, inputs> operands{{}, call.output().data<T>()};
  bool packed = map.is_dense() && holds_packs(operands.out);
  for (int i = 0; i < inputs; ++i) {
    operands.in[i] = call.input(i).data<const T>();
    packed = packed && holds_packs(operands.in[i]);
  }
  const bool narrow = reach_of(call, inputs) <= narrow_reach;
  if (!packed) {
    launch(call, grid_for(map.size), map_strided<Op, T>, operands, map, narrow);
    return;
  }
  with_index(narrow, [&]<class Index>(Index) {
    launch(call, grid_for((map.size + pack_width<T> - 1) / pack_width<T>), map_packs<Op, T, Index>,
           operands, map.size);
  });
}

/// A target for every dtype and layout.
template <class Op>
Target elementwise_target(const std::string& name) {
  return {{.name = name + "/vector",
           .dtypes = Op::integers ? every_dtype : float_dtypes,
           .domain = any_layout,
           .budget = {.slack = Op::units, .growth = Growth::none, .deterministic = true}},
          [](const Call& call) {
            with_type<Op::integers>(
                call, [&]<class T>(T) { run_elementwise<Op, T>(call, safe_narrow_reach); });
          }};
}

}  // namespace ulpfuzz::kernels
