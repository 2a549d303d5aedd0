// Pools over the last two axes, a thread for each result, of operands with any strides.
#pragma once

#include "kernels/lines/folds.cuh"
#include "kernels/primitives/divmod.cuh"

namespace ulpfuzz::kernels {

/// A window's way along the height or the width of x.
struct WindowSide {
  std::int64_t extent;
  std::int64_t places;
  std::int64_t kernel;
  Divisor stride;
  std::int64_t padding;
  std::int64_t dilation;
  std::int64_t step;  ///< Along this axis, in the tensor that is read.

  /// Where a window starts in x.
  template <class Index>
  [[nodiscard]] __device__ Index start(Index place) const {
    return place * static_cast<Index>(stride.value()) - static_cast<Index>(padding);
  }

  template <class Index>
  [[nodiscard]] __device__ bool holds(Index position) const {
    return position >= 0 && position < static_cast<Index>(extent);
  }

  /// What an average divides by.
  template <class Index>
  [[nodiscard]] __device__ Index count(Index place, bool with_padding) const {
    const Index first = start(place);
    const Index end = first + static_cast<Index>(kernel);
    return with_padding ? end - first
                        : (holds(end) ? end : static_cast<Index>(extent)) - (first > 0 ? first : 0);
  }

  /// The first place at which a window covers `position`, and the last.
  template <class Index>
  [[nodiscard]] __device__ Index first_over(Index position) const {
    const Index passed = position + static_cast<Index>(padding - kernel);
    return passed < 0 ? 0 : stride.quotient(passed) + 1;
  }

  template <class Index>
  [[nodiscard]] __device__ Index last_over(Index position) const {
    const Index last = stride.quotient(position + static_cast<Index>(padding));
    return last < places ? last : static_cast<Index>(places - 1);
  }

  /// Above every position and count that is worked out along this axis.
  [[nodiscard]] std::int64_t reach() const {
    return extent + 2 * padding + stride.value() + dilation;
  }
};

/// `axis` is 2 or 3. `windowed` has a place for each window.
inline WindowSide window_side(const Call& call, int axis, const Tensor& read,
                              const Tensor& windowed, std::int64_t kernel, bool dilated) {
  return {.extent = call.input().extent(axis),
          .places = windowed.extent(axis),
          .kernel = kernel,
          .stride = Divisor(call.integers("stride")[axis - 2]),
          .padding = call.integers("padding")[axis - 2],
          .dilation = dilated ? call.integers("dilation")[axis - 2] : 1,
          .step = read.stride(axis)};
}

enum class Pooling { average, maximum, average_gradient };

struct Pool {
  Pooling pooling;
  Floats source;  ///< x, or dy.
  Floats out;
  WindowSide down;
  WindowSide across;
  bool counts_padding;
  OffsetMap<4> map;  ///< To out, to the plane of the source, and to the row and the column.

  Pool(const Call& call, Pooling kind)
      : pooling(kind),
        source(call.input(kind == Pooling::average_gradient ? 1 : 0)),
        out(call.output()),
        counts_padding(kind != Pooling::maximum && call.integer("count_padding") != 0) {
    const bool backward = kind == Pooling::average_gradient;
    const Tensor read = call.input(backward ? 1 : 0);
    const Tensor written = call.output();
    const auto side = [&](int axis) {
      return window_side(call, axis, read, backward ? read : written,
                         call.integers("kernel")[axis - 2], kind == Pooling::maximum);
    };
    down = side(2);
    across = side(3);
    map = in_memory_order<4>({{written.extent(0), {written.stride(0), read.stride(0), 0, 0}},
                              {written.extent(1), {written.stride(1), read.stride(1), 0, 0}},
                              {written.extent(2), {written.stride(2), 0, 1, 0}},
                              {written.extent(3), {written.stride(3), 0, 0, 1}}});
  }

  template <class Index>
  [[nodiscard]] __device__ double read(Index plane, Index y, Index x) const {
    return source[plane + y * static_cast<Index>(down.step) + x * static_cast<Index>(across.step)];
  }

  template <class Index>
  [[nodiscard]] __device__ double count(Index row, Index column) const {
    return static_cast<double>(down.count(row, counts_padding)) *
           static_cast<double>(across.count(column, counts_padding));
  }

  template <class Index>
  [[nodiscard]] __device__ double forward(Index plane, Index row, Index column) const {
    const bool averages = pooling == Pooling::average;
    double result = averages ? 0 : Max<double>::identity();
    Index y = down.start(row);
    for (Index i = 0; i < down.kernel; ++i, y += static_cast<Index>(down.dilation)) {
      Index x = across.start(column);
      ULPFUZZ_ROLLED
      for (Index j = 0; j < across.kernel; ++j, x += static_cast<Index>(across.dilation)) {
        if (down.holds(y) && across.holds(x)) {
          const double value = read(plane, y, x);
          result = averages ? result + value : Maximum{}(result, value);
        }
      }
    }
    return averages ? result / count(row, column) : result;
  }

  template <class Index>
  [[nodiscard]] __device__ double backward(Index plane, Index y, Index x) const {
    const Index last_row = down.last_over(y);
    const Index first_column = across.first_over(x);
    const Index last_column = across.last_over(x);
    double sum = 0;
    for (Index row = down.first_over(y); row <= last_row; ++row) {
      ULPFUZZ_ROLLED
      for (Index column = first_column; column <= last_column; ++column) {
        sum += read(plane, row, column) / count(row, column);
      }
    }
    return sum;
  }
};

template <class Index>
__global__ void pool_kernel(const __grid_constant__ Pool pool) {
  for (Index i = thread_number(); i < pool.map.size; i += thread_count()) {
    std::int64_t at[4];
    pool.map.offsets(i, at);
    pool.out.store(at[0], pool.pooling == Pooling::average_gradient
                              ? pool.backward<Index>(at[1], at[2], at[3])
                              : pool.forward<Index>(at[1], at[2], at[3]));
  }
}

inline void run_pool(const Call& call, const Pool& pool) {
  if (pool.map.size == 0) {
    return;
  }
  const int inputs = pool.pooling == Pooling::average_gradient ? 2 : 1;
  const std::int64_t reach =
      std::max({reach_of(call, inputs), pool.down.reach(), pool.across.reach()});
  with_index(reach <= safe_narrow_reach, [&]<class Index>(Index) {
    launch(call, grid_for(pool.map.size), pool_kernel<Index>, pool);
  });
}

}  // namespace ulpfuzz::kernels
