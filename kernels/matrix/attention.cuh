// Plain attention by an online softmax: one pass over the keys, and no matrix of scores.
#pragma once

#include <bit>

#include "kernels/lines/folds.cuh"

namespace ulpfuzz::kernels {

inline constexpr int columns_per_lane = 8;
inline constexpr std::int64_t largest_head = 32 * columns_per_lane;

/// The query head that is member m of key head g's group is g * of_group + m * of_member.
struct HeadSteps {
  std::int64_t of_group;
  std::int64_t of_member;
};

inline HeadSteps adjacent_heads(const Call& call) {
  return {call.input(0).extent(1) / call.input(1).extent(1), 1};
}

/// A team of adjacent lanes shares a query. Each lane's line is every `team`th column of it, and
/// its last sum is that of the weights.
struct Attention : ScaledSums<LineKind::reduction, columns_per_lane + 1> {
  enum Offset { of_out, of_q, of_k, of_v, of_logsumexp, query, offset_count };

  struct Line : Offsets<offset_count> {
    int lane;
    double q[columns_per_lane];  ///< Times the scale.
  };

  Floats q;
  Floats k;
  Floats v;
  Floats out;
  float* logsumexp;
  std::int64_t column_steps[of_logsumexp];
  std::int64_t key_step;
  std::int64_t value_step;
  std::int64_t keys;
  std::int64_t horizon;  ///< How many keys past its own position a query sees.
  int head_size;
  int team;
  double scale;
  OffsetMap<offset_count> rows;

  Attention(const Call& call, const HeadSteps& heads)
      : q(call.input(0)),
        k(call.input(1)),
        v(call.input(2)),
        out(call.output()),
        logsumexp(call.output(1).data<float>()),
        column_steps{call.output().stride(3), call.input(0).stride(3), call.input(1).stride(3),
                     call.input(2).stride(3)},
        key_step(call.input(1).stride(2)),
        value_step(call.input(2).stride(2)),
        keys(call.input(1).extent(2)),
        horizon(call.integer("causal") != 0 ? 0 : keys),
        head_size(static_cast<int>(call.input().extent(3))),
        team(static_cast<int>(std::bit_ceil((head_size - 1U) / columns_per_lane + 1))),
        scale(call.real("scale")) {
    const auto axis = [&](int number, std::int64_t extent, std::int64_t in_queries, int in_keys) {
      return StridedAxis<offset_count>{
          extent,
          {call.output().stride(number) * in_queries, call.input(0).stride(number) * in_queries,
           call.input(1).stride(number) * in_keys, call.input(2).stride(number) * in_keys,
           call.output(1).stride(number) * in_queries, number == 2 ? 1 : 0}};
    };
    const Tensor queries = call.input();
    const std::int64_t groups = call.input(1).extent(1);
    rows = in_memory_order<offset_count>({axis(0, queries.extent(0), 1, 1),
                                          axis(1, groups, heads.of_group, 1),
                                          axis(1, queries.extent(1) / groups, heads.of_member, 0),
                                          axis(2, queries.extent(2), 1, 0)});
  }

  /// 0 past the end of the head.
  [[nodiscard]] __device__ double column_of(const Floats& tensor, Offset which, std::int64_t start,
                                            int column) const {
    return column < head_size ? tensor[start + column * column_steps[which]] : 0;
  }

  [[nodiscard]] __device__ Line line(std::int64_t number) const {
    Line line{offsets_in(rows, number / team), static_cast<int>(number & (team - 1)), {}};
    ULPFUZZ_UNROLLED
    for (int i = 0; i < columns_per_lane; ++i) {
      line.q[i] = scale * column_of(q, of_q, line.at[of_q], line.lane + i * team);
    }
    return line;
  }

  __device__ void absorb(State& state, const Line& line, std::int64_t key) const {
    if (key > line.at[query] + horizon) {
      return;
    }
    State term{};
    ULPFUZZ_UNROLLED
    for (int i = 0; i < columns_per_lane; ++i) {
      const int column = line.lane + i * team;
      term.base += line.q[i] * column_of(k, of_k, line.at[of_k] + key * key_step, column);
      term.sums[i] = column_of(v, of_v, line.at[of_v] + key * value_step, column);
    }
    term.sums[columns_per_lane] = 1;
    const int first_lane = thread_number() % wave_width - line.lane;
    const WaveMask members = whole_wave >> (wave_width - team) << first_lane;
    ULPFUZZ_ROLLED
    for (int distance = team / 2; distance > 0; distance /= 2) {
      term.base += __shfl_xor_sync(members, term.base, distance);
    }
    state = combine(state, term);
  }

  __device__ void finish(const State& state, const Line& line) const {
    const double total = state.sums[columns_per_lane];
    const double share = 1 / total;
    ULPFUZZ_UNROLLED
    for (int i = 0; i < columns_per_lane; ++i) {
      if (const int column = line.lane + i * team; column < head_size) {
        out.store(line.at[of_out] + column * column_steps[of_out], state.sums[i] * share);
      }
    }
    if (line.lane == 0) {
      logsumexp[line.at[of_logsumexp]] = static_cast<float>(state.base + std::log(total));
    }
  }
};

inline void run_attention(const Call& call, const Attention& attention) {
  run_fold(call, attention,
           fold_by_groups(attention.rows.size * attention.team, attention.keys, 1));
}

inline Declaration attention_declaration(const std::string& name) {
  return {.name = "attention/" + name,
          .dtypes = tuned_dtypes,
          .domain = any_layout,
          .budget = wide_budget,
          .accepts = [](const Call& call) { return call.input().extent(3) <= largest_head; },
          .optional_outputs = {"logsumexp"}};
}

}  // namespace ulpfuzz::kernels
