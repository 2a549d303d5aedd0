// What a traced formula allows a kernel, and what it refuses of a user.
#include <numeric>

#include <gmock/gmock.h>

#include "arrays.hpp"
#include "core/case/work.hpp"
#include "core/util/errors.hpp"
#include "traced_samples.hpp"

namespace ulpfuzz {
namespace {

namespace f = formula;
using f::Array;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr double u = 0x1p-24;

bool passes(Arrays& arrays, const std::vector<double>& got) {
  const Verdict verdict = arrays.judged(got);
  EXPECT_EQ(verdict.counts.excused, 0);
  return verdict.outcome == Outcome::pass;
}

TEST(TracedBounds, ADifferenceKeepsTheErrorOfItsTerms) {
  define_traced("cancels", [] { f::output("out", exp(f::input("x", "...")) - 1); });
  Arrays arrays("cancels f32 1", {{0x1p-20}});
  const double exact = std::expm1(0x1p-20);
  EXPECT_TRUE(passes(arrays, {exact + 8 * u}));
  EXPECT_FALSE(passes(arrays, {exact + 32 * u}));

  define_traced("keeps", [] { f::output("out", expm1(f::input("x", "..."))); });
  Arrays careful("keeps f32 1", {{0x1p-20}});
  EXPECT_FALSE(passes(careful, {exact + u / 1024}));
}

TEST(TracedBounds, ARoundingGoesEitherWayOnlyNearATie) {
  define_traced("rounds", [] {
    const Array x = f::input("x", "...");
    f::output("out", astype(x / f::input("y", "..."), "f16") * 2);
  });
  const double tie = 3 * (1 + 0x1p-11);
  Arrays near("rounds f32 1", {{tie + 8 * u}, {3}});
  EXPECT_TRUE(passes(near, {2}));
  EXPECT_TRUE(passes(near, {2 + 0x1p-9}));
  EXPECT_FALSE(passes(near, {2 - 0x1p-7}));
  Arrays far("rounds f32 1", {{tie + 0x1p-14}, {3}});
  EXPECT_TRUE(passes(far, {2 + 0x1p-9}));
  EXPECT_FALSE(passes(far, {2}));
  EXPECT_FALSE(passes(far, {2 + 0x1p-10}));
}

TEST(TracedBounds, TheOtherSideOfATiePassesThroughACurveAndALastRounding) {
  define_traced("curves", [] {
    const Array x = f::input("x", "...");
    f::output("out", exp(astype(x / f::input("y", "..."), "bf16")));
  });
  Arrays curved("curves f32 1", {{3 * 8.84375 - 32 * u}, {3}});
  EXPECT_TRUE(passes(curved, {std::exp(8.8125)}));
  EXPECT_TRUE(passes(curved, {std::exp(8.875)}));

  define_traced("weighs", [] {
    const Array x = f::input("x", "...");
    const Array part = astype(x / f::input("y", "...: f32"), "f16");
    f::output("out", part * f::input("weight", "..."));
  });
  // The one side is just below a power of two, where the other rounds twice as coarsely.
  for (int step = 0; step < 1024; ++step) {
    const double low = 1 + step * 0x1p-10;
    const double weight = round_to(format_of(Dtype::f16), 2 / low);
    Arrays arrays("weighs f16 1", {{1}, {1 / (low + 0x1p-11)}, {weight}});
    ASSERT_TRUE(passes(arrays, {low * weight}) && passes(arrays, {(low + 0x1p-10) * weight}))
        << low;
  }
}

TEST(TracedBounds, AnOptionalRoundingMayHappenOrNot) {
  define_op({"op narrows\ninput x n\nnarrow %0 bf16\nadd %1 %1\noutput out %2"});
  Arrays between("narrows f32 1", {{1 + 0x1p-9}});
  EXPECT_TRUE(passes(between, {2}));
  EXPECT_TRUE(passes(between, {2 + 0x1p-8}));
  EXPECT_FALSE(passes(between, {2 + 0x1p-5}));
  Arrays held("narrows f32 1", {{1}});
  EXPECT_FALSE(passes(held, {2 + 0x1p-12}));
}

TEST(TracedBounds, RoundingsAddUpOnlyWhereTheirValuesAreAlike) {
  define_op({"op adds_narrow\ninput x n\nnarrow %0 bf16\nsum %1 all drop\noutput out %2"});
  constexpr int count = 4096;
  constexpr double lost = 0x1.fp-9;  // Nearly half a step of bf16.
  Arrays repeated("adds_narrow f32 4096", {std::vector(count, 1 + lost)});
  EXPECT_TRUE(passes(repeated, {count}));

  std::vector<double> distinct(count);
  for (int i = 0; i < count; ++i) {
    distinct[i] = 1 + lost - i * 0x1p-23;
  }
  Arrays clustered("adds_narrow f32 4096", {distinct});
  EXPECT_TRUE(passes(clustered, {count}));

  for (int i = 0; i < count; ++i) {
    distinct[i] = 1 + i * 0x1p-16;
  }
  const double exact = std::accumulate(distinct.begin(), distinct.end(), 0.0);
  Arrays varied("adds_narrow f32 4096", {distinct});
  EXPECT_TRUE(passes(varied, {exact - count * lost / 4}));
  EXPECT_FALSE(passes(varied, {exact - count * lost}));
}

TEST(TracedBounds, AMaskedLineHasTheSpecialValuesOfTheBuiltInOps) {
  const std::vector<double> masked(2, -std::numeric_limits<double>::infinity());
  define_traced("shares", [] { f::output("out", softmax(f::input("x", "... n"), -1)); });
  Arrays shares("shares f32 2", {masked});
  EXPECT_EQ(shares.judged({NAN, NAN}).outcome, Outcome::pass);
  EXPECT_EQ(shares.judged({0, 0}).outcome, Outcome::pass);
  EXPECT_EQ(shares.judged({0.5, 0.5}).outcome, Outcome::fail);

  define_traced("log_of_total", [] { f::output("out", logsumexp(f::input("x", "... n"), -1)); });
  Arrays total("log_of_total f32 2", {masked});
  EXPECT_TRUE(passes(total, {masked[0]}));
  EXPECT_FALSE(passes(total, {NAN}));
}

TEST(TracedBounds, ProductsInAnotherOrderMayUnderflowButNotFlush) {
  define_traced("nests", [] {
    const Array x = f::input("x", "...");
    const Array y = f::input("y", "...");
    f::output("out", (x * y + 0x1p-140) * f::input("z", "..."));
  });
  Arrays arrays("nests f32 1", {{0x1p16}, {0x1.234p-72}, {0x1p-72}});
  EXPECT_TRUE(passes(arrays, {0x1.2p-128}));
  EXPECT_FALSE(passes(arrays, {0}));
}

TEST(TracedBounds, ASumOverSeveralAxesIsOneSum) {
  define_traced("pools", [] { f::output("out", mean(f::input("x", "h w"), {0, 1})); });
  Arrays arrays("pools f32 128x128", {std::vector(128UL * 128, 0.1)});
  const std::vector<float> terms(arrays.inputs[0].begin(), arrays.inputs[0].end());
  const float serial = std::accumulate(terms.begin(), terms.end(), 0.0F);
  EXPECT_TRUE(passes(arrays, {serial / (128 * 128)}));
  EXPECT_FALSE(passes(arrays, {0.1002}));
  Arrays cancelling("pools f32 2x2", {{1e38, -1e38, 1e38, -1e38}});
  EXPECT_EQ(cancelling.judged({NAN}).counts.excused, 1);
}

TEST(TracedBounds, FactorsAndDivisorsGoInAnyOrder) {
  define_traced("steps", [] {
    const Array m = f::input("m", "...");
    const Array divisor = f::input("divisor", "...");
    f::output("out", 0.001 * m / (divisor * f::input("other", "...")));
  });
  EXPECT_EQ(Arrays("steps f32 1", {{1e38}, {0.125}, {2}}).judged({INFINITY}).counts.excused, 1);
  EXPECT_EQ(Arrays("steps f32 1", {{INFINITY}, {1e30}, {1e30}}).judged({NAN}).counts.excused, 1);
  EXPECT_EQ(Arrays("steps f32 1", {{1e36}, {0.125}, {2}}).judged({INFINITY}).counts.wrong, 1);
  EXPECT_EQ(Arrays("steps f32 1", {{1e30}, {1e20}, {1e20}}).judged({0}).counts.excused, 1);
  EXPECT_EQ(Arrays("steps f32 1", {{1e30}, {1e19}, {1e19}}).judged({0}).counts.wrong, 1);
  EXPECT_EQ(Arrays("steps f32 1", {{1e-30}, {1e-19}, {1e-19}}).judged({1}).counts.excused, 1);
}

TEST(TracedBounds, AVarianceIsExcusedWhereTheSquaresOfItsInputsOverflow) {
  define_traced("spreads", [] { f::output("out", var(f::input("x", "... n"), -1)); });
  EXPECT_EQ(Arrays("spreads f32 2", {{0x1.8p64, 0x1.9p64}}).judged({NAN}).counts.excused, 1);
  EXPECT_EQ(Arrays("spreads f32 2", {{0x1.8p60, 0x1.9p60}}).judged({NAN}).counts.wrong, 1);
}

TEST(TracedBounds, ASumThatLosesATermIsExactInNoTier) {
  define_traced("logs_a_sum", [] {
    const Array x = f::input("x", "n");
    const Array total = x + f::input("residual", "n");
    f::output("out", log(total) + astype(total, "f32") * 0.0);
  });
  for (const double lost : {1e-15, 1e-18, 1e-25}) {
    Arrays arrays("logs_a_sum f32 1", {{1}, {lost}});
    EXPECT_TRUE(passes(arrays, {0})) << lost;
    EXPECT_FALSE(passes(arrays, {400 * u})) << lost;
  }
}

TEST(TracedSignature, KnowsTheEffortOfADimensionThatIsUsedTwice) {
  define_traced("correlates", [] {
    const Array x = f::input("x", "... t d");
    f::output("out", amax(matmul(x, swapaxes(x, -1, -2)), -1));
  });
  EXPECT_EQ(effort_of(case_of("correlates f32 2x100x3"), find_op("correlates").signature), 60'000);
}

TEST(TracedBounds, ABranchIsOpenOnlyWhereItsConditionIsInDoubt) {
  define_traced("branches", [] {
    const Array x = f::input("x", "...");
    f::output("out", where(x / 3 > 1, 10, 20));
  });
  Arrays near("branches f32 1", {{3 + 4 * u}});
  EXPECT_TRUE(passes(near, {10}));
  EXPECT_TRUE(passes(near, {20}));
  Arrays far("branches f32 1", {{3.001}});
  EXPECT_TRUE(passes(far, {10}));
  EXPECT_FALSE(passes(far, {20}));
}

TEST(TracedBounds, ASumOfWholeNumbersAndAMoveAreExact) {
  define_traced("adds", [] { f::output("out", sum(f::input("x", "... n"), -1)); });
  Arrays whole("adds f32 3", {{1e6, 1, 2}});
  EXPECT_TRUE(passes(whole, {1000003}));
  EXPECT_FALSE(passes(whole, {1000003.125}));

  define_traced("moves", [] { f::output("out", slice(f::input("x", "n"), 0, {}, {}, -1)); });
  Arrays moved("moves f32 2", {{1, 3}});
  EXPECT_THAT(moved.exact_values(), ElementsAre(3, 1));
  EXPECT_FALSE(passes(moved, {3, 1 + 2 * u}));
}

TEST(TracedBounds, OnlyWhatOverflowsOnTheWayIsExcused) {
  define_traced("squares", [] { f::output("out", sqrt(square(f::input("x", "...")))); });
  Arrays arrays("squares f32 3", {{1e30, 1e15, NAN}});
  const Verdict verdict = arrays.judged({INFINITY, 1e15, NAN});
  EXPECT_EQ(verdict.outcome, Outcome::pass);
  EXPECT_EQ(verdict.counts.excused, 1);
  EXPECT_EQ(arrays.judged({1e30, INFINITY, NAN}).counts.wrong, 1);
  EXPECT_EQ(arrays.judged({1e30, 1e15, 0}).counts.wrong, 1);
}

std::string refusal_of(const std::string& text) {
  try {
    define_op({text});
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(TracedText, IsRefusedWithThePlaceAndTheReason) {
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"sum %0 -1 drop\nadd %0 %2", "[..., n] and [...] do not broadcast"},
      {"sum %0 0 keep", "depends on how many axes ... stands for"},
      {"sum %0 -1,-1 keep", "an axis is named twice"},
      {"add %0 %7", "'%7' is no earlier step"},
      {"median %0", "median cannot be traced"},
      {"constant 2\nslice %0 -1 none %2 1", "does not lie within an axis of n in every case"},
      {"split_last %0 4", "declare that axis as 4*groups"},
      {"astype %0 i3", "unknown dtype"},
      {"matmul %1 %0", "do not fit a matrix product"},
      {"input seed n", "seed has a meaning in case lines"},
      {"attribute w 1", "w is named twice"},
      {"attribute scale inf", "scale needs finite values"},
      {"constant 1\nslice %0 -1 %2 none 1\noutput part %3", "must be a multiple of one dimension"}};
  for (const auto& [steps, reason] : refusals) {
    const std::string message =
        refusal_of("op refused\ninput x ... n\ninput w n\nat f.py:7\n" + steps + "\noutput out %0");
    EXPECT_THAT(message, testing::StartsWith("f.py:7: in the op refused: "));
    EXPECT_THAT(message, HasSubstr(reason));
  }
}

TEST(TracedText, DefinesANameOnce) {
  const std::string steps = "\ninput x ...\nexp %0\noutput out %1";
  EXPECT_THAT(refusal_of("op exp" + steps), HasSubstr("the op exp is built in"));
  EXPECT_EQ(refusal_of("at a.py:1\nop once" + steps), "accepted");
  EXPECT_EQ(refusal_of("at b.cu:2\nop once" + steps), "accepted");
  EXPECT_THAT(refusal_of("op once\ninput x ...\noutput out %0"),
              HasSubstr("has another formula at a.py:1"));
}

}  // namespace
}  // namespace ulpfuzz
