// The exact value and error scale of an op, in one number type.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "oracles/numbers/tile.hpp"
#include "oracles/numbers/value_set.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// In `Expected::excused`: only if the budget has roundings to a narrow format.
inline constexpr int excused_under_steps = -1;
/// In `Expected::excused`: under any budget, since no first-order bound holds there.
inline constexpr int excused_always = -2;
/// In `Expected::excused`: the scale is so large that it says nothing, and `permitted` says more.
inline constexpr int excused_without_scale = -3;

/// What a tile of an output should be. Integer formulas give `exact` modulo 2^64. Their
/// `scale`, if any, is not 0 where `with_ties` would let a 0 pass.
template <class Real>
struct Expected {
  Tile<Real> exact;
  Tile<Real> scale = {};         ///< Floored by the judge. Empty: the result must be exact.
  Tile<Real> terms = {};         ///< Live terms behind each element, or all. Empty: 1.
  Tile<Real> carried = {};       ///< What multiplies a value rounded to a narrow format. Empty: 1.
  Tile<Real> alternative = {};   ///< The answer of other sound forms. Empty: there is none.
  Tile<Real> excused = {};       ///< Not 0 where the textbook method leaves the compute range.
  Tile<Real> narrow_scale = {};  ///< The scale of roundings to a narrow format. Empty: `scale`.
  bool exact_at_zero_scale = false;  ///< A scale of 0 is meant, and gets no floor.

  /// The finite values that a sound kernel may give an excused element, beside those within the
  /// budget. Empty: none.
  Tile<ValueSet<BoundOf<Real>>> permitted = {};

  /// For an index, where several can be right: `exact`, but with each of `got` that is as good.
  /// Valid only while the sink has the tile.
  std::function<Tile<Real>(const Tile<std::uint64_t>& got)> with_ties = {};

  /// For the authority: only `exact` is given, and all else is as the screen had it.
  bool has_the_screens_scale = false;
  /// For the authority: the screen has broken the ties of an output that must be rounded.
  bool is_rounded = false;

  /// `exact` is one draw from the right distribution, and any value that is `permitted` may be
  /// drawn. For integers, `with_ties` says which those are.
  bool is_random = false;
};

/// Takes the tiles that one task makes.
template <class Real>
class Sink {
 public:
  virtual ~Sink() = default;
  /// The next tiles lie within `window`, which has at most `max_box_elements`.
  virtual void open(const Box& window) = 0;
  virtual void take(const Box& tile, const Expected<Real>& expected) = 0;
  /// Whether `take` would find no element wrong. It records nothing.
  virtual bool clears(const Box& /*tile*/, const Expected<Real>& /*expected*/) { return true; }
};

/// Runs one task's `work` on a sink for `thread`. Called from many threads.
template <class Real>
using WithSink = std::function<void(int thread, const std::function<void(Sink<Real>&)>& work)>;

/// What a formula has in any number type.
class AnyFormula {
 public:
  virtual ~AnyFormula() = default;

  /// How many terms it takes to evaluate one element.
  [[nodiscard]] virtual std::int64_t work(const Case& test, std::int64_t index) const = 0;

  /// The same, counting the elements of every step on the way.
  [[nodiscard]] virtual std::int64_t cost(const Case& test, std::int64_t index) const {
    return work(test, index);
  }
};

template <class Real>
class Formula;

/// Another output of the same case.
template <class Real>
struct Companion {
  const Formula<Real>* formula;
  WithSink<Real> with_sink;
};

/// Of one output.
template <class Real>
class Formula : public AnyFormula {
 public:
  /// Gives every element to a sink, once, in bounded memory and on all cores; or a sample of them,
  /// if the problem allows it.
  virtual void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const = 0;

  /// The same for several outputs at once, if they share most of their work. Otherwise false.
  [[nodiscard]] virtual bool evaluate_together(
      const Problem& /*problem*/, const WithSink<Real>& /*with_sink*/,
      std::span<const Companion<Real>> /*companions*/) const {
    return false;
  }

  /// One single-element tile for each of some ascending indices.
  [[nodiscard]] virtual std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, std::span<const std::int64_t> indices) const = 0;

  /// Gives one element to a sink, as `evaluate_all` would. Of tied indices, only the first is
  /// right.
  virtual void evaluate_one(const Problem& problem, std::int64_t index, Sink<Real>& sink) const {
    Expected<Real> expected = std::move(evaluate_some(problem, {&index, 1}).front());
    expected.with_ties = {};
    sink.open({index, 1});
    sink.take({index, 1}, expected);
  }
};

}  // namespace ulpfuzz
