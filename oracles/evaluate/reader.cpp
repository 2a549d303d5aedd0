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
    const bool broadcasts = problem.test.axes.empty() && input.shape.size() <= common.size();
    broadcasts_.push_back(broadcasts ? broadcast_map(common, input.shape) : IndexMap{});
  }
}

template <class Real>
void Reader<Real>::remember_inputs(std::int64_t most_elements) {
  constexpr std::int64_t piece = 1 << 14;
  std::vector<std::vector<double>> tables(test().inputs.size());
  for (int input = 0; input < std::ssize(tables); ++input) {
    const std::int64_t count = element_count(test().inputs[input].shape);
    tables[input].resize(count <= most_elements ? count : 0);
    problem_.executor.for_each(divide_up(std::ssize(tables[input]), piece), [&](auto task, int) {
      const Range range{task * piece, std::min(piece, count - task * piece)};
      std::ranges::copy(stored(input, indices_of(range)).span(), &tables[input][range.first]);
    });
  }
  remembered_ = std::move(tables);
}

template <class Real>
Tile<double> Reader<Real>::stored(int input, const Indices& indices) const {
  Tile<double> values(indices.size());
  if (!remembered_.empty() && !remembered_[input].empty()) {
    vector_loop(indices.size(), [out = values.data(), table = remembered_[input].data(),
                                 index = indices.data()](int i) { out[i] = table[index[i]]; });
    return values;
  }
  problem_.inputs.read(input, indices.span(), values.data());
  if (problem_.flush_inputs) {
    const double tiny = format_of(test().inputs[input].dtype).smallest_normal();
    values = elementwise([tiny](double x) { return magnitude(x) < tiny ? 0 * x : x; }, values);
  }
  return values;
}

template <class Real>
Tile<Real> Reader<Real>::values(int input, const Indices& indices) const {
  if (is_integer(test().inputs[input].dtype)) {
    return converted<Real>(integers(input, indices));
  }
  if constexpr (std::is_integral_v<Real>) {
    const auto key = [](std::int64_t, double x) {
      const auto size = static_cast<std::int64_t>(bits_of(magnitude(x)));
      return x != x ? std::numeric_limits<std::int64_t>::max() : (x < 0 ? -size : size);
    };
    return elementwise(key, indices, stored(input, indices));
  } else {
    return converted<Real>(stored(input, indices));
  }
}

template <class Real>
bool Reader<Real>::read_at_once(int input, const Box& box, double* values) const {
  if (remembered_.empty() || remembered_[input].empty()) {
    return !problem_.flush_inputs && problem_.inputs.read_at_once(input, box, values);
  }
  for (std::int64_t run = 0; run < box.runs; ++run) {
    std::copy_n(&remembered_[input][box.first + run * box.pitch], box.length,
                values + run * box.length);
  }
  return true;
}

template <class Real>
Tile<Real> Reader<Real>::values(int input, const Piece& piece) const {
  const bool is_mapped = piece.map != nullptr && !piece.map->is_identity();
  if (!std::is_integral_v<Real> && !is_mapped && !is_integer(test().inputs[input].dtype)) {
    if (Tile<double> tile(piece.box.count()); read_at_once(input, piece.box, tile.data())) {
      return converted<Real>(std::move(tile));
    }
  }
  return values(input, is_mapped ? indices_of(piece.box, *piece.map) : indices_of(piece.box));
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
