#include "oracles/ops/taps.hpp"

namespace ulpfuzz {
namespace {

/// Each step's value at every element of that step.
Indices across_lines(const Indices& of_steps, const TileShape& shape) {
  Indices result(shape.count());
  for (int outer = 0; outer < shape.outers; ++outer) {
    std::int64_t* const out = &result[std::int64_t{outer} * shape.steps * shape.columns];
    if (shape.columns == 1) {
      std::copy_n(of_steps.data(), shape.steps, out);
      continue;
    }
    for (int step = 0; step < shape.steps; ++step) {
      std::fill_n(out + std::int64_t{step} * shape.columns, shape.columns, of_steps[step]);
    }
  }
  return result;
}

/// A quantity that is the sum of a part for the line and a part for the step.
Indices joined(const TilePlace& place, const IndexMap& of_line, const IndexMap& of_step) {
  return elementwise(std::plus<>(), spread(indices_of(place.all_lines, of_line), place),
                     across_lines(indices_of(place.all_steps, of_step), place));
}

/// Short lines lie side by side, where vectors span several; long ones follow each other.
LineGeometry lines_of(const Case& test, std::int64_t terms, bool may_sample) {
  const std::int64_t count = element_count(test.outputs.front().shape);
  const bool is_long = terms >= 64;
  return {is_long ? count : 1, terms, is_long ? 1 : count, {}, true, may_sample};
}

/// The index in a plane of x that each tap reads, added to `planes`, the plane's first index.
Indices within_planes(const Case& test, const TilePlace& place, const Indices& planes,
                      std::int64_t channels) {
  const auto [down, across] = window_of(test);
  const Shape& out = test.outputs.front().shape;
  const Shape lines = {out[0] * out[1], out[2], out[3]};
  const Shape steps = {channels, down.kernel, across.kernel};
  const auto index = [down, across](std::int64_t plane, std::int64_t y, std::int64_t x) {
    y -= down.padding;
    x -= across.padding;
    const bool inside = y >= 0 && y < down.extent && x >= 0 && x < across.extent;
    return inside ? plane + y * across.extent + x : -1;
  };
  return elementwise(
      index, planes,
      joined(place, index_map(lines, {0, down.stride, 0}), index_map(steps, {0, down.dilation, 0})),
      joined(place, index_map(lines, {0, 0, across.stride}),
             index_map(steps, {0, 0, across.dilation})));
}

/// The most windows that cover one element.
std::int64_t overlap(const WindowAxis& axis) {
  return std::min(divide_up(axis.kernel, axis.stride), axis.places());
}

/// For each term, the place of its window along one axis, or -1. They count back from the last
/// window that starts at or before the element.
Indices covering(const WindowAxis& axis, const TilePlace& place, const IndexMap& of_line,
                 const IndexMap& of_step) {
  const Indices at = indices_of(place.all_lines, of_line);
  const Indices last = elementwise(
      [axis, places = axis.places()](std::int64_t i) {
        return std::min((i + axis.padding) / axis.stride, places - 1);
      },
      at);
  const auto window = [axis](std::int64_t i, std::int64_t latest, std::int64_t back) {
    const std::int64_t number = latest - back;
    return number >= 0 && i + axis.padding - number * axis.stride < axis.kernel ? number : -1;
  };
  return elementwise(window, spread(at, place), spread(last, place),
                     across_lines(indices_of(place.all_steps, of_step), place));
}

Indices counts_at(const Case& test, const Indices& rows, const Indices& columns) {
  const auto [down, across] = window_of(test);
  const bool whole = attribute_of(test, "count_padding").integers.front() != 0;
  const auto count = [whole](const WindowAxis& axis, std::int64_t number) {
    const std::int64_t first = std::max<std::int64_t>(number, 0) * axis.stride - axis.padding;
    return whole ? axis.kernel
                 : std::min(first + axis.kernel, axis.extent) - std::max<std::int64_t>(first, 0);
  };
  return elementwise(
      [=](std::int64_t y, std::int64_t x) { return count(down, y) * count(across, x); }, rows,
      columns);
}

}  // namespace

Taps matmul_taps(const Case& test, const TilePlace& place) {
  const Shape& shape = test.outputs.front().shape;
  const auto taps = [&](int input) {
    const Shape& own = test.inputs[input].shape;
    Shape strides = contiguous_strides(own);
    // The axis that is summed over is the last of a, and the last but one of b.
    const std::int64_t step = std::exchange(strides.end()[-1 - input], 0);
    for (int axis = 0; axis < rank_of(own); ++axis) {
      strides[axis] = own[axis] == 1 ? 0 : strides[axis];
    }
    strides.insert(strides.begin(), shape.size() - own.size(), 0);
    return joined(place, index_map(shape, strides), index_map({max_size}, {step}));
  };
  return {taps(0), taps(1)};
}

LineGeometry matmul_lines(const Case& test) {
  return lines_of(test, test.inputs.front().shape.back(), true);
}

Taps convolution_taps(const Case& test, const TilePlace& place) {
  const Shape& x = test.inputs[0].shape;
  const Shape& weight = test.inputs[1].shape;
  const Shape& out = test.outputs.front().shape;
  const std::int64_t groups = x[1] / weight[1];
  const std::int64_t plane = x[2] * x[3];
  const std::int64_t kernel = weight[2] * weight[3];
  const Shape lines = {x[0], groups, weight[0] / groups, out[2] * out[3]};
  const Indices planes = joined(place, index_map(lines, {x[1] * plane, weight[1] * plane, 0, 0}),
                                index_map({weight[1], kernel}, {plane, 0}));
  const std::int64_t filter = weight[1] * kernel;
  return {within_planes(test, place, planes, weight[1]),
          joined(place, index_map(lines, {0, lines[2] * filter, filter, 0}), {})};
}

LineGeometry convolution_lines(const Case& test) {
  const Shape& weight = test.inputs[1].shape;
  return lines_of(test, element_count(weight) / weight[0], true);
}

Taps pool_taps(const Case& test, const TilePlace& place) {
  const Shape& x = test.inputs.front().shape;
  const Shape& out = test.outputs.front().shape;
  const IndexMap planes = index_map({x[0] * x[1], out[2] * out[3]}, {x[2] * x[3], 0});
  return {within_planes(test, place, spread(indices_of(place.all_lines, planes), place), 1)};
}

LineGeometry pool_lines(const Case& test) {
  const auto [down, across] = window_of(test);
  return lines_of(test, checked_product(down.kernel, across.kernel), false);
}

Taps pool_gradient_taps(const Case& test, const TilePlace& place) {
  const auto [down, across] = window_of(test);
  const Shape& x = test.inputs.front().shape;
  const Shape lines = {x[0] * x[1], x[2], x[3]};
  const Shape steps = {overlap(down), overlap(across)};
  const Indices rows = covering(down, place, index_map(lines, {0, 1, 0}), index_map(steps, {1, 0}));
  const Indices columns =
      covering(across, place, index_map(lines, {0, 0, 1}), index_map(steps, {0, 1}));
  const std::int64_t width = across.places();
  const Indices planes =
      spread(indices_of(place.all_lines, index_map(lines, {down.places() * width, 0, 0})), place);
  const auto index = [width](std::int64_t plane, std::int64_t row, std::int64_t column) {
    return row < 0 || column < 0 ? -1 : plane + row * width + column;
  };
  return {elementwise(index, planes, rows, columns), counts_at(test, rows, columns)};
}

LineGeometry pool_gradient_lines(const Case& test) {
  const auto [down, across] = window_of(test);
  return lines_of(test, overlap(down) * overlap(across), false);
}

Indices window_counts(const Case& test, const Range& outputs) {
  const Shape& out = test.outputs.front().shape;
  const Shape lines = {out[0] * out[1], out[2], out[3]};
  return counts_at(test, indices_of(outputs, index_map(lines, {0, 1, 0})),
                   indices_of(outputs, index_map(lines, {0, 0, 1})));
}

FindSources tap_sources(FindTaps taps, FindLines lines, int first, int second) {
  return [=](const Problem& problem, std::int64_t index) {
    const auto steps = static_cast<int>(std::min<std::int64_t>(lines(problem.test).length, 9));
    const Taps found = taps(problem.test, {{1, steps, 1}, {index, 1}, {0, steps}, {}});
    std::vector<Source> sources;
    for (int i = 0; i < steps; ++i) {
      if (found.first[i] >= 0) {
        sources.push_back({first, found.first[i]});
      }
      if (found.first[i] >= 0 && second >= 0) {
        sources.push_back({second, found.second[i]});
      }
    }
    return sources;
  };
}

}  // namespace ulpfuzz
