// What a traced formula allows a kernel, and what it refuses of a user.
#include <gmock/gmock.h>

#include <ulpfuzz/errors.hpp>

#include "arrays.hpp"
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
  EXPECT_FALSE(passes(near, {2 - 0x1p-8}));
  Arrays far("rounds f32 1", {{tie + 0x1p-14}, {3}});
  EXPECT_TRUE(passes(far, {2 + 0x1p-9}));
  EXPECT_FALSE(passes(far, {2}));
  EXPECT_FALSE(passes(far, {2 + 0x1p-10}));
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
    define_op(text);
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
      {"sort %0", "sort cannot be traced"},
      {"constant 2\nslice %0 -1 none %2 1", "does not lie within an axis of n in every case"},
      {"split_last %0 4", "declare that axis as 4*groups"},
      {"astype %0 i32", "a formula has only floats and masks"},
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
