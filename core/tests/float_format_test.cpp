// Every bit pattern of every narrow format, against the conversions that CUDA ships.
#include <bit>
#include <cmath>
#include <random>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <gtest/gtest.h>

#include <ulpfuzz/float_format.hpp>

namespace ulpfuzz {
namespace {

struct Reference {
  Dtype dtype;
  double (*decode)(std::uint64_t bits);
  double (*round)(double value);
};

template <class Cuda, class Word>
Reference reference_for(Dtype dtype) {
  return {dtype,
          [](std::uint64_t bits) -> double {
            return static_cast<float>(std::bit_cast<Cuda>(static_cast<Word>(bits)));
          },
          [](double value) -> double { return static_cast<float>(Cuda(value)); }};
}

class NarrowFormat : public testing::TestWithParam<Reference> {
 protected:
  const FloatFormat format = format_of(GetParam().dtype);
};

TEST_P(NarrowFormat, DecodesAndEncodesEveryBitPattern) {
  for (std::uint64_t bits = 0; bits < 1ULL << format.width; ++bits) {
    const double expected = GetParam().decode(bits);
    const double value = decode(format, bits);
    if (std::isnan(expected)) {
      ASSERT_TRUE(std::isnan(value)) << bits;
      ASSERT_TRUE(std::isnan(GetParam().decode(encode(format, value)))) << bits;
    } else {
      ASSERT_EQ(bits_of(value), bits_of(expected)) << bits;
      ASSERT_EQ(encode(format, value), bits);
      ASSERT_EQ(bits_of(round_to(format, value)), bits_of(value));
    }
  }
}

TEST_P(NarrowFormat, RoundsAtAndBesideEveryMidpoint) {
  for (std::uint64_t bits = 0; bits + 1 < format.first_special(); ++bits) {
    const double midpoint = (decode(format, bits) + decode(format, bits + 1)) / 2;
    for (const double size :
         {std::nextafter(midpoint, 0), midpoint, std::nextafter(midpoint, 1e300)}) {
      for (const double value : {size, -size}) {
        ASSERT_EQ(bits_of(round_to(format, value)), bits_of(GetParam().round(value))) << value;
      }
    }
  }
}

TEST_P(NarrowFormat, OverflowsFromHalfASpacingPastTheLargest) {
  const double threshold = format.largest + power_of_two(format.max_exponent) * format.roundoff();
  const double overflow = format.has_infinity ? INFINITY : format.largest;
  EXPECT_EQ(decode(format, format.first_special() - 1), format.largest);
  EXPECT_EQ(round_to(format, std::nextafter(threshold, 0)), format.largest);
  EXPECT_EQ(round_to(format, threshold), overflow);
  EXPECT_EQ(round_to(format, -1e300), -overflow);
  EXPECT_EQ(round_to(format, INFINITY), overflow);
  EXPECT_TRUE(std::isnan(round_to(format, NAN)));
}

INSTANTIATE_TEST_SUITE_P(All, NarrowFormat,
                         testing::Values(reference_for<__half, std::uint16_t>(Dtype::f16),
                                         reference_for<__nv_bfloat16, std::uint16_t>(Dtype::bf16),
                                         reference_for<__nv_fp8_e4m3, std::uint8_t>(Dtype::f8e4m3),
                                         reference_for<__nv_fp8_e5m2, std::uint8_t>(Dtype::f8e5m2)),
                         [](const auto& test) { return std::string(name_of(test.param.dtype)); });

TEST(F32Format, AgreesWithTheProcessor) {
  const FloatFormat format = format_of(Dtype::f32);
  std::mt19937_64 random(1);
  for (int i = 0; i < 1'000'000; ++i) {
    const double value = std::ldexp(from_bits((random() & ~f64_infinity) | bits_of(1.0)),
                                    static_cast<int>(random() % 300) - 160);
    const auto expected = static_cast<float>(value);
    ASSERT_EQ(encode(format, round_to(format, value)), std::bit_cast<std::uint32_t>(expected));
    ASSERT_EQ(decode(format, std::bit_cast<std::uint32_t>(expected)), expected);
  }
}

TEST(Integers, WrapOnEveryEightBitPattern) {
  for (std::uint64_t bits = 0; bits < 256; ++bits) {
    ASSERT_EQ(wrap_integer(Dtype::i8, bits | 0x500), static_cast<std::int8_t>(bits));
    ASSERT_EQ(wrap_integer(Dtype::u8, bits | 0x500), bits);
  }
  EXPECT_EQ(wrap_integer(Dtype::i32, 1ULL << 31), -(1LL << 31));
  EXPECT_EQ(wrap_integer(Dtype::i64, ~0ULL), -1);
}

}  // namespace
}  // namespace ulpfuzz
