// An operand's values as a pure function of the row-major index. Only integer and exactly rounded
// operations appear, so the GPU and the CPU agree to the bit; build with contraction off.
//
// A stored case means the same bits for ever: never change what a pattern gives. Add a pattern.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include <ulpfuzz/float_format.hpp>
#include <ulpfuzz/shape.hpp>

#include "core/case/values.hpp"
#include "core/util/random_word.hpp"

namespace ulpfuzz {

/// One axis of a shape, as what it takes to find its coordinate in a row-major index.
struct AxisOfIndex {
  std::int64_t inner = 1;
  std::int64_t extent = 1;
};

/// Plain data, so that it can be a kernel's argument.
struct ValueProgram {
  Pattern pattern = Pattern::constant;
  Dtype dtype = Dtype::f32;
  FloatFormat format;
  std::uint64_t key = 0;
  double arguments[4] = {};
  std::int64_t first_bits = -1;  ///< Of `bits(first)`, which counts up from there.
  bool nudges = false;           ///< Of `nudged`, which is otherwise `choice`.
  const double* list = nullptr;  ///< In the memory of the device that runs the program.
  std::int64_t list_size = 0;
  int repeated_count = 0;  ///< Axes of step 0, along which all elements are the first.
  AxisOfIndex repeated[max_rank];
  int line_count = 0;  ///< The axes of a line; none if the values do not depend on them.
  AxisOfIndex line[max_rank];
  int along_count = 0;
  Patch along[max_patches];
  int at_count = 0;
  Patch at[max_patches];
  const double* unused = nullptr;  ///< As in `Operand`, and in the same memory as `list`.
  std::int64_t unused_size = 0;
};

ULPFUZZ_HOST_DEVICE bool is_unused(const ValueProgram& program, std::int64_t index) {
  std::int64_t passed = 0;
  for (std::int64_t end = program.unused_size; passed < end;) {
    const std::int64_t middle = (passed + end) / 2;
    if (program.unused[middle] <= static_cast<double>(index)) {
      passed = middle + 1;
    } else {
      end = middle;
    }
  }
  return passed % 2 != 0;
}

/// Where an element lies in its line.
struct LinePlace {
  std::int64_t start = 0;  ///< The index of the line's first element.
  std::int64_t position = 0;
};

/// For a whole number below 2^52. AVX2 cannot convert 64-bit integers, so this goes through the
/// doubles from 2^52 up, whose low bits are that number.
ULPFUZZ_HOST_DEVICE std::int64_t to_index(double whole) {
  return static_cast<std::int64_t>(bits_of(whole + 0x1p52) - bits_of(0x1p52));
}

/// Exact for indices below 2^52, and unlike integer division it vectorises.
ULPFUZZ_HOST_DEVICE std::int64_t quotient(std::int64_t index, std::int64_t divisor) {
  const double dividend = from_bits(bits_of(0x1p52) + index) - 0x1p52;
  return to_index(::floor(dividend / static_cast<double>(divisor)));
}

ULPFUZZ_HOST_DEVICE std::int64_t coordinate(const AxisOfIndex& axis, std::int64_t index) {
  const std::int64_t outer = axis.inner == 1 ? index : quotient(index, axis.inner);
  return outer - quotient(outer, axis.extent) * axis.extent;
}

ULPFUZZ_HOST_DEVICE LinePlace refine(const LinePlace& place, const AxisOfIndex& axis) {
  const std::int64_t step = coordinate(axis, place.start);
  return {place.start - step * axis.inner, place.position * axis.extent + step};
}

/// The bits of an element of `bits(first)`. Those above the dtype's width mean nothing.
ULPFUZZ_HOST_DEVICE std::uint64_t counted_bits(std::int64_t first_bits, std::int64_t index) {
  return static_cast<std::uint64_t>(first_bits + index);
}

namespace draws {

/// In [1, 2), from the top 52 bits.
ULPFUZZ_HOST_DEVICE double significand(std::uint64_t word) {
  return from_bits(bits_of(1.0) | (word >> 12));
}

ULPFUZZ_HOST_DEVICE double unit(std::uint64_t word) { return significand(word) - 1; }

ULPFUZZ_HOST_DEVICE double clamped(double value, double low, double high) {
  value = value < low ? low : value;
  return value > high ? high : value;
}

ULPFUZZ_HOST_DEVICE double whole(std::uint64_t word, double low, double high) {
  return clamped(low + ::floor(unit(word) * (high - low + 1)), low, high);
}

/// The sum of eight 4-bit digits and a 32-bit fraction, scaled to variance 1. It reaches 4.6.
ULPFUZZ_HOST_DEVICE double bell(std::uint64_t word) {
  std::uint64_t digits = (word & 0x0f0f0f0fULL) + ((word >> 4) & 0x0f0f0f0fULL);
  digits += digits >> 16;
  digits = (digits + (digits >> 8)) & 0xffULL;
  const double sum = from_bits(bits_of(0x1p20) | (digits << 32) | (word >> 32)) - 0x1p20;
  return (sum - 60.5) * 0.07667770763151252;  // 1 / sqrt(8 * 255 / 12 + 1 / 12)
}

ULPFUZZ_HOST_DEVICE double uniform(std::uint64_t word, double low, double high) {
  return clamped(low * (1 - unit(word)) + high * unit(word), low, high);
}

ULPFUZZ_HOST_DEVICE double normal(std::uint64_t word, double mean, double deviation) {
  return mean + deviation * bell(word);
}

ULPFUZZ_HOST_DEVICE double wide(std::uint64_t word, const double* arguments) {
  const auto exponent = static_cast<int>(whole(random_word(word, 1), arguments[0], arguments[1]));
  const double magnitude =
      significand(word) * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
  const double either = from_bits(bits_of(1.0) | (word << 63));
  return magnitude * (arguments[2] == 0 ? either : arguments[2]);
}

/// The running sum of a cancelling line after `blocks` blocks. Its sign alternates.
ULPFUZZ_HOST_DEVICE double level(std::uint64_t line_key, std::int64_t blocks, double height) {
  const double magnitude = whole(random_word(line_key, 2 * blocks), 1, height);
  return blocks == 0 ? 0 : ((blocks & 1) != 0 ? magnitude : -magnitude);
}

/// One element of each block, chosen at random, takes the running sum to its next level.
struct Spike {
  std::int64_t position;
  double rise;
};

ULPFUZZ_HOST_DEVICE std::int64_t block_of(const ValueProgram& program, std::int64_t position) {
  return quotient(position, static_cast<std::int64_t>(program.arguments[1]));
}

ULPFUZZ_HOST_DEVICE Spike spike_of(const ValueProgram& program, const LinePlace& place) {
  const double height = program.arguments[0];
  const double size = program.arguments[1];
  const std::uint64_t line_key = random_word(program.key, place.start);
  const std::int64_t block = block_of(program, place.position);
  const double chosen = whole(random_word(line_key, 2 * block + 1), 0, size - 1);
  return {block * static_cast<std::int64_t>(size) + to_index(chosen),
          level(line_key, block + 1, height) - level(line_key, block, height)};
}

}  // namespace draws

/// The value before patches and rounding. In an integer operand, NaN stands for any bits.
template <Pattern pattern>
ULPFUZZ_HOST_DEVICE double draw(const ValueProgram& program, std::int64_t index,
                                const LinePlace& place) {
  [[maybe_unused]] const double* const a = program.arguments;
  [[maybe_unused]] const std::uint64_t word = random_word(program.key, index);
  if constexpr (pattern == Pattern::uniform) {
    return draws::uniform(word, a[0], a[1]);
  } else if constexpr (pattern == Pattern::normal) {
    return draws::normal(word, a[0], a[1]);
  } else if constexpr (pattern == Pattern::integers) {
    return draws::whole(word, a[0], a[1]);
  } else if constexpr (pattern == Pattern::wide) {
    return draws::wide(word, a);
  } else if constexpr (pattern == Pattern::bits) {
    return is_integer(program.dtype) ? from_bits(f64_nan)
                                     : decode(program.format, word >> (64 - program.format.width));
  } else if constexpr (pattern == Pattern::choice) {
    return program.list[((word >> 32) * program.list_size) >> 32];
  } else if constexpr (pattern == Pattern::sparse) {
    return draws::unit(word) * a[0] < 1 ? draws::whole(random_word(word, 1), a[1], a[2]) : a[3];
  } else if constexpr (pattern == Pattern::cancelling) {
    const draws::Spike spike = draws::spike_of(program, place);
    return place.position == spike.position ? spike.rise : 0;
  } else if constexpr (pattern == Pattern::list) {
    return program.list[index - quotient(index, program.list_size) * program.list_size];
  } else {
    return a[0];
  }
}

/// Calls `visit` with the pattern as a compile-time constant.
template <class Visit>
ULPFUZZ_HOST_DEVICE auto with_pattern(Pattern pattern, Visit visit) {
  switch (pattern) {
    case Pattern::uniform:
      return visit.template operator()<Pattern::uniform>();
    case Pattern::normal:
      return visit.template operator()<Pattern::normal>();
    case Pattern::integers:
      return visit.template operator()<Pattern::integers>();
    case Pattern::wide:
      return visit.template operator()<Pattern::wide>();
    case Pattern::bits:
      return visit.template operator()<Pattern::bits>();
    case Pattern::choice:
      return visit.template operator()<Pattern::choice>();
    case Pattern::sparse:
      return visit.template operator()<Pattern::sparse>();
    case Pattern::cancelling:
      return visit.template operator()<Pattern::cancelling>();
    case Pattern::list:
      return visit.template operator()<Pattern::list>();
    default:
      return visit.template operator()<Pattern::constant>();
  }
}

ULPFUZZ_HOST_DEVICE double patched(double value, const Patch& patch, std::int64_t position) {
  return position >= patch.first && position <= patch.last ? patch.value : value;
}

/// Rounds to the nearest integer that the dtype holds.
ULPFUZZ_HOST_DEVICE std::int64_t nearest_integer(Dtype dtype, double value) {
  const bool is_unsigned = dtype == Dtype::u8;
  const double bound = power_of_two(8 * bytes_of(dtype) - (is_unsigned ? 0 : 1));
  const double high = bound - (dtype == Dtype::i64 ? 1024 : 1);
  return static_cast<std::int64_t>(draws::clamped(::rint(value), is_unsigned ? 0 : -bound, high));
}

/// A NaN stands for any integer.
ULPFUZZ_HOST_DEVICE std::int64_t to_integer(const ValueProgram& program, double value,
                                            std::int64_t index) {
  if (value != value) {
    return wrap_integer(program.dtype, random_word(program.key, index));
  }
  const std::int64_t nudge =
      program.nudges ? static_cast<std::int64_t>(random_word(program.key, index) % 5) - 2 : 0;
  return nearest_integer(program.dtype, value) + nudge;
}

struct DrawOne {
  const ValueProgram& program;
  std::int64_t index;
  LinePlace place;

  template <Pattern pattern>
  ULPFUZZ_HOST_DEVICE double operator()() const {
    return draw<pattern>(program, index, place);
  }
};

/// The stored bits of one element. `ValueSource` gives the same for many at once.
ULPFUZZ_HOST_DEVICE std::uint64_t bits_at(const ValueProgram& program, std::int64_t index) {
  for (int i = 0; i < program.repeated_count; ++i) {
    index -= coordinate(program.repeated[i], index) * program.repeated[i].inner;
  }
  const std::uint64_t mask = ~0ULL >> (64 - 8 * bytes_of(program.dtype));
  if (program.first_bits >= 0) {
    return counted_bits(program.first_bits, index) & mask;
  }
  LinePlace place{index, 0};
  for (int i = 0; i < program.line_count; ++i) {
    place = refine(place, program.line[i]);
  }
  double value = with_pattern(program.pattern, DrawOne{program, index, place});
  for (int i = 0; i < program.along_count; ++i) {
    value = patched(value, program.along[i], place.position);
  }
  for (int i = 0; i < program.at_count; ++i) {
    value = patched(value, program.at[i], index);
  }
  if (is_integer(program.dtype)) {
    return static_cast<std::uint64_t>(to_integer(program, value, index)) & mask;
  }
  value = is_unused(program, index) ? from_bits(f64_nan) : value;
  return encode(program.format, round_to(program.format, value));
}

}  // namespace ulpfuzz
