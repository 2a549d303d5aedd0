// The gradient of cross entropy, for dense operands.
#pragma once

#include "kernels/primitives/indexing.cuh"
#include "kernels/primitives/labels.cuh"

namespace ulpfuzz::kernels {

/// A thread takes a pack, which may span rows. It divides once, and counts columns from there.
template <class T, class Index>
__global__ void loss_gradient(const T* probabilities, Labels labels, const T* dy, T* out,
                              std::int64_t count, Index classes) {
  using C = Compute<T>;
  constexpr int width = pack_width<T>;
  const bool aligned = holds_packs(probabilities) && holds_packs(out);
  const Index step = thread_count() * width;
  for (Index i = thread_number() * width; i < count; i = advanced(i, step)) {
    Index row = i / classes;
    Index column = i - row * classes;
    const auto next = [&](T p) {
      const C onehot = labels[row] == column ? 1 : 0;
      const C gradient = static_cast<C>(dy[row]) * (static_cast<C>(p) - onehot);
      if (++column == classes) {
        column = 0;
        ++row;
      }
      return static_cast<T>(gradient);
    };
    if (aligned && count - i >= width) {
      Pack<T> pack = load_pack(probabilities + i);
      ULPFUZZ_UNROLLED
      for (T& element : pack.at) {
        element = next(element);
      }
      store_pack(out + i, pack);
    } else {
      ULPFUZZ_ROLLED
      for (int k = 0; k < width && k < count - i; ++k) {
        out[i + k] = next(probabilities[i + k]);
      }
    }
  }
}

/// Uses 32-bit indices up to `narrow_reach` elements.
template <class T>
void run_loss_gradient(const Call& call, std::int64_t narrow_reach) {
  const std::int64_t count = call.output().size();
  if (count == 0) {
    return;
  }
  with_index(count <= narrow_reach, [&]<class Index>(Index) {
    launch(call, grid_for((count + pack_width<T> - 1) / pack_width<T>), loss_gradient<T, Index>,
           call.input(0).data<const T>(), labels_of(call), call.input(2).data<const T>(),
           call.output().data<T>(), count, static_cast<Index>(call.output().extent(-1)));
  });
}

/// A subtraction and a product.
inline constexpr Budget loss_gradient_budget = {
    .slack = 2, .growth = Growth::none, .deterministic = true};

}  // namespace ulpfuzz::kernels
