// Lines whose result is exact in any order: maxima, and sums of integers.
#pragma once

#include "oracles/evaluate/lines.hpp"

namespace ulpfuzz {

/// `Monoid` has a static `identity()` and is called to combine two values.
template <class T, class Monoid>
class ExactLines : public LineState<T> {
 public:
  ExactLines(const Reader<T>& /*reader*/, const Range& lines)
      : state_(lines.count, Monoid::identity()) {}

  void absorb(const Tile<T>& x, const TilePlace& shape) override {
    fold_into(state_, x, shape, Monoid());
  }

  void merge(const LineState<T>& later) override {
    state_ = elementwise(Monoid(), state_, static_cast<const ExactLines&>(later).state_);
  }

  Expected<T> finish() override { return {copy_of(state_)}; }

  Expected<T> emit(const Tile<T>& x, const TilePlace& shape, bool /*whole*/) override {
    return {scan(state_, x, shape, Monoid())};
  }

 private:
  Tile<T> state_;
};

struct WrappingSum {
  static std::int64_t identity() { return 0; }
  std::int64_t operator()(std::uint64_t a, std::uint64_t b) const {
    return static_cast<std::int64_t>(a + b);
  }
};

template <class T>
struct Largest {
  static T identity() {
    if constexpr (std::is_integral_v<T>) {
      return std::numeric_limits<T>::min();
    } else {
      return -infinity;
    }
  }
  T operator()(const T& a, const T& b) const { return maximum(a, b); }
};

}  // namespace ulpfuzz
