// A formula's view of a case: its inputs as tiles, and the precision it is computed in.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include <ulpfuzz/float_format.hpp>

#include "core/shape/index_map.hpp"
#include "oracles/numbers/tile.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// What a sound kernel computes in: f32, or f64 for f64 outputs.
inline FloatFormat compute_format(Dtype output) {
  return format_of(output == Dtype::f64 ? Dtype::f64 : Dtype::f32);
}

/// A partial result just short of the largest number may be rounded across it.
inline double overflow_limit(const FloatFormat& compute) { return compute.largest * (1 - 0x1p-10); }

/// The budget lets a result lie half a step from its exact value, so at a tie both neighbours would
/// pass. An op that must round an exact value gives this instead. For formats of up to 32 bits.
inline double even_at_a_tie(const FloatFormat& format, double value) {
  const double nearest = narrow::round_to(format, value);
  const double mirrored = 2 * value - nearest;
  return narrow::round_to(format, mirrored) == mirrored && std::abs(value) <= format.largest
             ? nearest
             : value;
}

using Indices = Tile<std::int64_t>;

inline Indices indices_of(const Box& box, const IndexMap& map = {}) {
  Indices indices(box.count());
  map_indices(map, box, indices.data());
  return indices;
}

inline Indices indices_of(const Range& range, const IndexMap& map = {}) {
  return indices_of(Box{range.first, range.count}, map);
}

/// The elements of an input at the indices of a box, or at those that `map` takes them to.
struct Piece {
  Box box;
  const IndexMap* map = nullptr;
};

/// Tasks this large keep all cores busy on middling cases, and the overhead low on large ones.
std::int64_t task_elements(std::int64_t elements);

template <class Real>
class Reader {
 public:
  explicit Reader(const Problem& problem);

  [[nodiscard]] const Case& test() const { return problem_.test; }
  [[nodiscard]] const Budget& budget() const { return problem_.budget; }
  [[nodiscard]] const FloatFormat& compute() const { return compute_; }

  /// In an integer tier, floats come as keys that are ordered as they are, with NaN on top.
  [[nodiscard]] Tile<Real> values(int input, const Indices& indices) const;
  [[nodiscard]] Tile<Real> values(int input, const Piece& piece) const;
  [[nodiscard]] Tile<double> stored(int input, const Indices& indices) const;
  [[nodiscard]] Indices integers(int input, const Indices& indices) const;

  /// The elements of an input that broadcast to a range of the first output.
  [[nodiscard]] Tile<Real> broadcast(int input, const Range& range) const {
    return values(input, Piece{{range.first, range.count}, &broadcasts_[input]});
  }

  /// The index, in the first input, of the labelled element of each of some rows.
  [[nodiscard]] Indices labelled(int labels, const Indices& rows) const;

  /// Works out the small inputs once, for a formula that reads them again and again.
  void remember_inputs(std::int64_t most_elements = 1 << 20);

 private:
  bool read_at_once(int input, const Box& box, double* values) const;

  const Problem& problem_;
  FloatFormat compute_;
  std::vector<IndexMap> broadcasts_;
  std::vector<std::vector<double>> remembered_;
};

}  // namespace ulpfuzz
