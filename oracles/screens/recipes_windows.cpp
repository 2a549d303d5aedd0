// The recipes of matmul, attention, convolution and the pools.
#include <fmt/format.h>

#include "core/case/attributes.hpp"
#include "oracles/ops/attention_row.hpp"
#include "oracles/screens/recipes.hpp"

namespace ulpfuzz::screens {
namespace {

int products(Program& p, int a, int b, unsigned axes) {
  const auto factor = [&](int values, int input) {
    const double least = format_of(p.test().inputs[input].dtype).smallest_normal();
    return p.apply("matrix_factor($0, $1)", {values, p.number(least)}, 2);
  };
  const auto oddities = [&](int values) {
    return p.fold("Sum", p.apply("oddities_of($0)", {values}, 2), axes);
  };
  return p.apply("product_of(k, $0, Sum::of($1, $2))",
                 {p.contract("matrix_term($0, $1)", 3, factor(a, 0), factor(b, 1), axes),
                  oddities(a), oddities(b)});
}

/// The axes are the batches, the rows, the terms and the columns.
int matmul(Program& p) {
  const int rank = rank_of(p.test().outputs[0].shape) + 1;
  Shape a = p.test().inputs[0].shape;
  Shape b = p.test().inputs[1].shape;
  a.push_back(1);
  b.insert(b.end() - 2, 1);
  return products(p, p.input(0, aligned_at_end(a, rank)), p.input(1, aligned_at_end(b, rank)),
                  1U << (rank - 2));
}

/// An array whose axes `first` and `first` + 1 are a plane, as seen through windows. Those axes
/// become the window's places, and two more axes after them its taps.
struct Windows {
  int first;
  std::array<WindowAxis, 2> sides;
  Shape places;                ///< For each side.
  std::int64_t direction = 1;  ///< In which the taps go.

  /// Where each tap lies along a side.
  [[nodiscard]] int taps(Program& p, int side) const {
    const WindowAxis& own = sides.at(side);
    Coordinates shape = traced::all_ones;
    shape.at(first + side) = places[side];
    shape.at(first + 2 + side) = own.kernel;
    return p.view(p.position(0, own.extent + 1), shape, {-direction * own.padding},
                  {{first + side, 0, own.stride}, {first + 2 + side, 0, direction * own.dilation}});
  }

  [[nodiscard]] int is_inside(Program& p) const {
    const auto extent = [&](int side) {
      return p.number(static_cast<double>(sides.at(side).extent));
    };
    return p.apply("$0 >= 0 && $0 < $1 && $2 >= 0 && $2 < $3 ? 1.0 : 0.0",
                   {taps(p, 0), extent(0), taps(p, 1), extent(1)});
  }

  [[nodiscard]] int of(Program& p, int array, const char* padding) const {
    Coordinates shape = p[array].shape;
    Coordinates starts = {};
    std::vector<Stride> strides;
    for (int axis = 0; axis < first; ++axis) {
      strides.push_back({axis, axis});
    }
    for (int side = 0; side < 2; ++side) {
      const WindowAxis& own = sides.at(side);
      shape.at(first + side) = places[side];
      shape.at(first + 2 + side) = own.kernel;
      starts.at(first + side) = -direction * own.padding;
      strides.push_back({first + side, first + side, own.stride});
      strides.push_back({first + 2 + side, first + side, direction * own.dilation});
    }
    return p.apply(fmt::format("$0 != 0 ? $1 : {}", padding),
                   {is_inside(p), p.view(array, shape, starts, strides, true)});
  }

  [[nodiscard]] unsigned axes_of_taps() const { return 3U << (first + 2); }
};

Windows windows_of(const Case& test, int first) {
  const auto sides = window_of(test);
  return {first, sides, {sides[0].places(), sides[1].places()}};
}

/// The axes are the images, the groups, the output's and the input's channels, and the windows'.
int convolution(Program& p) {
  const Shape& x = p.test().inputs[0].shape;
  const Shape& weight = p.test().inputs[1].shape;
  const std::int64_t groups = x[1] / weight[1];
  const Windows windows = windows_of(p.test(), 4);
  return products(
      p, windows.of(p, p.input(0, padded({x[0], groups, 1, weight[1], x[2], x[3]})), "0"),
      p.input(1, padded({1, groups, weight[0] / groups, weight[1], 1, 1, weight[2], weight[3]})),
      1U << 3 | windows.axes_of_taps());
}

/// What each window of an average divides by.
int window_counts(Program& p) {
  const Windows windows = windows_of(p.test(), 2);
  return attribute_of(p.test(), "count_padding").integers.front() != 0
             ? p.number(static_cast<double>(windows.sides[0].kernel * windows.sides[1].kernel))
             : p.fold("Sum", windows.is_inside(p), windows.axes_of_taps());
}

int average_pool(Program& p) {
  const Windows windows = windows_of(p.test(), 2);
  const int terms = p.apply("summand($0)", {windows.of(p, p.input(0), "0")}, 4);
  return p.apply("mean_of($0, $1)",
                 {p.fold("Sum", terms, windows.axes_of_taps()), window_counts(p)});
}

int max_pool(Program& p) {
  const Windows windows = windows_of(p.test(), 2);
  return p.apply("rounded_once($0)", {p.fold("Maximum", windows.of(p, p.input(0), "-infinite"),
                                             windows.axes_of_taps())});
}

/// With zeros put between the elements of dy, the gradient is a sum over windows that go backwards.
int average_pool_gradient(Program& p) {
  const Shape& x = p.test().inputs[0].shape;
  const Shape& dy = p.test().inputs[1].shape;
  Windows windows{2, window_of(p.test()), {x[2], x[3]}, -1};
  auto& [down, across] = windows.sides;
  const int shares = p.reshape(p.apply("$0 / $1", {p.input(1), window_counts(p)}),
                               padded({dy[0], dy[1], dy[2], 1, dy[3], 1}));
  const int spaced = p.apply("$1 + $2 == 0 ? $0 : 0",
                             {shares, p.position(3, down.stride), p.position(5, across.stride)});
  down.extent = dy[2] * std::exchange(down.stride, 1);
  across.extent = dy[3] * std::exchange(across.stride, 1);
  const int taps =
      windows.of(p, p.reshape(spaced, padded({dy[0], dy[1], down.extent, across.extent})), "0");
  return p.apply("unless_over($0[1] * $1, sum_of($0[0], $0[1], $0[2], $0[2]))",
                 {p.fold("Sum", p.apply("summand($0)", {taps}, 4), windows.axes_of_taps()),
                  p.number(static_cast<double>(down.kernel * across.kernel))});
}

/// The axes are the heads of k and v, the query heads that share one, queries, keys and depth.
Recipe attention(bool of_logsumexp) {
  return [=](Program& p) {
    constexpr unsigned keys = 1U << 3;
    constexpr unsigned along_depth = 1U << 4;
    const AttentionSizes sizes(p.test());
    const std::int64_t heads = sizes.rows / sizes.queries / sizes.heads_per_group;
    const Coordinates of_keys = padded({heads, 1, 1, sizes.keys, sizes.depth});
    const int q = p.input(0, padded({heads, sizes.heads_per_group, sizes.queries, 1, sizes.depth}));
    const int k = p.input(1, of_keys);
    const int depth = p.number(static_cast<double>(sizes.depth));
    const auto mass = [&](int x) { return p.fold("Sum", p.apply("fabs($0)", {x}), along_depth); };
    const int last_key =
        p.apply("$0 + $1", {p.position(2, sizes.queries),
                            p.number(sizes.causal ? 0 : static_cast<double>(sizes.keys))});
    const int scores =
        p.apply("Score($0, $1 + $2, $3 <= $4, $5, $6)",
                {p.contract("values($0 * $1, fabs($0) * fabs($1))", 2, q, k, along_depth), mass(q),
                 mass(k), p.position(3, sizes.keys), last_key, p.number(sizes.factor), depth});
    const int tops =
        p.fold("Maximum", p.apply("values($0.value, $0.coarseness)", {scores}, 2), keys);
    const int weights = p.apply("$0.weighed($1[0])", {scores, tops}, 3);
    const int totals = p.fold("Sum", weights, keys);
    return of_logsumexp
               ? p.apply("attention_logsumexp($0, $1, $2)", {tops, totals, depth})
               : p.apply(
                     "attention($0, $1, $2, $3)",
                     {p.contract("attention_term($0, $1)", 4, weights, p.input(2, of_keys), keys),
                      tops, totals, depth});
  };
}

}  // namespace

Recipes window_recipes() {
  return {{"matmul", matmul},
          {"conv2d", convolution},
          {"avg_pool2d", average_pool},
          {"max_pool2d", max_pool},
          {"avg_pool2d_grad", average_pool_gradient},
          {"attention", attention(false)},
          {"attention.logsumexp", attention(true)}};
}

}  // namespace ulpfuzz::screens
