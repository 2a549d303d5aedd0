// The exact value and error scale of an op, in one number type.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "oracles/numbers/tile.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// What a tile of an output should be. Integer formulas give only `exact`, modulo 2^64.
template <class Real>
struct Expected {
  Tile<Real> exact;
  Tile<Real> scale = {};        ///< Floored by the judge. Empty: the result must be exact.
  Tile<Real> terms = {};        ///< Live terms behind each element. Empty: 1.
  Tile<Real> carried = {};      ///< What multiplies a value rounded to a narrow format. Empty: 1.
  Tile<Real> alternative = {};  ///< The answer of other sound forms. Empty: there is none.
  Tile<Real> excused = {};      ///< Not 0 where the textbook method leaves the compute range.
  bool exact_at_zero_scale = false;  ///< A scale of 0 is meant, and gets no floor.
};

/// Takes the tiles that one task makes.
template <class Real>
class Sink {
 public:
  virtual ~Sink() = default;
  /// The next tiles lie within `window`, which has at most `max_box_elements`.
  virtual void open(int output, const Box& window) = 0;
  virtual void take(const Box& tile, const Expected<Real>& expected) = 0;
};

/// Runs one task's `work` on a sink for `thread`. Called from many threads.
template <class Real>
using WithSink = std::function<void(int thread, const std::function<void(Sink<Real>&)>& work)>;

template <class Real>
class Formula {
 public:
  virtual ~Formula() = default;

  /// Gives every output element to a sink, once, in bounded memory and on all cores.
  virtual void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const = 0;

  /// One single-element tile for each of some ascending indices of an output.
  [[nodiscard]] virtual std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, int output, std::span<const std::int64_t> indices) const = 0;

  /// How many terms it takes to evaluate one element.
  [[nodiscard]] virtual std::int64_t work(const Case& test, int output,
                                          std::int64_t index) const = 0;
};

}  // namespace ulpfuzz
