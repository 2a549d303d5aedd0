// Folds and scans along the lines of a tile.
#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "oracles/numbers/tile.hpp"
#include "oracles/numbers/vector_math.hpp"

namespace ulpfuzz {

/// A tile of `outers` x `steps` x `columns` elements, row-major. Its lines run along the steps,
/// and are numbered row-major over the other two.
struct TileShape {
  int outers = 1;
  int steps = 1;
  int columns = 1;

  [[nodiscard]] int lines() const { return outers * columns; }
  [[nodiscard]] int count() const { return lines() * steps; }
};

/// Calls `body(line, element)` for each element, in order along every line. The copies are as in
/// `vector_loop`.
template <class Body>
ULPFUZZ_VECTOR_CLONES void walk(const TileShape& given_shape, const Body& given) {
  // Lines of one element are as good as columns, which go in vectors.
  const TileShape shape =
      given_shape.steps == 1 ? TileShape{.columns = given_shape.lines()} : given_shape;
  const Body body = given;  // NOLINT(performance-unnecessary-copy-initialization)
  for (int outer = 0; outer < shape.outers; ++outer) {
    for (int step = 0; step < shape.steps; ++step) {
      const int line = outer * shape.columns;
      const int element = (outer * shape.steps + step) * shape.columns;
      if (shape.columns == 1) {
        body(line, element);
        continue;
      }
#pragma omp simd
      for (int column = 0; column < shape.columns; ++column) {
        body(line + column, element + column);
      }
    }
  }
}

namespace detail {

inline constexpr int fold_lanes = 16;

/// Folds rows of at least `fold_lanes` steps, in that many independent chains.
template <class T, class Term, class Combine>
ULPFUZZ_VECTOR_CLONES void fold_rows(const Term& given, const TileShape& given_shape, T* out,
                                     Combine combine) {
  const TileShape shape = given_shape;
  const Term term = given;
  for (int row = 0, i = 0; row < shape.outers; ++row) {
    const int end = i + shape.steps;
    std::array<T, fold_lanes> lanes;
#pragma omp simd
    for (int lane = 0; lane < fold_lanes; ++lane) {
      lanes[lane] = term(i + lane);
    }
    for (i += fold_lanes; i + fold_lanes <= end; i += fold_lanes) {
#pragma omp simd
      for (int lane = 0; lane < fold_lanes; ++lane) {
        lanes[lane] = combine(lanes[lane], term(i + lane));
      }
    }
#pragma GCC unroll 4
    for (int half = fold_lanes / 2; half > 0; half /= 2) {
#pragma omp simd
      for (int lane = 0; lane < half; ++lane) {
        lanes[lane] = combine(lanes[lane], lanes[lane + half]);
      }
    }
    T folded = combine(out[row], lanes[0]);
    for (; i < end; ++i) {
      folded = combine(folded, term(i));
    }
    out[row] = folded;
  }
}

}  // namespace detail

/// Combines `term(i)` for each element of a line, in any order, into its entry of `state`.
template <class T, class Term, class Combine>
void fold_terms(Tile<T>& state, const Term& term, const TileShape& shape, Combine combine) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (shape.columns == 1 && shape.steps >= 2 * detail::fold_lanes) {
      detail::fold_rows(term, shape, state.data(), combine);
      return;
    }
  }
  walk(shape, [out = state.data(), term, combine](int line, int i) {
    out[line] = combine(out[line], term(i));
  });
}

template <class T, class Combine>
void fold_into(Tile<T>& state, const Tile<T>& tile, const TileShape& shape, Combine combine) {
  fold_terms(state, [in = tile.data()](int i) { return in[i]; }, shape, combine);
}

/// The sum along each line of `function` of the tiles' elements.
template <class Function, class T, class... Others>
Tile<T> sum_of_lines(const TileShape& shape, Function function, const Tile<T>& first,
                     const Others&... others) {
  Tile<T> sums(shape.lines(), T(-0.0));
  const auto run = [&](const auto*... in) {
    fold_terms(sums, [=](int i) -> T { return function(in[i]...); }, shape, std::plus<T>());
  };
  run(first.data(), others.data()...);
  return sums;
}

/// The inclusive scan of each line. It starts from `state` and leaves its last value there.
template <class T, class Combine>
Tile<T> scan(Tile<T>& state, const Tile<T>& tile, const TileShape& shape, Combine combine) {
  Tile<T> result(tile.size());
  if (shape.columns > 1) {
    walk(shape, [last = state.data(), in = tile.data(), out = result.data(), combine](
                    int line, int i) { out[i] = last[line] = combine(last[line], in[i]); });
    return result;
  }
  for (int row = 0, i = 0; row < shape.outers; ++row) {
    T running = state[row];
    for (const int end = i + shape.steps; i < end; ++i) {
      result[i] = running = combine(running, tile[i]);
    }
    state[row] = running;
  }
  return result;
}

/// The same for sums of `function` of the tile's elements, in any order within a line.
template <class T, class Function>
Tile<T> running_sums(Tile<T>& state, const Function& function, const Tile<T>& tile,
                     const TileShape& shape) {
  if constexpr (std::is_same_v<T, double>) {
    if (shape.columns > 1) {
      Tile<T> result(tile.size());
      walk(shape, [last = state.data(), in = tile.data(), out = result.data(), function](
                      int line, int i) { out[i] = last[line] += function(in[i]); });
      return result;
    }
    if (const VectorMath* math = vector_math(); math && shape.steps >= detail::fold_lanes) {
      Tile<T> result = elementwise(function, tile);
      for (int row = 0; row < shape.outers; ++row) {
        double* const sums = &result[std::int64_t{row} * shape.steps];
        math->add_up(state[row], sums, shape.steps);
        state[row] = sums[shape.steps - 1];
      }
      return result;
    }
  }
  return scan(state, elementwise(function, tile), shape, std::plus<T>());
}

/// The same where `function` gives 0 or 1, and mostly 1.
template <class T, class Function>
Tile<T> running_counts(Tile<T>& state, const Function& function, const Tile<T>& tile,
                       const TileShape& shape) {
  if (shape.lines() > 1 || any_of(tile, [function](const T& v) { return function(v) == 0; })) {
    return running_sums(state, function, tile, shape);
  }
  Tile<T> result(tile.size());
  each<T>(tile.size(),
          [out = result.data(), start = state[0]](int i) { out[i] = start + (i + 1); });
  state[0] += tile.size();
  return result;
}

/// For `over_lines`: a tile with one value a line.
template <class T>
struct OfLine {
  const Tile<T>& values;
};

template <class T>
OfLine<T> of_line(const Tile<T>& values) {
  return {values};
}

namespace detail {

template <class T>
auto getter(const Tile<T>& tile) {
  return [in = tile.data()](int /*line*/, int i) { return in[i]; };
}

template <class T>
auto getter(const OfLine<T>& tile) {
  return [in = tile.values.data()](int line, int /*i*/) { return in[line]; };
}

template <class Body>
ULPFUZZ_VECTOR_CLONES void walk_rows_in_any_order(const TileShape& given_shape, const Body& given) {
  const TileShape shape = given_shape;
  const Body body = given;
  for (int row = 0; row < shape.outers; ++row) {
    const int first = row * shape.steps;
#pragma omp simd
    for (int step = 0; step < shape.steps; ++step) {
      body(row, first + step);
    }
  }
}

}  // namespace detail

/// `elementwise`, where some of the others are `of_line`. That saves spreading them into tiles,
/// which would crowd the first-level cache.
template <class Function, class T, class... Others>
Tile<T> over_lines(const TileShape& shape, Function function, const Tile<T>& first,
                   const Others&... others) {
  Tile<T> result(first.size());
  const auto run = [&](auto... get) {
    const auto body = [=, out = result.data()](int line, int i) {
      out[i] = function(get(line, i)...);
    };
    if constexpr (!has_vectors<T>) {
      for (int i = 0; i < first.size(); ++i) {
        body(i / shape.columns / shape.steps * shape.columns + i % shape.columns, i);
      }
    } else if (shape.columns == 1 && shape.steps > 1) {
      detail::walk_rows_in_any_order(shape, body);
    } else {
      walk(shape, body);
    }
  };
  run(detail::getter(first), detail::getter(others)...);
  return result;
}

/// Each line's value at every element of that line.
template <class T>
Tile<T> spread(const Tile<T>& values, const TileShape& shape) {
  Tile<T> result(shape.count());
  if (shape.columns == 1 && shape.steps >= detail::fold_lanes) {
    for (int row = 0; row < shape.outers; ++row) {
      each<T>(shape.steps, [out = &result[std::int64_t{row} * shape.steps],
                            value = values[row]](int i) { out[i] = value; });
    }
  } else {
    walk(shape, [out = result.data(), in = values.data()](int line, int i) { out[i] = in[line]; });
  }
  return result;
}

}  // namespace ulpfuzz
