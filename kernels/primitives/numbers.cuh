// Operands of any dtype, with conversions that round once.
#pragma once

#include <limits>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels {

/// Towards 0, and to the nearest end of the range from beyond it. NaN gives 0.
template <class T>
__device__ T saturated(double value) {
  using Limits = std::numeric_limits<T>;
  if (value >= static_cast<double>(Limits::max())) {
    return Limits::max();
  }
  if (value <= static_cast<double>(Limits::lowest())) {
    return Limits::lowest();
  }
  return std::isnan(value) ? T{0} : static_cast<T>(value);
}

/// An f64 that rounds to every narrower format as `value` does. The 11 bits that it may have no
/// room for leave a trace in the next one, so that no tie appears where there was none.
__device__ inline double rounded_to_odd(std::int64_t value) {
  constexpr std::int64_t exact_below = std::int64_t{1} << 53;
  constexpr std::int64_t lost = (1 << 11) - 1;
  const bool fits = (value > -exact_below && value < exact_below) || (value & lost) == 0;
  return static_cast<double>(fits ? value : (value & ~lost) | (lost + 1));
}

/// f64 holds every float and i64 every integer, so reading loses nothing.
class Numbers {
 public:
  explicit Numbers(const Tensor& tensor) : data_(tensor.data()), dtype_(tensor.dtype()) {}

  [[nodiscard]] __device__ Dtype dtype() const { return dtype_; }

  [[nodiscard]] __device__ double real(std::int64_t offset) const {
    double value = 0;
    with_float_type(dtype_, [&]<class T>(T) {
      value = static_cast<Compute<T>>(static_cast<const T*>(data_)[offset]);
    });
    return value;
  }

  [[nodiscard]] __device__ std::int64_t integer(std::int64_t offset) const {
    std::int64_t value = 0;
    with_integer_type(
        dtype_, [&]<class T>(T) { value = std::int64_t{static_cast<const T*>(data_)[offset]}; });
    return value;
  }

  __device__ void store_real(std::int64_t offset, double value) const {
    if (is_integer(dtype_)) {
      with_integer_type(dtype_,
                        [&]<class T>(T) { static_cast<T*>(data_)[offset] = saturated<T>(value); });
    } else {
      with_float_type(dtype_,
                      [&]<class T>(T) { static_cast<T*>(data_)[offset] = static_cast<T>(value); });
    }
  }

  /// For an integer dtype, in which the value wraps.
  __device__ void store_integer(std::int64_t offset, std::uint64_t value) const {
    with_integer_type(dtype_,
                      [&]<class T>(T) { static_cast<T*>(data_)[offset] = static_cast<T>(value); });
  }

 private:
  void* data_;
  Dtype dtype_;
};

}  // namespace ulpfuzz::kernels
