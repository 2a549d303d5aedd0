// How the lines of a tensor are shared out among threads.
#pragma once

#include "kernels/primitives/indexing.cuh"

namespace ulpfuzz::kernels {

/// A group of `lanes` threads takes one chunk of one line. Offsets are of x, out and labels.
struct LinePlan {
  OffsetMap<3> across;
  OffsetMap<2> along;
  int lanes = 1;
  std::int64_t chunks = 1;
  std::int64_t chunk_length = 0;
};

inline LinePlan plan_lines(const Call& call, bool reduces, bool labelled) {
  const Tensor x = call.input();
  const Tensor out = call.output();
  const auto axes = call.axes();
  LinePlan plan;
  for (int axis = 0, kept = 0; axis < x.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) != axes.end()) {
      plan.along.add_axis(x.extent(axis), {x.stride(axis), reduces ? 0 : out.stride(axis)});
    } else {
      plan.across.add_axis(x.extent(axis), {x.stride(axis), out.stride(reduces ? kept : axis),
                                            labelled ? call.input(1).stride(kept) : 0});
      ++kept;
    }
  }

  // A wave reads a line whose elements are adjacent. Otherwise adjacent threads take adjacent
  // lines, which coalesces where those are what is adjacent.
  const std::int64_t lines = std::max<std::int64_t>(plan.across.size, 1);
  const std::int64_t length = plan.along.size;
  if (length >= std::int64_t{2} * wave_width) {
    const bool adjacent = std::abs(plan.along.strides[plan.along.rank - 1][0]) <= 1;
    plan.lanes = adjacent || lines < wave_width / 4 ? wave_width : 1;
  }

  // Lines are cut only as far as it takes to fill a large GPU.
  constexpr std::int64_t threads_wanted = 1 << 18;
  constexpr std::int64_t least_per_lane = 128;
  const std::int64_t grain = least_per_lane * plan.lanes;
  const std::int64_t wanted = std::max<std::int64_t>(threads_wanted / plan.lanes / lines, 1);
  plan.chunk_length = (length / wanted / grain + 1) * grain;
  plan.chunks = std::max<std::int64_t>((length + plan.chunk_length - 1) / plan.chunk_length, 1);
  return plan;
}

/// Packs of consecutive positions in one tensor's line. `which` is 0 for x and 1 for out.
template <class T, class Index, int which>
struct LineAccess {
  using Element = std::remove_const_t<T>;
  static constexpr int width = pack_width<Element>;

  const OffsetMap<2>& along;
  T* start;

  [[nodiscard]] __device__ T* address(Index position) const {
    std::int64_t at[2];
    along.offsets(position, at);
    return start + at[which];
  }

  [[nodiscard]] __device__ bool is_pack(Index position, int count) const {
    return count == width && along.rank == 1 && along.strides[0][which] == 1 &&
           holds_packs<Element>(start + position);
  }

  [[nodiscard]] __device__ Pack<Element> load(Index position, int count) const {
    if (is_pack(position, count)) {
      return load_pack<Element>(start + position);
    }
    Pack<Element> pack{};
    ULPFUZZ_ROLLED
    for (int k = 0; k < count; ++k) {
      pack.at[k] = *address(position + k);
    }
    return pack;
  }

  __device__ void store(Index position, int count, const Pack<Element>& pack) const {
    if (is_pack(position, count)) {
      store_pack(start + position, pack);
      return;
    }
    ULPFUZZ_ROLLED
    for (int k = 0; k < count; ++k) {
      *address(position + k) = pack.at[k];
    }
  }
};

}  // namespace ulpfuzz::kernels
