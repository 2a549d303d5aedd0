// Kernels that apply a function to each element.
#pragma once

#include "kernels/primitives/indexing.cuh"
#include "kernels/primitives/words.cuh"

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

/// A pack of each input.
template <class T, int inputs>
struct Arguments {
  Words<T> of[inputs];
};

template <class Op, class T>
__device__ Pack<T> evaluate_pack(const Arguments<T, Op::inputs>& arguments) {
  const Words<T>& a = arguments.of[0];
  const Words<T>& b = arguments.of[Op::inputs - 1];
  Pack<T> results;
  if constexpr (Op::in_pairs && sizeof(T) == 2) {
    using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
    ULPFUZZ_UNROLLED
    for (int k = 0; k < pack_width<T>; k += 2) {
      const Pair pair = Op{}(Pair(a[k], a[k + 1]), Pair(b[k], b[k + 1]));
      results.at[k] = pair.x;
      results.at[k + 1] = pair.y;
    }
  } else {
    ULPFUZZ_UNROLLED
    for (int k = 0; k < pack_width<T>; ++k) {
      results.at[k] = evaluate<Op>(a[k], b[k]);
    }
  }
  return results;
}

/// The inputs of the pack of outputs that starts at `i`.
template <class T, int inputs, class Index>
__device__ Arguments<T, inputs> load_arguments(const Operands<T, inputs>& operands,
                                               const OffsetMap<inputs + 1>& map, bool broadcasts,
                                               Index i) {
  Arguments<T, inputs> arguments;
  if (inputs == 1 || !broadcasts) {
    for (int input = 0; input < inputs; ++input) {
      arguments.of[input] = Words<T>::load(operands.in[input] + i);
    }
    return arguments;
  }
  std::int64_t at[inputs + 1];
  map.offsets(i, at);
  ULPFUZZ_UNROLLED
  for (int input = 0; input < inputs; ++input) {
    const T* const first = operands.in[input] + at[input];
    arguments.of[input] = map.strides[map.rank - 1][input] == 0
                              ? Words<T>::of([&](int) { return *first; })
                              : Words<T>::load(first);
  }
  return arguments;
}

/// For operands that `goes_by_packs`: a pack a thread, and the tail by elements.
template <class Op, class T, class Index>
__global__ void map_packs(Operands<T, Op::inputs> operands,
                          const __grid_constant__ OffsetMap<Op::inputs + 1> map, bool broadcasts) {
  constexpr int width = pack_width<T>;
  const std::int64_t whole = map.size & -width;
  const Index step = thread_count() * width;
  for (Index i = thread_number() * width; i < whole; i = advanced(i, step)) {
    store_pack(operands.out + i, evaluate_pack<Op>(load_arguments(operands, map, broadcasts, i)));
  }
  // Only operands of one axis have a tail.
  const std::int64_t tail = whole + thread_number();
  if (tail < map.size) {
    constexpr int last = Op::inputs - 1;
    operands.out[tail] = evaluate<Op>(operands.in[0][tail * map.strides[0][0]],
                                      operands.in[last][tail * map.strides[0][last]]);
  }
}

/// For any strides. Finding the offsets dominates, and is much faster in 32 bits.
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

/// Whether the output is dense, and each pack of it comes from one aligned pack or one element of
/// each input.
template <class T, int inputs>
bool goes_by_packs(const Operands<T, inputs>& operands, const OffsetMap<inputs + 1>& map) {
  if (map.rank == 0 || !holds_packs(operands.out) || (inputs == 1 && !map.is_dense())) {
    return false;
  }
  const int inner = map.rank - 1;
  bool packs = inner == 0 || map.extents[inner] % pack_width<T> == 0;
  std::int64_t dense_stride = 1;
  for (int axis = inner; axis >= 0; --axis) {
    packs = packs && map.strides[axis][inputs] == dense_stride;
    dense_stride *= map.extents[axis];
  }
  for (int i = 0; i < inputs; ++i) {
    if (map.strides[inner][i] != 0) {
      packs = packs && map.strides[inner][i] == 1 && holds_packs(operands.in[i]);
      for (int axis = 0; axis < inner; ++axis) {
        packs = packs && map.strides[axis][i] % pack_width<T> == 0;
      }
    }
  }
  return packs;
}

/// Counts packs in `Index`. Strided operands get 32-bit offsets if `narrow`.
template <class Op, class T, class Index>
void launch_elementwise(const Call& call, bool narrow) {
  constexpr int inputs = Op::inputs;
  const OffsetMap<inputs + 1> map = elementwise_map<inputs>(call);
  if (map.size == 0) {
    return;
  }
  Operands<T, inputs> operands{{}, call.output().data<T>()};
  for (int i = 0; i < inputs; ++i) {
    operands.in[i] = call.input(i).data<const T>();
  }
  if (goes_by_packs(operands, map)) {
    launch(call, grid_for((map.size + pack_width<T> - 1) / pack_width<T>), map_packs<Op, T, Index>,
           operands, map, !map.is_dense());
  } else {
    launch(call, grid_for(map.size), map_strided<Op, T>, operands, map, narrow);
  }
}

/// Uses 32-bit indices throughout, up to a reach of `narrow_reach`.
template <class Op, class T>
void run_elementwise(const Call& call, std::int64_t narrow_reach) {
  const bool narrow = reach_of(call, Op::inputs) <= narrow_reach;
  with_index(narrow, [&]<class Index>(Index) { launch_elementwise<Op, T, Index>(call, narrow); });
}

/// A pack has one index, so 32 bits would gain it nothing for a second copy of every kernel.
template <class Op, class T>
void run_elementwise(const Call& call) {
  launch_elementwise<Op, T, std::int64_t>(call, reach_of(call, Op::inputs) <= safe_narrow_reach);
}

/// A target for every dtype and layout. Those of 16 bits or fewer go through `NarrowOp`.
template <class Op, class NarrowOp = Op>
Target elementwise_target(const std::string& name) {
  static_assert(NarrowOp::units <= Op::units);
  return {{.name = name + "/vector",
           .dtypes = Op::integers ? every_dtype : float_dtypes,
           .domain = any_layout,
           .budget = {.slack = Op::units, .growth = Growth::none, .deterministic = true}},
          [](const Call& call) {
            with_type<Op::integers>(call, [&]<class T>(T) {
              run_elementwise<std::conditional_t<sizeof(T) <= 2, NarrowOp, Op>, T>(call);
            });
          }};
}

}  // namespace ulpfuzz::kernels
