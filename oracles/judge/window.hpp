// The part of an output that a thread has fetched.
#pragma once

#include <cstdint>

#include "oracles/numbers/tile.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// Its tiles lie within it. Where both have several runs, their pitch is the same.
class Window {
 public:
  Window() = default;
  Window(const Box& box, const void* packed, Dtype dtype)
      : box_(box), packed_(packed), dtype_(dtype) {}

  [[nodiscard]] Tile<std::uint64_t> bits(const Box& tile) const;

  /// Of a floating-point dtype.
  [[nodiscard]] Tile<double> values(const Box& tile) const;

 private:
  /// Calls `visit(words, place in the tile, count)` for each stretch that is packed together.
  template <class Word, class Visit>
  void for_each_run(const Box& tile, Visit visit) const;

  Box box_;
  const void* packed_ = nullptr;
  Dtype dtype_ = Dtype::f32;
};

}  // namespace ulpfuzz
