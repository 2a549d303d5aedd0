// Ops along an axis: reductions, scans and normalisations.
#pragma once

#include <memory>

#include "oracles/evaluate/line_plan.hpp"
#include "oracles/evaluate/reader.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

/// A tile's shape, and where it lies.
struct TilePlace : TileShape {
  Range all_lines;
  Range all_steps;
  Piece piece;  ///< Of the first input, unless the op works out its own terms.

  /// Each element's position along its line.
  [[nodiscard]] Indices positions() const;

  /// The same, as a piece of an input that has one element for each step. For rows alone.
  [[nodiscard]] Piece of_each_row() const { return {{all_steps.first, steps, outers, 0}}; }
};

/// What an op knows of the part of some lines that it has seen. States merge, which is how a
/// long line is split among cores.
template <class Real>
class LineState {
 public:
  virtual ~LineState() = default;

  virtual void absorb(const Tile<Real>& x, const TilePlace& shape) = 0;

  /// Absorbs what a state of the same class has, from further along the same lines.
  virtual void merge(const LineState& later) = 0;

  /// One result a line.
  virtual Expected<Real> finish() { throw std::logic_error("this op is no reduction"); }

  /// One result an element. `whole` says that this tile is all that was absorbed.
  virtual Expected<Real> emit(const Tile<Real>& /*x*/, const TilePlace& /*shape*/, bool /*whole*/) {
    throw std::logic_error("this op is a reduction");
  }
};

/// The state of a reduction that needs no more than what the op's first output has absorbed.
template <class Real>
class Statistic {
 public:
  virtual ~Statistic() = default;

  /// Takes what a state of that output knows of its whole lines, as its own lines from `first` on.
  virtual void adopt(const LineState<Real>& part, std::int64_t first) = 0;
};

/// Makes the empty state of a range of lines.
template <class Real>
using MakeLineState = std::unique_ptr<LineState<Real>> (*)(const Reader<Real>&, const Range&);

using FindLines = LineGeometry (*)(const Case&);

template <class Real>
FormulaOf<Real> line_formula(LineKind kind, MakeLineState<Real> make_state, FindLines find_lines);

template <class State, class Real>
FormulaOf<Real> line_formula_of(LineKind kind, FindLines find_lines = lines_along_axes) {
  const auto make = [](const Reader<Real>& reader,
                       const Range& lines) -> std::unique_ptr<LineState<Real>> {
    return std::make_unique<State>(reader, lines);
  };
  return line_formula<Real>(kind, make, find_lines);
}

template <template <class> class State>
Oracle line_oracle(LineKind kind, FindLines find_lines = lines_along_axes,
                   FormulaOf<std::int64_t> integers = nullptr) {
  return make_oracle(
      [&]<class Real>(Real) { return line_formula_of<State<Real>, Real>(kind, find_lines); },
      std::move(integers));
}

template <template <class> class State>
Op line_op(Signature signature, LineKind kind, FormulaOf<std::int64_t> integers = nullptr) {
  return {std::move(signature), line_oracle<State>(kind, lines_along_axes, std::move(integers))};
}

/// The signature of an op from `x` to `out`.
Signature line_signature(std::string name, std::string formula, LineKind kind,
                         Combination combination);

}  // namespace ulpfuzz
