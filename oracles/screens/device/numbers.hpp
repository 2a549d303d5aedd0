// The numbers that a generated kernel computes with, and how it loads and folds them.
#pragma once

#include "oracles/screens/device/platform.hpp"

namespace ulpfuzz::screens {

inline constexpr double infinite = __builtin_bit_cast(double, 0x7ffUL << 52);
// The screen takes only cases that a kernel computes in f32.
inline constexpr double tiny = 0x1p-126;
inline constexpr double roundoff = 0x1p-24;
inline constexpr double overflow_limit = 0x1.fffffep127 * (1 - 0x1p-10);

INLINE bool is_finite(double x) { return fabs(x) < infinite; }
INLINE bool is_infinite(double x) { return fabs(x) == infinite; }
INLINE bool is_nan(double x) { return x != x; }  // NOLINT(misc-redundant-expression)
INLINE bool is_whole(double x) { return floor(x) == x; }
INLINE double not_a_number() { return from_high_word(0x7ff80000); }
INLINE double binade_of(double x) { return from_high_word(high_word(x) & 0x7ff00000); }

/// Both keep a NaN in `x`.
template <class T>
INLINE T at_least(T x, T least) {
  return x < least ? least : x;
}
template <class T>
INLINE T at_most(T x, T most) {
  return x > most ? most : x;
}

/// NaN if either is.
INLINE double maximum(double a, double b) { return a > b || is_nan(a) ? a : b; }

/// 1 unless it is 0. This takes no f64 arithmetic, and ignores what is below 2^-1042.
INLINE double count_of(double x) { return from_high_word(high_word(x) << 1 == 0 ? 0 : 0x3ff00000); }

/// To the nearest of a format that has no upper end.
INLINE double rounded(double x, double smallest_normal, double epsilon) {
  const double binade = at_most(at_least(binade_of(x), smallest_normal), 0x1p200);
  const double shifter = binade * (epsilon * 0x1p52);
  return copysign((fabs(x) + shifter) - shifter, x);
}

INLINE Word bits_at(Word address, Storage storage, Index offset) {
  switch (storage) {
    case Storage::f16:
    case Storage::bf16:
    case Storage::u16:
      return read_only(reinterpret_cast<const unsigned short*>(address) + offset);
    case Storage::f32:
    case Storage::i32:
      return read_only(reinterpret_cast<const unsigned*>(address) + offset);
    case Storage::i64:
      return read_only(reinterpret_cast<const Word*>(address) + offset);
    default:
      return read_only(reinterpret_cast<const unsigned char*>(address) + offset);
  }
}

INLINE double value_of(Storage storage, Word bits) {
  switch (storage) {
    case Storage::f32:
      return from_f32(bits);
    case Storage::f16:
      return from_f16(bits);
    case Storage::bf16:
      return from_f32(bits << 16);
    case Storage::f8e5m2:
      return from_f16(bits << 8);
    case Storage::f8e4m3:
      return (bits & 0x7fU) == 0x7fU ? not_a_number()
                                     : 256 * from_f16((bits & 0x80U) << 8 | (bits & 0x7fU) << 7);
    case Storage::i8:
      return static_cast<signed char>(bits);
    case Storage::i64:
      return static_cast<double>(static_cast<Index>(bits));
    default:
      return static_cast<int>(bits);
  }
}

INLINE double flushed(double x, double smallest_normal) {
  return fabs(x) < smallest_normal ? 0 * x : x;
}

/// What one element of a node holds, if that is more than one number.
template <int count>
struct Values {
  static constexpr int width = count;
  double of[count];

  INLINE double operator[](int i) const { return of[i]; }
};

template <class... Numbers>
INLINE Values<sizeof...(Numbers)> values(Numbers... numbers) {
  return {{static_cast<double>(numbers)...}};
}

INLINE Values<1> packed(double x) { return {{x}}; }
template <int width>
INLINE Values<width> packed(const Values<width>& x) {
  return x;
}

INLINE double unpacked(const Values<1>& x) { return x[0]; }
template <int width>
INLINE Values<width> unpacked(const Values<width>& x) {
  return x;
}

template <int width, class Each>
INLINE Values<width> each_of(Each each) {
  Values<width> result;
  UNROLLED
  for (int i = 0; i < width; ++i) {
    result.of[i] = each(i);
  }
  return result;
}

/// An element of a node that an earlier kernel has stored.
template <int width>
INLINE auto kept(const char* start, Index offset) {
  const double* const own = reinterpret_cast<const double*>(start) + offset * width;
  return unpacked(each_of<width>([=](int i) { return read_only(own + i); }));
}

template <int width>
INLINE Values<width> from_lane(const Thread& thread, const Values<width>& own, int lane) {
  return each_of<width>([&](int i) { return from_bits(thread.exchange(bits_of(own[i]), lane)); });
}

// The folds. Each takes its terms in any order.

struct Sum {
  template <int width>
  static INLINE Values<width> start() {
    return {};
  }
  template <int width>
  static INLINE Values<width> of(const Values<width>& a, const Values<width>& b) {
    return each_of<width>([&](int i) { return a[i] + b[i]; });
  }
};

struct Maximum {
  template <int width>
  static INLINE Values<width> start() {
    return each_of<width>([](int /*i*/) { return -infinite; });
  }
  template <int width>
  static INLINE Values<width> of(const Values<width>& a, const Values<width>& b) {
    return each_of<width>([&](int i) { return maximum(a[i], b[i]); });
  }
};

/// A maximum, and the first position that holds it. A NaN wins.
struct Leader {
  template <int width>
  static INLINE Values<2> start() {
    return values(-infinite, infinite);
  }
  static INLINE Values<2> of(const Values<2>& a, const Values<2>& b) {
    const bool is_tie = a[0] == b[0] || (is_nan(a[0]) && is_nan(b[0]));
    return (is_tie ? b[1] < a[1] : b[0] > a[0] || is_nan(b[0])) ? b : a;
  }
};

}  // namespace ulpfuzz::screens
