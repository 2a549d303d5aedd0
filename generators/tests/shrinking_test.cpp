#include <functional>

#include <gtest/gtest.h>

#include "core/case/attributes.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/shrinker.hpp"
#include "generators/mutate/value_changes.hpp"
#include "sample_cases.hpp"

namespace ulpfuzz {
namespace {

std::string shrunk(const std::string& line, const std::function<bool(const Case&)>& fails,
                   const Domain& domain = widest) {
  Case best = parse_case(line, sample_signatures());
  const Signature& signature = op(best.op);
  const TargetInfo target = target_of(signature, domain);
  Shrinker shrinker(best, signature, target);
  while (const std::optional<Case> candidate = shrinker.next_candidate()) {
    if (fails(*candidate)) {
      best = *candidate;
      shrinker.accept();
    }
  }
  return to_line(best, signature);
}

TEST(Shrinking, DropsAllThatDoesNotMatter) {
  EXPECT_EQ(shrunk("add f32 4x1x9,7x1 a.order=2,0,1 b.offset=3 out.step=2,1,-1 seed=9",
                   [](const Case&) { return true; }),
            "add f32 scalar a.values=constant(1) b.values=constant(1) seed=0");
  EXPECT_EQ(shrunk("cross_entropy_grad f16 3x4x50 labels.values=constant(49) dy.step=2,1",
                   [](const Case& c) { return is_strided(c.inputs[2].layout); }),
            "cross_entropy_grad f16 1x1 probabilities.values=constant(1) labels.values=constant(0) "
            "dy.values=constant(1) dy.step=2 seed=0");
}

TEST(Shrinking, ReachesNamedDimensionsAndAttributes) {
  EXPECT_EQ(shrunk("matmul f32 3x1x40x77,5x77x9",
                   [](const Case& c) { return c.inputs[0].shape.back() % 8 == 5; }),
            "matmul f32 1x5,5x1 a.values=constant(1) b.values=constant(1) seed=0");
  EXPECT_EQ(shrunk("conv2d f32 2x6x9x9,9x2x3x3 groups=3 stride=3 padding=2 dilation=2",
                   [](const Case& c) { return attribute_of(c, "stride").integers[1] > 1; }),
            "conv2d f32 1x1x1x1 stride=1,2 padding=0,0 dilation=1,1 groups=1 x.values=constant(1) "
            "weight.values=constant(1) seed=0");
  EXPECT_EQ(shrunk("attention f32 2x8x50x16,2x2x50x16 causal=1 scale=0.3",
                   [](const Case& c) {
                     return c.inputs[0].shape[2] > 4 &&
                            c.inputs[0].shape[2] == c.inputs[1].shape[2];
                   }),
            "attention f32 1x1x5x1 causal=0 q.values=constant(1) k.values=constant(1) "
            "v.values=constant(1) seed=0");
  EXPECT_EQ(shrunk("transpose f32 4x5x6 perm=2,0,1",
                   [](const Case& c) { return c.inputs[0].shape != c.outputs[0].shape; }),
            "transpose f32 1x2 perm=1,0 values=constant(1) seed=0");
}

TEST(Shrinking, KeepsARemainder) {
  const auto tail = [](const Case& c) {
    const std::int64_t length = line_length(c, c.inputs[0]);
    return length > 128 && length % 128 == 77;
  };
  EXPECT_EQ(shrunk("softmax f32 5x3917 seed=3", tail),
            "softmax f32 205 axis=0 values=constant(1) seed=0");
}

TEST(Shrinking, FindsAThreshold) {
  EXPECT_EQ(
      shrunk("exp f16 4198403x1024", [](const Case& c) { return largest_operand(c) > two_31; }),
      "exp f16 2147483649 values=constant(1) seed=0");
}

TEST(Shrinking, HasCandidatesForEveryLargeCase) {
  for (const Signature& signature : sample_signatures()) {
    const TargetInfo target = target_of(signature, widest);
    for (const Case& test : planned(signature.name, Dtype::f16, 100, &Plan::large)) {
      ASSERT_TRUE(Shrinker(test, signature, target).next_candidate()) << to_line(test, signature);
    }
  }
}

std::string line_behind(const std::string& line, const Shape& position) {
  const Case test = parse_case(line, sample_signatures());
  const std::vector<Case> slices = slices_through(test, op(test.op), 0, position, 16);
  return slices.empty() ? "none" : to_line(slices.front(), op(test.op));
}

TEST(Shrinking, SpellsOutTheValuesBehindAnElement) {
  EXPECT_EQ(line_behind("add f32 4x1x9,7x1 a.at=23:5 b.at=6:-0.5", {2, 6, 5}),
            "add f32 1x1x1,1x1 a.values=[5] b.values=[-0.5] seed=0");
  EXPECT_EQ(line_behind("sum i8 2x3x4 axis=1 at=14:1,18:2,22:-3", {1, 2}),
            "sum i8 1x3x1 axis=1 values=[1,2,-3] seed=0");
  EXPECT_EQ(
      line_behind("cross_entropy_grad f32 9x2 at=10:0.25,11:0.75 labels.at=5:1 dy.at=5:3", {5, 1}),
      "cross_entropy_grad f32 1x2 probabilities.values=[0.25,0.75] labels.values=[1] dy.values=[3] "
      "seed=0");
  EXPECT_EQ(line_behind("softmax f32 2x17", {0, 0}), "none");
  EXPECT_EQ(line_behind("softmax f32 2x3 values=constant(1)", {0, 0}),
            "softmax f32 1x3 axis=1 values=constant(1) seed=0");
}

TEST(Shrinking, StaysInTheDomain) {
  EXPECT_EQ(shrunk("softmax f32 50x800", [](const Case&) { return true; },
                   {.min_rank = 2, .multiple_of = 8}),
            "softmax f32 1x8 axis=1 values=constant(1) seed=0");
}

}  // namespace
}  // namespace ulpfuzz
