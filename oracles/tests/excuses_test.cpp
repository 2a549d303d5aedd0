// An excused element may be right, not finite, or what an overflow becomes; and nothing else.
#include <cmath>

#include <gtest/gtest.h>

#include "arrays.hpp"
#include "traced_samples.hpp"

namespace ulpfuzz {
namespace {

using Numbers = std::vector<double>;

/// The first element is excused, and gets each of the values in turn. The others are right.
void expect_excused(const std::string& line, std::vector<Numbers> inputs, const Numbers& passing,
                    const Numbers& failing, const Budget& budget = {}) {
  Arrays arrays(line, std::move(inputs));
  Numbers got = arrays.exact_values();
  for (const double value : passing) {
    got[0] = value;
    const Verdict verdict = arrays.judged(got, budget);
    EXPECT_EQ(verdict.outcome, Outcome::pass) << line << " gave " << value << verdict.detail;
    EXPECT_GT(verdict.counts.excused, 0) << line;
  }
  for (const double value : failing) {
    got[0] = value;
    const Verdict verdict = arrays.judged(got, budget);
    ASSERT_EQ(verdict.outcome, Outcome::fail) << line << " gave " << value << verdict.detail;
    EXPECT_EQ(verdict.counts.wrong, 1) << line;
    EXPECT_NE(verdict.worst.value().tier, Tier::compensated) << line;
  }
}

TEST(Excuses, OfSumsAllowOnlyWhatIsNotFinite) {
  const Numbers wrong = {42, 0, 0x1.fffffep127};
  expect_excused("sum f32 3", {{3e38, 3e38, -3e38}}, {3e38, INFINITY, NAN}, wrong);
  expect_excused("sum f32 2", {{3e38, 3e38}}, {INFINITY, NAN}, wrong);
  expect_excused("sum f64 3", {{1e308, 1e308, -1e308}}, {1e308, INFINITY}, wrong);
  expect_excused("mean bf16 2", {{0x1p127, 0x1p127}}, {0x1p127, INFINITY}, {42, 0});
  expect_excused("var f32 2", {{0x1p63, -0x1p63}}, {0x1p126, INFINITY}, wrong);
  expect_excused("matmul f32 1x2,2x1", {{3e38, 1e38}, {2, -4}}, {2e38, NAN}, wrong);
  expect_excused("conv2d f32 1x2x1x1,1x2x1x1", {{3e38, 1e38}, {2, -4}}, {2e38, NAN}, wrong);
  expect_excused("matmul f32 1x1", {{0x1.fffffep127}, {0x1p-100}}, {0x1p28, INFINITY}, {42},
                 {.steps = 4, .narrow = Narrow::tf32});
  expect_excused("avg_pool2d f32 1x1x2x2", {{3e38, 3e38, 3e38, 3e38}}, {3e38, INFINITY}, wrong);
  expect_excused("avg_pool2d_grad f32 1x1x2x2", {{0, 0, 0, 0}, {0x1.fffffep127}},
                 {0x1p126, INFINITY}, wrong);
  expect_excused("arange f32 1", {{0x1.ffep127}, {1}}, {0x1.ffep127, INFINITY}, {42, 0});
}

TEST(Excuses, OfGradientsAllowOnlyWhatIsNotFinite) {
  expect_excused("softmax_grad f32 2", {{0.5, 0.5}, {3e38, -3e38}}, {1.5e38, NAN}, {42, 0});
  expect_excused("gelu_grad f32 1", {{-20}, {INFINITY}}, {NAN, INFINITY}, {42});
  expect_excused("layer_norm_grad f32 2", {{1, 1}, {1, 1}, {1}, {1}, {3e38, -3e38}}, {3e38, NAN},
                 {42, 0});
  expect_excused("layer_norm_grad.dweight f32 1", {{2}, {1}, {1}, {1}, {3e38}}, {3e38, NAN}, {42});
  expect_excused("logcumsumexp_grad f32 1", {{100}, {0}, {1e-30}}, {std::exp(100) * 1e-30, NAN},
                 {42, 0});
  expect_excused("logcumsumexp_grad f32 1", {{1e4}, {1e4}, {1}}, {1, 1.001}, {42, 0});
  expect_excused("logcumsumexp_grad f32 2", {{0, 0}, {0, INFINITY}, {3, 1}}, {3, NAN}, {42, 0});
  expect_excused("logcumsumexp_grad f32 1", {{-INFINITY}, {-INFINITY}, {1}}, {0, NAN}, {42});
  expect_excused("logcumsumexp_grad f32 1", {{0}, {0}, {NAN}}, {NAN}, {42, 0});
}

TEST(Excuses, OfNormsAllowWhatAZeroRstdGives) {
  const Numbers x = {1e30, -1e30};
  expect_excused("rms_norm f32 2", {x, {3, 1}}, {3, 0, NAN}, {42, 1.5, -3});
  expect_excused("layer_norm f32 2", {x, {3, 1}, {5, 7}}, {8, 5, NAN}, {42, 0, 7, 6});
  expect_excused("rms_norm f64 2", {{1e300, 1e300}, {3, 1}}, {3, 0}, {42, 1.5});
  expect_excused("rms_norm.rstd f32 2", {x, {3, 1}}, {1e-30, 0}, {42, 1e-31});
  expect_excused("layer_norm.mean f32 2", {{3e30, 1e30}, {1, 1}, {0, 0}}, {2e30, NAN}, {42, 0});
  // Only the product with the weight overflows here, so rstd is not 0.
  expect_excused("rms_norm f32 2", {{1e10, 1e10}, {1e30, 1}}, {1e30, INFINITY}, {42, 0});
}

TEST(Excuses, OfAttentionAllowOnlyAnAverageOfTheValues) {
  const std::string line = "attention f32 1x1x1x1,1x1x2x1";
  expect_excused(line, {{1e30}, {1e30, 1e30}, {1, 3}}, {2, 1, 3, 0, NAN}, {42, 6.1, -1});
  expect_excused(line, {{1e4}, {1e4, 1e4}, {1, 3}}, {2, 1, 3}, {42, 6.1, -1});
  expect_excused(line, {{-INFINITY}, {1, 1}, {1, INFINITY}}, {0, NAN}, {42, 1});
  expect_excused(line, {{0}, {0, 0}, {3e38, 3e38}}, {3e38, INFINITY}, {42, 0});
  expect_excused(line + " causal=1", {{1}, {1, 1}, {5, INFINITY}}, {5, NAN}, {42, 4});
  expect_excused(line + " causal=1", {{1}, {1, INFINITY}, {5, 1}}, {5, NAN}, {42, 4});
  const std::string lse = "attention.logsumexp f32 1x1x1x1,1x1x2x1";
  expect_excused(lse, {{1e30}, {1e30, 1}, {1, 3}}, {INFINITY, NAN}, {42, 0});
  expect_excused(lse, {{1e4}, {1e4, 1}, {1, 3}}, {1e8, 1e8 + 64}, {42, 2e8});
}

TEST(Excuses, OfCastsAllowOnlyWhatAProcessorGives) {
  expect_excused("cast f32 1 out.dtype=i8", {{300}}, {127, 44, -128, 0, -1}, {42, 1});
  expect_excused("cast f32 1 out.dtype=u8", {{-3}}, {0, 253}, {42, 3});
  expect_excused("cast f32 1 out.dtype=i32", {{NAN}}, {0, -0x1p31}, {42});
}

TEST(Excuses, OfFormulasFollowTheInfinityThroughTheRemainingSteps) {
  using namespace formula;
  define_traced("just_sums", [] { output("out", sum(input("x", "... n"), -1)); });
  expect_excused("just_sums f32 3", {{3e38, 3e38, -3e38}}, {3e38, INFINITY, NAN}, {42, 0});
  expect_excused("just_sums f64 3", {{1e308, 1e308, -1e308}}, {1e308, INFINITY}, {42, 0});
  Numbers long_line(70001, 1);
  long_line[5] = long_line[70000] = 2e38;
  expect_excused("just_sums f32 70001", {long_line}, {INFINITY}, {42, 2e38});

  define_traced("shifts_a_norm", [] {
    const Array x = input("x", "... n");
    const Array normalised = x * rsqrt(mean(x * x, -1, keepdims) + 1e-5) * 3;
    output("out", normalised + input("bias", "n"));
  });
  expect_excused("shifts_a_norm f32 2", {{1e30, 1e30}, {5, 7}}, {8, 5, NAN}, {42, 0, 7, 6.5});
  expect_excused("shifts_a_norm f32 2", {{3e38, 3e38}, {5, 7}}, {8, 5, NAN}, {42, 0, 7, 6.5});

  define_traced("saturates", [] { output("out", tanh(sum(input("x", "... n"), -1) * 1e-38)); });
  expect_excused("saturates f32 3", {{3e38, 1e38, -3e38}}, {std::tanh(1), 1, NAN}, {0.9, 0, -1});

  define_traced("clips",
                [] { output("out", minimum(maximum(sum(input("x", "... n"), -1), -6), 6)); });
  expect_excused("clips f32 2", {{3e38, 3e38}}, {6, -6, NAN}, {42, 0, 5});

  define_traced("picks", [] { output("out", where(sum(input("x", "... n"), -1) > 0, 10, 20)); });
  expect_excused("picks f32 2", {{3e38, 3e38}}, {10, 20}, {42, 15});
}

TEST(Excuses, OfFormulasHoldFarPastTheRangeOfEveryTier) {
  using namespace formula;
  define_traced("logs_a_power", [] { output("out", log(1 + exp(input("x", "...")))); });
  for (const double x : {100.0, 500.0, 1e30}) {
    expect_excused("logs_a_power f32 1", {{x}}, {x, INFINITY}, {42, 0});
  }
  define_traced("inverts_a_power", [] { output("out", 1 / (1 + exp(input("x", "...")))); });
  expect_excused("inverts_a_power f32 1", {{1e30}}, {0, NAN}, {42, 1e-30});
}

TEST(Excuses, OfFormulasLetAKernelGuardWhatHasNoValue) {
  using namespace formula;
  define_traced("sums_entropy", [] {
    const Array p = input("p", "... n");
    output("out", sum(p * log(p), -1));
  });
  expect_excused("sums_entropy f32 3", {{0.5, 0, 0.5}}, {std::log(0.5), 0, NAN}, {42, -0.5});
}

TEST(Excuses, OfFormulasLetEachTermOverflowOnItsOwn) {
  using namespace formula;
  define_traced("divides_sums", [] {
    const Array above = sum(input("a", "... n"), -1);
    output("out", above / sum(input("b", "... n"), -1));
  });
  expect_excused("divides_sums f32 2", {{3e38, 3e38}, {2e38, 2e38}}, {1.5, 0, INFINITY, NAN},
                 {42, 1});
}

}  // namespace
}  // namespace ulpfuzz
