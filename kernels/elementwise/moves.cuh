// Copying elements, a thread for each, as words of their width.
#pragma once

#include "kernels/primitives/axes.cuh"
#include "kernels/primitives/labels.cuh"

namespace ulpfuzz::kernels {

/// With `indices`, each element comes from `step` times its index further on in x.
struct Move {
  OffsetMap<3> map;  ///< To out, x and indices.
  Labels indices = {};
  std::int64_t step = 0;
};

template <class Word, class Index>
__global__ void move_words(const Word* __restrict__ x, Word* __restrict__ out,
                           const __grid_constant__ Move move) {
  for (Index i = thread_number(); i < move.map.size; i = advanced<Index>(i, thread_count())) {
    std::int64_t at[3];
    move.map.offsets(i, at);
    const std::int64_t index = move.indices.data == nullptr ? 0 : move.indices[at[2]];
    out[at[0]] = x[static_cast<Index>(at[1] + index * move.step)];
  }
}

template <class Word>
void run_move(const Call& call, const Move& move, bool narrow) {
  if (move.map.size == 0) {
    return;
  }
  with_index(narrow, [&]<class Index>(Index) {
    launch(call, grid_for(move.map.size), move_words<Word, Index>, call.input().data<const Word>(),
           call.output().data<Word>(), move);
  });
}

inline Move gathering(const Call& call) {
  const Tensor x = call.input();
  const Tensor out = call.output();
  std::vector<StridedAxis<3>> axes;
  for (int axis = 0; axis < out.rank(); ++axis) {
    const bool indexed = axis == call.axis();
    axes.push_back(
        {out.extent(axis),
         {out.stride(axis), indexed ? 0 : x.stride(axis), indexed ? call.input(1).stride(0) : 0}});
  }
  return {in_memory_order(axes), labels_of(call), x.stride(call.axis())};
}

}  // namespace ulpfuzz::kernels
