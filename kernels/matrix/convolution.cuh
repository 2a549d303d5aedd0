// A plain, direct convolution of operands with any strides.
#pragma once

#include "kernels/matrix/pools.cuh"

namespace ulpfuzz::kernels {

/// Its lines are the elements of out, and a term is one channel's whole window.
struct Convolution : WideSums<LineKind::reduction> {
  enum Offset { of_out, of_x, of_weight, row, column, offset_count };
  using Line = Offsets<offset_count>;

  Floats x;
  Floats weight;
  Floats out;
  WindowSide down;
  WindowSide across;
  std::int64_t channels;  ///< Of one group.
  std::int64_t channel_step;
  std::int64_t weight_steps[3];
  OffsetMap<offset_count> map;

  explicit Convolution(const Call& call)
      : x(call.input(0)),
        weight(call.input(1)),
        out(call.output()),
        down(window_side(call, 2, call.input(), call.output(), call.input(1).extent(2), true)),
        across(window_side(call, 3, call.input(), call.output(), call.input(1).extent(3), true)),
        channels(call.input(1).extent(1)),
        channel_step(call.input().stride(1)),
        weight_steps{call.input(1).stride(1), call.input(1).stride(2), call.input(1).stride(3)} {
    const Tensor result = call.output();
    const std::int64_t groups = call.integer("groups");
    const std::int64_t filters = result.extent(1) / groups;
    const std::int64_t filter_step = call.input(1).stride(0);
    map = in_memory_order<offset_count>(
        {{result.extent(0), {result.stride(0), call.input().stride(0), 0, 0, 0}},
         {groups,
          {filters * result.stride(1), channels * channel_step, filters * filter_step, 0, 0}},
         {filters, {result.stride(1), 0, filter_step, 0, 0}},
         {result.extent(2), {result.stride(2), 0, 0, 1, 0}},
         {result.extent(3), {result.stride(3), 0, 0, 0, 1}}});
  }

  [[nodiscard]] __device__ Line line(std::int64_t number) const { return offsets_in(map, number); }

  __device__ void absorb(State& state, const Line& line, std::int64_t channel) const {
    const std::int64_t plane = line.at[of_x] + channel * channel_step;
    const std::int64_t filter = line.at[of_weight] + channel * weight_steps[0];
    for (std::int64_t i = 0; i < down.kernel; ++i) {
      const std::int64_t from_top = down.start(line.at[row]) + i * down.dilation;
      ULPFUZZ_ROLLED
      for (std::int64_t j = 0; j < across.kernel; ++j) {
        const std::int64_t from_left = across.start(line.at[column]) + j * across.dilation;
        if (down.holds(from_top) && across.holds(from_left)) {
          state.sums[0] += x[plane + from_top * down.step + from_left * across.step] *
                           weight[filter + i * weight_steps[1] + j * weight_steps[2]];
        }
      }
    }
  }

  __device__ void finish(const State& state, const Line& line) const {
    out.store(line.at[of_out], state.sums[0]);
  }
};

inline void run_convolution(const Call& call, const Convolution& convolution) {
  run_fold(call, convolution, plan_fold(convolution.map.size, convolution.channels, false));
}

}  // namespace ulpfuzz::kernels
