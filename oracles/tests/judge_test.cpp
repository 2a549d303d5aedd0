#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "arrays.hpp"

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

class EveryOp : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] Arrays arrays_in(Dtype dtype) const {
    Arrays arrays(GetParam() + " " + std::string(name_of(dtype)) + " 60x9", {});
    std::mt19937_64 random(1);
    for (const Operand& input : arrays.test.inputs) {
      for (double& value : arrays.inputs.emplace_back(element_count(input.shape))) {
        value = is_integer(input.dtype)
                    ? static_cast<double>(random() % 9)
                    : round_to(format_of(dtype),
                               0.05 + static_cast<double>(random() >> 11) * 0x1.dp-54);
      }
    }
    return arrays;
  }

  [[nodiscard]] std::vector<Dtype> dtypes() const {
    const bool integers = find_signature(op_signatures(), GetParam()).takes_integers;
    return {all_dtypes.begin(),
            integers ? all_dtypes.end() : std::ranges::find(all_dtypes, Dtype::i8)};
  }
};

TEST_P(EveryOp, PassesTheRoundedResultButNotZerosOrOneWrongElement) {
  for (const Dtype dtype : dtypes()) {
    SCOPED_TRACE(name_of(dtype));
    Arrays arrays = arrays_in(dtype);
    std::vector<double> got = arrays.exact_values();
    const Verdict right = arrays.judged(got, {.slack = 0.01, .growth = Growth::none});
    EXPECT_EQ(outcome(right), "pass") << right.detail;
    EXPECT_EQ(right.counts.checked, std::ssize(got));
    EXPECT_EQ(outcome(arrays.judged(std::vector<double>(got.size(), 0))), "inaccurate");

    const auto largest = std::ranges::max_element(got, {}, [](double x) { return std::abs(x); });
    *largest = is_integer(dtype) ? *largest + 1
                                 : *largest * (1 - std::max(2 * format_of(dtype).epsilon(),
                                                            dtype == Dtype::f64 ? 1e-13 : 1e-4));
    const Verdict wrong = arrays.judged(got);
    EXPECT_EQ(outcome(wrong), "inaccurate");
    EXPECT_EQ(wrong.counts.wrong, 1);
    EXPECT_EQ(wrong.worst.value().index, largest - got.begin());
  }
}

TEST_P(EveryOp, FailsTruncationInNarrowDtypes) {
  for (const Dtype dtype : {Dtype::f16, Dtype::bf16, Dtype::f8e4m3, Dtype::f8e5m2}) {
    Arrays arrays = arrays_in(dtype);
    const std::vector<double> exact = arrays.exact_values();
    arrays.judged(exact);
    bool inexact = false;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const auto size = [&](std::uint64_t bits) {
        return std::abs(decode(format_of(dtype), bits));
      };
      if (const double excess = size(arrays.bits[i]) - std::abs(exact[i]); excess > 0) {
        --arrays.bits[i];
        inexact = inexact || std::abs(exact[i]) - size(arrays.bits[i]) > excess;
      }
    }
    // A maximum is one of its inputs, and products of 3-bit significands round up only in a tie.
    const bool harmless =
        GetParam().starts_with("max") || (GetParam() == "mul" && dtype == Dtype::f8e5m2);
    EXPECT_EQ(inexact, !harmless);
    EXPECT_EQ(outcome(arrays.judged_bits()), inexact ? "inaccurate" : "pass") << name_of(dtype);
  }
}

INSTANTIATE_TEST_SUITE_P(Judge, EveryOp, testing::ValuesIn(all_op_names()),
                         [](const auto& test) { return test.param; });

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
}

TEST(SpecialValues, AreExcusedWhereTheTextbookOverflows) {
  Arrays arrays("sum f32 3", {{3e38, 3e38, -3e38}});
  const Verdict excused = arrays.judged({inf});
  EXPECT_EQ(outcome(excused), "pass");
  EXPECT_EQ(excused.counts.excused, 1);
  EXPECT_EQ(excused.counts.checked, 0);
  EXPECT_EQ(outcome(arrays.judged({inf}, {.full_range = true})), "non_finite");
  EXPECT_EQ(outcome("sum f32 3", {{3e38, 3e38, nan}}, {0}), "non_finite");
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

TEST(Poison, IsUnwrittenEvenWhereNanIsRight) {
  Arrays arrays("log f16 2", {{1, -1}});
  arrays.bits = {0, Arrays::f16_poison};
  EXPECT_EQ(outcome(arrays.judged_bits()), "unwritten");
  arrays.bits = {Arrays::f16_poison, Arrays::f16_poison};
  EXPECT_THAT(arrays.judged_bits().detail,
              testing::HasSubstr("2 of 2 elements were never written"));
}

TEST(Integers, WrapAtTheOutputsWidth) {
  EXPECT_EQ(outcome("cumsum i8 2", {{127, 1}}, {127, -128}), "pass");
  EXPECT_EQ(outcome("cumsum i8 2", {{127, 1}}, {127, 127}, {.ulps = 1000}), "inaccurate");
  EXPECT_EQ(outcome("sum i8 2 out.dtype=i64", {{127, 1}}, {128}), "pass");
  EXPECT_EQ(outcome("sum i8 2 out.dtype=i64", {{127, 1}}, {-128}), "inaccurate");
}

}  // namespace
}  // namespace ulpfuzz
