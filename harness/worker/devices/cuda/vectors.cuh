// The contents of a large, dense buffer, 16 bytes at a time.
//
// `bits_at` decides everything for each element, and is several times too slow for the memory. The
// usual patterns are drawn here without those decisions, and rounded by the hardware, which gives
// the same bits.
#pragma once

#include "harness/worker/devices/cuda/kernels.hpp"

namespace ulpfuzz {

using Vector = ulonglong2;

/// Whether `PlainValues` can give the buffer's elements, or it has only poison.
inline __host__ __device__ bool has_plain_values(const Contents& contents) {
  const ValueProgram& program = contents.program;
  if (!contents.has_values || program.repeated_count > 0) {
    return !contents.has_values;
  }
  const Dtype dtype = program.dtype;
  const bool is_drawn =
      (program.pattern == Pattern::normal || program.pattern == Pattern::uniform) &&
      (dtype == Dtype::f32 || dtype == Dtype::f16 || dtype == Dtype::bf16) &&
      ::fabs(program.arguments[0]) + ::fabs(program.arguments[1]) < 0x1p1000 &&
      program.along_count == 0 && program.unused_size == 0;
  return is_drawn || program.first_bits >= 0;
}

template <class Word, class Each>
__device__ Vector vector_of(Each each) {
  Word words[sizeof(Vector) / sizeof(Word)];
#pragma unroll
  for (int i = 0; i < int(sizeof(Vector) / sizeof(Word)); ++i) {
    words[i] = static_cast<Word>(each(i));
  }
  Vector vector;
  memcpy(&vector, words, sizeof vector);
  return vector;
}

/// For elements of 4 bytes or fewer.
class PlainValues {
 public:
  __device__ explicit PlainValues(const Contents& contents)
      : program_(contents.program),
        key_(program_.key),
        first_(program_.arguments[0]),
        second_(program_.arguments[1]),
        first_bits_(program_.first_bits),
        patches_(program_.at_count),
        dtype_(contents.view.dtype),
        is_normal_(program_.pattern == Pattern::normal) {}

  /// The elements from `index` on.
  __device__ Vector vector_at(std::int64_t index) const {
    if (first_bits_ >= 0) {
      const auto counted = [&](int i) { return counted_bits(first_bits_, index + i); };
      return bytes_of(dtype_) == 4   ? vector_of<std::uint32_t>(counted)
             : bytes_of(dtype_) == 2 ? vector_of<std::uint16_t>(counted)
                                     : vector_of<std::uint8_t>(counted);
    }
    return is_normal_
               ? rounded([&](int i) { return draws::normal(word(index, i), first_, second_); })
               : rounded([&](int i) { return draws::uniform(word(index, i), first_, second_); });
  }

  /// Whether a patch sets any of `count` elements, so that `vector_at` does not give them.
  __device__ bool is_patched(std::int64_t index, int count) const {
    bool is_met = false;
    for (int i = 0; i < patches_; ++i) {
      is_met = is_met || (index <= program_.at[i].last && index + count > program_.at[i].first);
    }
    return is_met;
  }

 private:
  /// `random_word(key_, index + i)`, with one multiplication for all `i`.
  __device__ std::uint64_t word(std::int64_t index, int i) const {
    return scrambled((key_ + index) * golden_step + i * golden_step);
  }

  template <class Draw>
  __device__ Vector rounded(Draw draw) const {
    if (dtype_ == Dtype::f32) {
      return vector_of<std::uint32_t>(
          [&](int i) { return __float_as_uint(__double2float_rn(draw(i))); });
    }
    if (dtype_ == Dtype::f16) {
      return vector_of<std::uint16_t>([&](int i) {
        std::uint16_t bits;
        asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(draw(i)));
        return bits;
      });
    }
    return vector_of<std::uint16_t>([&](int i) {
      const double value = narrow::round_to(format_of(Dtype::bf16), draw(i));
      return __float_as_uint(__double2float_rn(value)) >> 16;
    });
  }

  const ValueProgram& program_;
  std::uint64_t key_;
  double first_;
  double second_;
  std::int64_t first_bits_;
  int patches_;
  Dtype dtype_;
  bool is_normal_;
};

/// The sum of `checksum_term` over a vector, whose first index starts a group.
template <class Word>
__device__ std::uint64_t checksum_of(const Vector& vector, std::uint64_t index) {
  Word words[sizeof(Vector) / sizeof(Word)];
  memcpy(words, &vector, sizeof vector);
  std::uint64_t total = 0;
#pragma unroll
  for (int first = 0; first < int(sizeof(Vector) / sizeof(Word)); first += checksum_group) {
    std::uint64_t sum = 0;
#pragma unroll
    for (int i = 0; i < checksum_group; ++i) {
      sum += words[first + i] * weight_in_group(i);
    }
    total += sum * weight_of_group(index / checksum_group + first / checksum_group);
  }
  return total;
}

}  // namespace ulpfuzz
