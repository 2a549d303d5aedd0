// Offset maps over the axes of several operands.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/primitives/indexing.cuh"

namespace ulpfuzz::kernels {

/// A stride need not be a tensor's: one that is 1 along an axis and 0 elsewhere gives a coordinate.
template <int count>
struct StridedAxis {
  std::int64_t extent;
  std::array<std::int64_t, count> strides;
};

/// Adjacent indices are as near as they can be in the first operand, whatever its layout.
template <int count>
OffsetMap<count> in_memory_order(std::vector<StridedAxis<count>> axes) {
  OffsetMap<count> map;
  while (!axes.empty()) {
    const auto outermost =
        std::max_element(axes.begin(), axes.end(), [](const auto& a, const auto& b) {
          return std::abs(a.strides[0]) < std::abs(b.strides[0]);
        });
    map.add_axis(outermost->extent, outermost->strides);
    axes.erase(outermost);
  }
  return map;
}

template <int count>
struct Offsets {
  std::int64_t at[count];
};

template <int count>
__device__ Offsets<count> offsets_in(const OffsetMap<count>& map, std::int64_t index) {
  Offsets<count> offsets;
  map.offsets(index, offsets.at);
  return offsets;
}

/// An operand of an op along an axis. One that is not `reduced` broadcasts to the first input.
struct AxisOperand {
  Tensor tensor;
  bool reduced = false;
};

/// The lines along the call's one axis, in `count` operands.
template <int count>
struct AxisLines {
  using Line = Offsets<count>;

  OffsetMap<count> across;
  std::int64_t steps[count] = {};
  std::int64_t length;

  AxisLines(const Call& call, const std::array<AxisOperand, count>& operands)
      : length(call.input().extent(call.axis())) {
    const int rank = call.input().rank();
    const int along = call.axis();
    std::vector<StridedAxis<count>> axes;
    for (int axis = 0; axis < rank; ++axis) {
      std::array<std::int64_t, count> strides{};
      for (int i = 0; i < count; ++i) {
        if (!operands[i].reduced) {
          strides[i] = broadcast_stride(operands[i].tensor, axis, rank);
        } else if (axis != along) {
          strides[i] = operands[i].tensor.stride(axis < along ? axis : axis - 1);
        }
      }
      if (axis == along) {
        std::copy(strides.begin(), strides.end(), steps);
      } else {
        axes.push_back({call.input().extent(axis), strides});
      }
    }
    across = in_memory_order(axes);
  }

  [[nodiscard]] bool is_adjacent() const { return std::abs(steps[0]) <= 1; }

  [[nodiscard]] __device__ Line line(std::int64_t number) const {
    return offsets_in(across, number);
  }

  [[nodiscard]] __device__ std::int64_t offset(const Line& line, std::int64_t position,
                                               int operand) const {
    return line.at[operand] + position * steps[operand];
  }
};

/// Every layout, for an op whose output cannot share its input's memory.
inline constexpr Domain any_layout_apart = {
    .strides = true, .negative_strides = true, .offsets = true, .empty = true};

}  // namespace ulpfuzz::kernels
