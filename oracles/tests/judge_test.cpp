#include <cmath>

#include <gmock/gmock.h>

#include "arrays.hpp"
#include "oracles/evaluate/sample.hpp"

namespace ulpfuzz {
namespace {

constexpr double inf = INFINITY;
constexpr double nan = NAN;
constexpr Budget rounding_only = {.slack = 0, .growth = Growth::none};

/// "pass", or the symptom.
std::string outcome(const Verdict& verdict) {
  return std::string(verdict.outcome == Outcome::fail ? name_of(verdict.symptom)
                                                      : name_of(verdict.outcome));
}

std::string outcome(const std::string& line, std::vector<std::vector<double>> inputs,
                    const std::vector<double>& got, const Budget& budget = {}) {
  return outcome(Arrays(line, std::move(inputs)).judged(got, budget));
}

TEST(Measures, AreTakenFromTheExactValue) {
  // 1 + 2^-12 lies a quarter of a spacing above 1.
  const Verdict verdict =
      Arrays("add f16 1", {{1}, {0x1p-12}}).judged({1 + 0x1p-10}, rounding_only);
  EXPECT_EQ(verdict.errors.ulp, 0.75);
  EXPECT_EQ(verdict.errors.abs, 0x3p-12);
  EXPECT_DOUBLE_EQ(verdict.errors.rel, 0x3p-12 / (1 + 0x1p-12));
  EXPECT_EQ(verdict.errors.budget_used, 1.5);
  EXPECT_DOUBLE_EQ(verdict.errors.units_used, 0x1p12 / (1 + 0x1p-12));
  EXPECT_EQ(verdict.worst.value().exact.hex, "0x1.001p+0");
  EXPECT_EQ(verdict.worst.value().tier, Tier::multiprecision);
}

TEST(Measures, ComeWithOnlyTheInputsBehindTheElement) {
  const Verdict verdict = Arrays("cumsum f32 4", {{1, 2, 3, 4}}).judged({1, 9, 6, 10});
  ASSERT_EQ(verdict.worst.value().inputs.size(), 2);
  EXPECT_EQ(verdict.worst.value().inputs[1].value.decimal, "2");
}

TEST(Measures, UseTheBinadeOfTheTrueValue) {
  // tanh(20) is 1 in f64 but lies below it, where the spacing is half as wide.
  const Verdict below = Arrays("tanh f32 1", {{20}}).judged({1 - 0x1p-24}, rounding_only);
  EXPECT_NEAR(below.errors.ulp, 1, 1e-9);
  EXPECT_EQ(outcome(below), "inaccurate");
  EXPECT_EQ(outcome("mul f32 1", {{2}, {2}}, {4 + 0x1p-21},
                    {.ulps = 1, .slack = 0, .growth = Growth::none}),
            "pass");
}

TEST(Measures, ResolveFractionsAmongF64Subnormals) {
  EXPECT_EQ(Arrays("mul f64 1", {{0x5p-1074}, {0.25}}).judged({0x1p-1074}).errors.ulp, 0.25);
}

TEST(Measures, KeepSmallResultsThatNaiveFormulasLose) {
  EXPECT_LT(Arrays("gelu f32 1", {{-9}}).judged({-1.0157295653584565e-18}).errors.ulp, 0.51);
  EXPECT_LT(
      Arrays("log_softmax f32 2", {{0, -40}}).judged({-4.248354255291589e-18, -40}).errors.ulp,
      0.51);
}

TEST(Budgets, GrowWithTheLiveTerms) {
  const auto allowed = [](Growth growth) {
    std::vector<double> terms(100, 0);
    std::fill_n(terms.begin(), 64, 0.25);
    const Verdict verdict = Arrays("sum f32 100", {terms})
                                .judged({16 + 0x1p-19}, {.ulps = 0, .slack = 3, .growth = growth});
    return verdict.worst.value().allowed / (16 * 0x1p-24);
  };
  EXPECT_EQ(allowed(Growth::none), 3);
  EXPECT_EQ(allowed(Growth::log), 3 + 6);
  EXPECT_EQ(allowed(Growth::sqrt), 3 + 8);
  EXPECT_EQ(allowed(Growth::linear), 3 + 128);
}

TEST(Budgets, HoldEveryElementOfALongClearStretch) {
  constexpr int size = 5000;
  Arrays arrays("cumsum f16 5000", {std::vector<double>(size, 0.3)});
  const std::vector<double> exact = arrays.exact_values();
  for (const int place : {1023, 1024, 3333, size - 1}) {
    std::vector<double> got = exact;
    got[place] *= 1.002;
    EXPECT_EQ(arrays.judged(got).first_wrong, place);
    arrays.bits[place] = Arrays::f16_poison;
    EXPECT_EQ(outcome(arrays.judged_bits()), "unwritten");
  }
}

TEST(Budgets, HoldToTheirCaps) {
  const std::vector<double> got = {3 + 0x4p-22};
  EXPECT_EQ(outcome("add f32 1", {{1}, {2}}, got), "pass");
  EXPECT_EQ(outcome("add f32 1", {{1}, {2}}, got, {.max_ulp = 4}), "pass");
  EXPECT_EQ(outcome("add f32 1", {{1}, {2}}, got, {.max_ulp = 3.9}), "inaccurate");
  EXPECT_EQ(outcome("add f32 1", {{1}, {2}}, got, {.max_rel = 3e-7}), "inaccurate");
  EXPECT_EQ(outcome("add f32 1", {{1}, {2}}, got, {.max_abs = 9e-7}), "inaccurate");
}

TEST(Budgets, AllowDeclaredNarrowSteps) {
  const std::vector<double> got = {1.5 + 0x1p-10};
  EXPECT_EQ(outcome("mul f32 1", {{1.5}, {1}}, got, {.steps = 1, .narrow = Narrow::tf32}),
            "inaccurate");
  EXPECT_EQ(outcome("mul f32 1", {{1.5}, {1}}, got, {.steps = 2, .narrow = Narrow::tf32}), "pass");
}

TEST(ExactCases, ShowOneLostTerm) {
  EXPECT_EQ(outcome("sum f32 3", {{1 << 22, 1, -(1 << 22)}}, {0}), "inaccurate");
  EXPECT_EQ(outcome("sum f16 2", {{2047, 1}}, {2047}), "inaccurate");
  EXPECT_EQ(outcome("sum f16 2", {{2048, 1}}, {2048}), "pass");
  EXPECT_EQ(Arrays("sum f32 2", {{1, 1}}).judged({1}).errors.units_used, 0x1p23 - 1);
  EXPECT_EQ(outcome("max f32 2", {{0, 1}}, {1 - 0x1p-24}), "inaccurate");
}

TEST(ExactCases, EndWhereTheComputeTypeRounds) {
  const Verdict verdict = Arrays("sum f32 3", {{1 << 24, 1, -(1 << 24)}}).judged({0});
  EXPECT_EQ(outcome(verdict), "pass");
  EXPECT_EQ(verdict.counts.weak, 1);
}

TEST(LongLines, AreDecidedByTheCompensatedTier) {
  const int length = (1 << 20) + 1;
  Arrays arrays("sum f32 " + std::to_string(length), {std::vector<double>(length, 0.5)});
  const Verdict verdict = arrays.judged({length * 0.5 * 1.02});
  EXPECT_EQ(outcome(verdict), "inaccurate");
  EXPECT_EQ(verdict.worst.value().tier, Tier::compensated);
  EXPECT_EQ(outcome(arrays.judged({length * 0.5 * 1.01})), "pass");
}

TEST(SpecialValues, MustMeetTheirClass) {
  EXPECT_EQ(outcome("log f32 2", {{-1, 0}}, {nan, -inf}), "pass");
  EXPECT_EQ(outcome("log f32 1", {{-1}}, {0}), "non_finite");
  EXPECT_EQ(outcome("log f32 1", {{0}}, {inf}), "non_finite");
  EXPECT_EQ(outcome("log f32 1", {{2}}, {nan}, {.ulps = 1e30}), "non_finite");
  EXPECT_EQ(outcome("max f32 3", {{1, nan, 2}}, {2}), "non_finite");
  EXPECT_EQ(outcome("logcumsumexp f32 3", {{-inf, -inf, 1}}, {-inf, -inf, 1}), "pass");
  EXPECT_EQ(outcome("logcumsumexp f32 3", {{-inf, -inf, 1}}, {-inf, nan, 1}), "non_finite");
}

TEST(SpecialValues, PassEitherWayAtTheEdgeOfOverflow) {
  EXPECT_EQ(outcome("add f16 2", {{65504, 65504}, {16, 16}}, {inf, 65504}), "pass");
  EXPECT_EQ(outcome("add f16 1", {{65504}, {15}}, {inf}), "non_finite");
  EXPECT_EQ(outcome("add f16 1", {{65504}, {17}}, {65504}), "inaccurate");
  EXPECT_EQ(outcome("exp f16 1", {{100}}, {65504}), "non_finite");
  EXPECT_EQ(outcome("exp f64 2", {{1e300, 710}}, {inf, inf}), "pass");
  EXPECT_EQ(outcome("exp f8e4m3 3", {{7, 7, 448}}, {nan, 448, 448}), "pass");
  EXPECT_EQ(outcome("exp f8e4m3 1", {{6}}, {nan}), "non_finite");
  EXPECT_EQ(outcome("exp f8e5m2 2", {{12, 12}}, {inf, 57344}), "pass");
}

TEST(SpecialValues, PassInEachUsualForm) {
  EXPECT_EQ(outcome("softmax f32 2x1", {{-inf, -inf}}, {0, nan}), "pass");
  EXPECT_EQ(outcome("softmax f32 1", {{-inf}}, {1}), "non_finite");
  EXPECT_EQ(outcome("softmax f32 2", {{-inf, 0}}, {nan, 1}), "non_finite");
  EXPECT_EQ(outcome("silu f32 2", {{-inf, -inf}}, {0, nan}), "pass");
  EXPECT_EQ(outcome("gelu f32 2", {{-inf, -inf}}, {0, nan}), "pass");
  EXPECT_EQ(outcome("gelu f32 1", {{inf}}, {nan}), "non_finite");
  EXPECT_EQ(outcome("swiglu f16 3", {{-30, -30, -inf}, {inf, inf, 1}}, {-inf, nan, nan}), "pass");
  EXPECT_EQ(outcome("swiglu f32 1", {{-30}, {inf}}, {nan}), "non_finite");
  EXPECT_EQ(outcome("logcumsumexp f32 2", {{inf, 0}}, {inf, nan}), "pass");
  EXPECT_EQ(outcome("rms_norm f32 3", {{inf, 1, 1}, {1, 1, 1}}, {nan, 0, nan}), "pass");
}

TEST(SpecialValues, AreExcusedWhereTheTextbookOverflows) {
  Arrays arrays("sum f32 3", {{3e38, 3e38, -3e38}});
  const Verdict excused = arrays.judged({inf});
  EXPECT_EQ(outcome(excused), "pass");
  EXPECT_EQ(excused.counts.excused, 1);
  EXPECT_EQ(excused.counts.checked, 0);
  EXPECT_EQ(outcome(arrays.judged({inf}, {.full_range = true})), "non_finite");
  EXPECT_EQ(outcome("sum f32 3", {{3e38, 3e38, nan}}, {0}), "non_finite");
  EXPECT_EQ(outcome("logcumsumexp_grad f32 1", {{100}, {1}, {0}}, {nan}), "pass");
  EXPECT_EQ(outcome("logcumsumexp_grad f32 1", {{80}, {1}, {0}}, {nan}), "non_finite");
  EXPECT_EQ(outcome("rms_norm f32 1", {{0}, {3e38}}, {nan}), "pass");
  EXPECT_EQ(outcome("layer_norm f32 2", {{1e10, -1e10}, {1e30, 1}, {0, 0}}, {inf, -1}), "pass");
  EXPECT_EQ(outcome("layer_norm f32 2", {{1, 1}, {inf, 1}, {0, 0}}, {-inf, 0}), "pass");
  EXPECT_EQ(outcome("layer_norm f32 2", {{1, 1}, {inf, 1}, {0, 0}}, {nan, nan}), "non_finite");
  EXPECT_EQ(outcome("layer_norm f32 2", {{1, 1}, {nan, 1}, {0, 0}}, {inf, 0}), "non_finite");
  EXPECT_EQ(outcome("layer_norm f32 2", {{1, nan}, {inf, 1}, {0, 0}}, {inf, nan}), "non_finite");
  EXPECT_EQ(outcome("sum f16 3", {{6e4, 6e4, -6e4}}, {inf}), "non_finite");
}

TEST(SpecialValues, MayBeFlushedOrSignedOnlyAsTheBudgetSays) {
  EXPECT_EQ(outcome("mul f32 1", {{0x1p-126}, {0.5}}, {0}), "inaccurate");
  EXPECT_EQ(outcome("mul f32 1", {{0x1p-126}, {0.5}}, {0}, {.flush_subnormals = true}), "pass");
  EXPECT_EQ(outcome("mul f32 1", {{0x1p-130}, {0x1p30}}, {0}, {.flush_subnormals = true}), "pass");
  EXPECT_EQ(outcome("mul f32 1", {{0x1p-120}, {0.5}}, {0}, {.flush_subnormals = true}),
            "inaccurate");
  EXPECT_EQ(outcome("mul f32 1", {{-1}, {0}}, {0}), "pass");
  EXPECT_EQ(outcome("mul f32 1", {{-1}, {0}}, {0}, {.signed_zeros = true}), "inaccurate");
}

TEST(Indices, MayNameAnyOfEqualMaxima) {
  EXPECT_EQ(outcome("argmax f32 4", {{1, 3, 2, 3}}, {3}), "pass");
  EXPECT_EQ(outcome("argmax f32 4", {{1, 3, 2, 3}}, {3}, {.first_of_ties = true}), "inaccurate");
  EXPECT_EQ(outcome("argmax f32 2x2", {{1, 3, 3, 2}}, {2, 0}), "inaccurate");
  EXPECT_EQ(outcome("argmax f32 2x2", {{1, 3, 3, 2}}, {1, -1}), "inaccurate");
  EXPECT_EQ(outcome("argmax f32 2", {{-0.0, 0}}, {0}), "pass");
  EXPECT_EQ(outcome("argmax f32 3", {{inf, nan, nan}}, {2}), "pass");
  EXPECT_EQ(outcome("argmax f32 3", {{inf, nan, nan}}, {0}), "inaccurate");
  EXPECT_EQ(outcome("cummax.indices i8 3", {{5, 1, 5}}, {0, 0, 2}), "pass");
  EXPECT_EQ(outcome("cummax.indices i8 3", {{5, 1, 5}}, {0, 2, 2}), "inaccurate");
}

TEST(Norms, PassARunningVarianceThatLosesASpreadOfOneUlp) {
  const std::string line = "layer_norm f32 2 eps=1e-12";
  EXPECT_EQ(outcome(line, {{1e6 + 0.0625, 1e6}, {1, 1}, {0, 0}}, {62500, 0}), "pass");
  EXPECT_EQ(outcome(line, {{1e6 + 64, 1e6}, {1, 1}, {0, 0}}, {1.5, -1}), "inaccurate");
}

TEST(Casts, RoundOnceAndExcuseWhatAnIntegerCannotHold) {
  EXPECT_EQ(outcome("cast f64 1 out.dtype=f16", {{1 + 0x1p-11 + 0x1p-40}}, {1}), "inaccurate");
  EXPECT_EQ(outcome("cast i64 1 out.dtype=f32", {{0x1p52 + 0x1p28 + 1}}, {0x1p52}), "inaccurate");
  EXPECT_EQ(outcome("cast i32 1 out.dtype=i8", {{200}}, {-56}), "pass");
  Arrays arrays("cast f32 4 out.dtype=i8", {{-128.5, 1.9, 128, nan}});
  EXPECT_EQ(arrays.judged({-128, 1, -128, 0}).counts.excused, 2);
  EXPECT_EQ(outcome(arrays.judged({-128, 2, -128, 0})), "inaccurate");
  EXPECT_EQ(outcome(arrays.judged({-128, 1, 127, 0}, {.full_range = true})), "pass");
  EXPECT_EQ(outcome(arrays.judged({-128, 1, -128, 0}, {.full_range = true})), "inaccurate");
}

TEST(Products, AreExactOnlyForFactorsThatNoMatrixUnitRounds) {
  const Budget tf32 = {.steps = 4, .narrow = Narrow::tf32};
  EXPECT_EQ(outcome("matmul f32 1x2,2x1", {{2048, 1}, {2, 1}}, {4096}, tf32), "inaccurate");
  EXPECT_EQ(outcome("matmul f32 1x1", {{4097}, {1}}, {4096}, tf32), "pass");
  EXPECT_EQ(outcome("matmul f32 1x1", {{4097}, {1}}, {4096}), "inaccurate");
}

TEST(Products, TakeASubnormalFactorForTheSmallestNormalOne) {
  const Budget tf32 = {.steps = 4, .narrow = Narrow::tf32};
  EXPECT_EQ(outcome("matmul f32 1x1", {{0x1p100}, {0x1p-145}}, {0}, tf32), "pass");
  EXPECT_EQ(outcome("matmul f32 1x1", {{0x1p100}, {0x1p-130}}, {0}, tf32), "inaccurate");
  EXPECT_EQ(outcome("matmul f32 1x1", {{0x1p100}, {0x1p-140}}, {0}), "inaccurate");
}

TEST(Products, ExcuseWhatTf32CannotHoldOnlyUnderSteps) {
  const Budget tf32 = {.steps = 4, .narrow = Narrow::tf32};
  Arrays arrays("matmul f32 1x1", {{0x1.fffffep127}, {0}});
  EXPECT_EQ(arrays.judged({nan}, tf32).counts.excused, 1);
  EXPECT_EQ(outcome(arrays.judged({nan})), "non_finite");
}

TEST(Products, MayMultiplyThePaddingOrSkipIt) {
  const std::string line = "conv2d f32 1x1x1x1,1x1x1x3 padding=0,1";
  EXPECT_EQ(outcome(line, {{2}, {inf, 3, 1}}, {6}), "pass");
  EXPECT_EQ(outcome(line, {{2}, {inf, 3, 1}}, {nan}), "pass");
  EXPECT_EQ(outcome(line, {{2}, {5, 3, 1}}, {nan}), "non_finite");
}

TEST(Products, AreSampledAtBothEndsAndTheCrossings) {
  Arrays arrays("matmul f16 70000x4096,4096x70000", {});
  const Pieces pieces{70000LL * 70000 / 50, 50, 70000.0 * 70000 * 4096};
  const std::vector<std::int64_t> sample = sample_of(arrays.problem(), pieces);
  EXPECT_THAT(sample, testing::IsSupersetOf<std::int64_t>(
                          {0, pieces.count - 1, (1LL << 31) / 50, (1LL << 32) / 50}));
  EXPECT_NEAR(static_cast<double>(sample.size()) * 50 * 4096, 2 * 70000.0 * 78192, 1e8);
  EXPECT_EQ(sample_of(arrays.problem(), {1000, 50, 1e10}).size(), 1000);
}

TEST(Screen, CountsEveryWrongElementAndKeepsTheWorst) {
  constexpr int count = 40'000;
  Arrays arrays("add f32 40000", {std::vector<double>(count, 1), std::vector<double>(count, 2)});
  std::vector<double> got(count, 3);
  for (int i = 0; i < count; i += 2) {
    got[i] = 4 + i % 7;
  }
  got[31'000] = 100;
  const Verdict finite = arrays.judged(got);
  EXPECT_EQ(finite.counts.wrong, count / 2);
  EXPECT_EQ(finite.errors.abs, 97);
  std::fill(got.begin() + 30'001, got.end(), nan);
  EXPECT_EQ(arrays.judged(got).counts.wrong, 15'001 + 9'999);
}

TEST(Attention, AllowsItsRoundedProbabilitiesAndExcusesMaskedInfinities) {
  const std::vector<std::vector<double>> inputs = {{0}, {0, 0}, {1, -1}};
  const std::string line = "attention f16 1x1x1x1,1x1x2x1";
  EXPECT_EQ(outcome(line, inputs, {0x1p-11}, {.steps = 1}), "pass");
  EXPECT_EQ(outcome(line, inputs, {0x1p-10}, {.steps = 1}), "inaccurate");
  EXPECT_EQ(outcome(line, inputs, {0x1p-11}), "inaccurate");
  EXPECT_EQ(Arrays(line + " causal=1", {{0}, {0, 0}, {1, inf}}).judged({nan}).counts.excused, 1);
  EXPECT_EQ(outcome(line + " causal=1", inputs, {nan}), "non_finite");
  EXPECT_EQ(outcome(line, {{0}, {0, nan}, {1, 1}}, {1}), "non_finite");
}

TEST(Poison, IsUnwrittenEvenWhereNanIsRight) {
  Arrays arrays("log f16 2", {{1, -1}});
  arrays.bits = {0, Arrays::f16_poison};
  EXPECT_EQ(outcome(arrays.judged_bits()), "unwritten");
  arrays.bits = {Arrays::f16_poison, Arrays::f16_poison};
  EXPECT_THAT(arrays.judged_bits().detail,
              testing::HasSubstr("2 of 2 elements were never written"));
}

TEST(Poison, MayBeANanThatASweepPassedIn) {
  Arrays arrays("log f16 1 values=bits(0x7f5a)", {{nan}});
  arrays.bits = {Arrays::f16_poison};
  EXPECT_EQ(outcome(arrays.judged_bits()), "pass");
  EXPECT_EQ(outcome(judge(arrays.problem(), {.follows_poison = true}, arrays)), "unwritten");
  arrays.inputs = {{1}};
  EXPECT_EQ(outcome(arrays.judged_bits()), "unwritten");
}

TEST(Integers, WrapAtTheOutputsWidth) {
  EXPECT_EQ(outcome("cumsum i8 2", {{127, 1}}, {127, -128}), "pass");
  EXPECT_EQ(outcome("cumsum i8 2", {{127, 1}}, {127, 127}, {.ulps = 1000}), "inaccurate");
  EXPECT_EQ(outcome("sum i8 2 out.dtype=i64", {{127, 1}}, {128}), "pass");
  EXPECT_EQ(outcome("sum i8 2 out.dtype=i64", {{127, 1}}, {-128}), "inaccurate");
}

}  // namespace
}  // namespace ulpfuzz
