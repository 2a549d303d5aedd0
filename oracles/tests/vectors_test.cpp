// The tuned loops of the screen against the plain definitions.
#include <algorithm>
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "oracles/judge/sieve.hpp"
#include "oracles/judge/window.hpp"
#include "oracles/numbers/functions.hpp"
#include "oracles/numbers/real.hpp"
#include "oracles/numbers/vector_math.hpp"

namespace ulpfuzz {
namespace {

/// Each one that this processor runs.
std::vector<const VectorMath*> every_vector_math() {
  std::vector<const VectorMath*> all;
#ifdef __x86_64__
  if (vector_math() != nullptr) {
    all = {&vector_math_avx2, vector_math()};
  }
#endif
  return all;
}

/// Evenly from `low` to `high`, and then the special values.
Tile<double> grid(double low, double high) {
  const std::array specials = {0.0, -0.0, 1e-300, 1e300, -1e300, infinity, -infinity, not_a_number};
  constexpr int steps = 20011;
  Tile<double> x(steps + std::ssize(specials));
  for (int i = 0; i < x.size(); ++i) {
    x[i] = i < steps ? low + (high - low) * i / steps : specials.at(i - steps);
  }
  return x;
}

void expect_near(double got, Extended exact, double bound, double at) {
  const auto rounded = static_cast<double>(exact);
  if (is_nan(rounded)) {
    EXPECT_TRUE(is_nan(got)) << at;
  } else if (got != rounded) {
    EXPECT_LE(magnitude(got - exact), bound * exact + 0x1p-1072) << at;
  }
}

TEST(Vectors, GiveExpWithinItsBound) {
  const Tile<double> x = grid(-750, 712);
  Tile<double> got(x.size());
  for (const VectorMath* math : every_vector_math()) {
    math->unary[static_cast<int>(Function::exp)](x.data(), got.data(), x.size());
    for (int i = 0; i < x.size(); ++i) {
      expect_near(got[i], std::exp(Extended{x[i]}), 0x1p-50, x[i]);
    }
  }
  EXPECT_EQ(function_of(Function::exp, Tile<double>(1, 0))[0], 1);
}

TEST(Vectors, GiveExtendedExpWithinItsBound) {
  const Tile<double> coarse = grid(-760, 760);
  Tile<Extended> x(coarse.size());
  for (int i = 0; i < x.size(); ++i) {
    x[i] = coarse[i] * (1 + 0x1.3p-55L);  // Fills the bits that a double lacks.
  }
  const Tile<Extended> got = function_of(Function::exp, x);
  for (int i = 0; i < x.size(); ++i) {
    if (magnitude(x[i]) < 1000) {
      const Multi exact = exp(Multi(x[i]));
      ASSERT_LE(abs(got[i] - exact), exact * 0x1p-62) << x[i];
    } else {
      EXPECT_TRUE(is_nan(x[i]) ? is_nan(got[i]) : got[i] == (x[i] < 0 ? 0 : infinity)) << x[i];
    }
  }
  EXPECT_EQ(function_of(Function::exp, Tile<Extended>(1, 0))[0], 1);
}

TEST(Vectors, GiveErfcWithinItsBound) {
  const Tile<double> x = grid(-7, 30);
  const Tile<double> got = function_of(Function::erfc, x);
  for (int i = 0; i < x.size(); ++i) {
    const double bound = (16 + std::min(x[i] * x[i], 900.0)) * 0x1p-52;
    expect_near(got[i], std::erfc(Extended{x[i]}), bound, x[i]);
  }
}

TEST(Vectors, AddUpEveryLengthAndKeepTheSignOfZero) {
  for (const VectorMath* math : every_vector_math()) {
    for (int count = 1; count < 20; ++count) {
      std::vector<double> values(count + 1);
      std::iota(values.begin(), values.end(), 1);
      math->add_up(100, values.data(), count);
      for (int i = 1; i <= count; ++i) {
        EXPECT_EQ(values[i - 1], 100 + i * (i + 1) * 0.5);
      }
      EXPECT_EQ(values.back(), count + 1);
      std::ranges::fill(values, -0.0);
      math->add_up(-0.0, values.data(), count);
      EXPECT_TRUE(std::ranges::all_of(values, [](double sum) { return std::signbit(sum); }));
    }
  }
}

TEST(Vectors, DecodeEveryHalf) {
  std::vector<std::uint16_t> bits((1 << 16) + 3);
  std::iota(bits.begin(), bits.end(), 0);
  const auto expect_decoded = [&](Dtype dtype, const Tile<double>& got) {
    for (int i = 0; i < got.size(); ++i) {
      const double value = decode(format_of(dtype), bits[i]);
      ASSERT_TRUE(is_nan(value) ? is_nan(got[i]) : bits_of(value) == bits_of(got[i])) << i;
    }
  };
  const Box all{0, std::ssize(bits)};
  for (const Dtype dtype : {Dtype::f16, Dtype::bf16}) {
    expect_decoded(dtype, Window(all, bits.data(), dtype).values(all));
  }
  for (const VectorMath* math : every_vector_math()) {
    Tile<double> got(all.count());
    math->decode_halves(bits.data(), got.data(), got.size());
    expect_decoded(Dtype::f16, got);
  }
}

TEST(Sieves, SkimOnlyWhatSiftingClears) {
  constexpr int size = 11;
  std::mt19937_64 random(1);
  const auto unit = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  const auto one_of = [&](std::initializer_list<double> list) {
    return std::data(list)[random() % list.size()];
  };
  int skimmed = 0;
  int retaining = 0;
  for (int round = 0; round < 20000; ++round) {
    const Rule rule({.slack = one_of({0, 16}), .growth = static_cast<Growth>(random() % 4)},
                    round % 2 == 0 ? Dtype::f16 : Dtype::f32);
    const double reach = one_of({1e-41, 1e-6, 1, 70000});
    const double cancelling = one_of({0, 1, 1e3, 1e6});
    Expected<double> expected{Tile<double>(size), Tile<double>(size), Tile<double>(size)};
    expected.exact_at_zero_scale = round % 3 == 0;
    Tile<double> got(size);
    for (int i = 0; i < size; ++i) {
      expected.exact[i] = random() % 9 == 0 ? 1 : reach * (2 * unit() - 1);
      expected.scale[i] =
          random() % 300 == 0 ? one_of({infinity, not_a_number}) : reach * cancelling;
      expected.terms[i] = round % 5 == 0 ? 40 : 1 + i * 9;
      const double slip = random() % 30 == 0 ? one_of({1e-7, 1e-3, infinity, not_a_number}) : 0;
      got[i] = round_to(rule.output(), expected.exact[i] * (1 + slip));
    }
    Errors records{1e9, 1e9, 1e9, 1e9, 1e9};
    records.*error_measures.at(random() % error_measures.size()) = one_of({0, 1e-7, 4e-4, 0.49, 2});

    Sieve sieve(rule, got, expected);
    std::array<std::int64_t, size> retained{};
    const std::optional<Sifted> quick = sieve.skim(0, size, records);
    const Sifted full = sieve.sift(0, size, records, retained.data());
    retaining += full.retained > 0 ? 1 : 0;
    if (quick) {
      ++skimmed;
      ASSERT_EQ(full.retained + full.special, 0) << round;
      ASSERT_EQ(quick->weak, full.weak) << round;
      ASSERT_EQ(quick->largest_exact, full.largest_exact) << round;
    }
  }
  EXPECT_GT(skimmed, 5000);
  EXPECT_GT(retaining, 5000);
}

}  // namespace
}  // namespace ulpfuzz
