// The part of an output that a thread has fetched.
#pragma once

#include <cstdint>

#include "oracles/numbers/tile.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

class Window {
 public:
  Window() = default;
  Window(const Box& box, const void* packed, Dtype dtype)
      : box_(box), packed_(packed), dtype_(dtype) {}

  /// The bits of a tile within the window. Where both have several runs, their pitch is the same.
  [[nodiscard]] Tile<std::uint64_t> bits(const Box& tile) const {
    const std::int64_t lead = tile.first - box_.first;
    const bool one_run = box_.runs == 1;
    const std::int64_t first = one_run ? lead : lead / box_.pitch * box_.length + lead % box_.pitch;
    const std::int64_t pitch = one_run ? tile.pitch : box_.length;
    Tile<std::uint64_t> result(tile.count());
    with_word_of(dtype_, [&]<class Word>(Word) {
      for (std::int64_t run = 0; run < tile.runs; ++run) {
        vector_loop(static_cast<int>(tile.length),
                    [in = static_cast<const Word*>(packed_) + first + run * pitch,
                     out = &result[run * tile.length]](int i) { out[i] = in[i]; });
      }
    });
    return result;
  }

 private:
  Box box_;
  const void* packed_ = nullptr;
  Dtype dtype_ = Dtype::f32;
};

}  // namespace ulpfuzz
