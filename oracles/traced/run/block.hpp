// The values of a step over a region, each with a bound on a sound kernel's error.
#pragma once

#include <algorithm>
#include <memory>

#include <ulpfuzz/float_format.hpp>

#include "oracles/numbers/real.hpp"
#include "oracles/numbers/tile.hpp"
#include "oracles/numbers/value_set.hpp"
#include "oracles/traced/run/region.hpp"

namespace ulpfuzz::traced {

template <class Real>
struct Block {
  Tile<Real> value;
  /// A sound kernel's value is within `units(terms) * u * error` of it. Not finite where no
  /// such bound holds, which excuses all that is made from it.
  Tile<BoundOf<Real>> error = {};
  Tile<BoundOf<Real>> terms = {1, 1};  ///< One for all, or one for each.
  /// No magnitude is larger. Most blocks are far from overflow, and need no look at special values.
  double reach = infinity;
  /// What a sound kernel may hold where the error is not finite or the value may overflow; see
  /// intervals.hpp. Other elements have an empty set, and most blocks an empty tile.
  Tile<ValueSet<BoundOf<Real>>> possible = {};

  [[nodiscard]] bool has_set_at(int i) const { return !possible.empty() && !possible[i].empty(); }
};

template <class Real>
using SharedBlock = std::shared_ptr<const Block<Real>>;

/// Infinite if any is NaN. Magnitudes are ordered as their bits are.
template <class Real>
double reach_of(const Tile<Real>& values) {
  std::uint64_t most = 0;
  const auto find = [](const Tile<double>& tile) ULPFUZZ_VECTOR_CLONES {
    std::uint64_t bits = 0;
    for (const double value : tile.span()) {
      bits = std::max(bits, bits_of(value) & ~f64_sign);
    }
    return bits;
  };
  if constexpr (std::is_same_v<Real, double>) {
    most = find(values);
  } else {
    for (const Real& value : values.span()) {
      most = std::max(most, bits_of(static_cast<double>(value)) & ~f64_sign);
    }
  }
  return from_bits(std::min(most, f64_infinity));
}

/// Calls `visit(place in the region, place in the array, stride there, count)` for each run.
template <class Visit>
void for_each_run(const IndexMap& map, std::int64_t offset, Visit visit) {
  const int last = map.rank - 1;
  const auto length = static_cast<int>(map.extents[last]);
  Coordinates at = {};
  for (std::int64_t place = 0;; place += length) {
    visit(place, offset, map.strides[last], length);
    int axis = last - 1;
    for (; axis >= 0 && ++at[axis] == map.extents[axis]; --axis) {
      offset -= (map.extents[axis] - 1) * map.strides[axis];
      at[axis] = 0;
    }
    if (axis < 0) {
      return;
    }
    offset += map.strides[axis];
  }
}

template <class T>
Tile<T> gathered(const Tile<T>& source, const IndexMap& map, const Placement& placement) {
  Tile<T> result(volume(placement.count));
  for_each_run(map, placement.offset, [&](auto to, auto from, std::int64_t stride, int count) {
    T* const out = result.data() + to;
    const T* const in = source.data() + from;
    if (stride == 1) {
      std::copy_n(in, count, out);
    } else if (stride == 0 && count >= 16) {
      each<T>(count, [out, value = *in](int i) { out[i] = value; });
    } else {
      for (int i = 0; i < count; ++i) {
        out[i] = in[i * stride];
      }
    }
  });
  return result;
}

/// The elements of a block that a placement names.
template <class Real>
SharedBlock<Real> gathered(const SharedBlock<Real>& source, const Placement& placement) {
  const IndexMap map = placement.map();
  if (map.is_identity() && volume(placement.count) == source->value.size()) {
    return source;
  }
  return std::make_shared<Block<Real>>(Block<Real>{
      gathered(source->value, map, placement), gathered(source->error, map, placement),
      source->terms.size() == 1 ? copy_of(source->terms) : gathered(source->terms, map, placement),
      source->reach,
      source->possible.empty() ? Tile<ValueSet<BoundOf<Real>>>()
                               : gathered(source->possible, map, placement)});
}

}  // namespace ulpfuzz::traced
