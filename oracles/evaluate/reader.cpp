#include "oracles/evaluate/reader.hpp"

#include <algorithm>

#include "oracles/numbers/real.hpp"

namespace ulpfuzz {

std::int64_t task_elements(std::int64_t elements) {
  constexpr std::int64_t smallest = 1 << 15;
  constexpr std::int64_t tasks_wanted = 64;
  return std::clamp(elements / tasks_wanted, smallest, max_box_elements);
}

template <class Real>
Reader<Real>::Reader(const Problem& problem)
    : problem_(problem), compute_(compute_format(problem.test.outputs.front().dtype)) {
  const Shape& common = problem.test.outputs.front().shape;
  for (const Operand& input : problem.test.inputs) {
    const bool broadcasts = problem.test.axes.empty();
    broadcasts_.push_back(broadcasts ? broadcast_map(common, input.shape) : IndexMap{});
  }
}

template <class Real>
Tile<Real> Reader<Real>::values(int input, const Indices& indices) const {
  if constexpr (std::is_integral_v<Real>) {
    return integers(input, indices);
  } else {
    Tile<double> stored(indices.size());
    problem_.inputs.read(input, indices.span(), stored.data());
    if (problem_.flush_inputs) {
      const double tiny = format_of(test().inputs[input].dtype).smallest_normal();
      stored = elementwise([tiny](double x) { return magnitude(x) < tiny ? 0 * x : x; }, stored);
    }
    if constexpr (std::is_same_v<Real, double>) {
      return stored;
    } else {
      Tile<Real> widened(stored.size());
      std::copy_n(stored.data(), stored.size(), widened.data());
      return widened;
    }
  }
}

template <class Real>
Indices Reader<Real>::integers(int input, const Indices& indices) const {
  Indices values(indices.size());
  problem_.inputs.read(input, indices.span(), values.data());
  return values;
}

template <class Real>
Indices Reader<Real>::labelled(int labels, const Indices& rows) const {
  const std::int64_t classes = test().inputs.front().shape.back();
  return elementwise(
      [classes](std::int64_t row, std::int64_t label) { return row * classes + label; }, rows,
      integers(labels, rows));
}

template class Reader<double>;
template class Reader<Extended>;
template class Reader<Multi>;
template class Reader<std::int64_t>;

}  // namespace ulpfuzz
