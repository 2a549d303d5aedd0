// Adjacent elements as the registers that a vector load fills.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels {

/// nvcc takes a `Pack` of halves apart as soon as it crosses a branch, and so waits for its load on
/// the spot. Whole words stay as they are until an element is asked for.
template <class T, int width = pack_width<T>>
class alignas(std::min<int>(sizeof(T) * width, 16)) Words {
 public:
  static __device__ Words load(const T* start) { return *reinterpret_cast<const Words*>(start); }

  /// Element k is `element(k)`.
  template <class Element>
  static __device__ Words of(const Element& element) {
    Words words{};
    ULPFUZZ_UNROLLED
    for (int k = 0; k < width; ++k) {
      const T value = element(k);
      Word bits = 0;
      std::memcpy(&bits, static_cast<const void*>(&value), sizeof value);
      words.words_[k / per_word] |= bits << shift_of(k);
    }
    return words;
  }

  __device__ T operator[](int k) const {
    const Word bits = words_[k / per_word] >> shift_of(k);
    T value;
    std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
  }

 private:
  using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

  static __device__ int shift_of(int k) { return k % per_word * 8 * static_cast<int>(sizeof(T)); }

  Word words_[width / per_word];
};

}  // namespace ulpfuzz::kernels
