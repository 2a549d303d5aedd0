#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include <gtest/gtest.h>

#include "core/case/attributes.hpp"
#include "core/case/work.hpp"
#include "generators/cases/plan.hpp"
#include "generators/mutate/reshape.hpp"
#include "sample_cases.hpp"

namespace ulpfuzz {
namespace {

using Wanted = std::vector<std::pair<std::string, std::function<bool(const Case&)>>>;

void expect_each(const std::vector<Case>& cases, const Wanted& wanted) {
  for (const auto& [name, holds] : wanted) {
    EXPECT_TRUE(std::ranges::any_of(cases, holds)) << "no case has " << name;
  }
}

TEST(Plans, StayWithinAnyDomainAndSurviveAsLines) {
  const std::vector<Domain> domains = {
      {},
      widest,
      {.min_rank = 2, .max_rank = 2, .multiple_of = 8, .last_axis_only = true},
      {.min_rank = 7, .multiple_of = 3, .same_shapes_only = true, .strides = true},
      {.max_rank = 3, .multiple_of = 4, .max_elements = 1000, .strides = true, .empty = true}};
  for (const Signature& signature : sample_signatures()) {
    for (const Domain& domain : domains) {
      const TargetInfo target = target_of(signature, domain);
      for (const Dtype dtype : {Dtype::f16, dtypes_of(target).back()}) {
        const Plan plan(target, signature, dtype, 7);
        for (int i = 0; i < 150; ++i) {
          const Case test = i < 40 ? plan.large(i) : plan.ordinary(i);
          const std::string line = to_line(test, signature);
          ASSERT_TRUE(is_runnable(test, signature, target)) << line;
          ASSERT_EQ(to_line(parse_case(line, sample_signatures()), signature), line);
        }
      }
    }
  }
}

TEST(Plans, KeepRowsWithinNarrowLabels) {
  const Signature& signature = op("cross_entropy");
  const TargetInfo target{.name = "any", .typings = {{Dtype::f32, Dtype::i32, Dtype::f32}}};
  for (int i = 0; i < 300; ++i) {
    const Case test = Plan(target, signature, Dtype::f32, 1).large(i);
    ASSERT_TRUE(is_runnable(test, signature, target)) << to_line(test, signature);
  }
}

TEST(Plans, ArePureFunctionsOfSeedTargetDtypeAndNumber) {
  const Signature& add = op("add");
  TargetInfo target = target_of(add, widest);
  const auto line = [&](Dtype dtype, std::uint64_t seed, int i) {
    return to_line(Plan(target, add, dtype, seed).ordinary(i), add);
  };
  const std::string first = line(Dtype::f32, 1, 500);
  EXPECT_NE(line(Dtype::f32, 1, 501), first);
  EXPECT_NE(line(Dtype::f32, 2, 500), first);
  EXPECT_EQ(line(Dtype::f32, 1, 500), first);
  target.name = "add/other";
  EXPECT_NE(line(Dtype::f32, 1, 500), first);
}

TEST(Plans, ReachEveryRankAndAxis) {
  std::set<std::pair<int, std::int64_t>> axes;
  for (const Case& test : planned("cumsum", Dtype::f16, 3000)) {
    axes.emplace(rank_of(test.inputs[0].shape), test.axes[0]);
  }
  EXPECT_EQ(axes.size(), 1 + 2 + 3 + 4 + 5 + 6);
  std::set<int> ranks;
  for (const Case& test : planned("exp", Dtype::f16, 500)) {
    ranks.insert(rank_of(test.inputs[0].shape));
  }
  EXPECT_EQ(ranks, (std::set{0, 1, 2, 3, 4, 5, 6}));
}

TEST(Plans, AimAtLayoutsAndBroadcasting) {
  const auto has_step = [](std::int64_t step) {
    return [step](const Case& c) { return std::ranges::count(c.inputs[1].layout.step, step) > 0; };
  };
  expect_each(
      planned("add", Dtype::f32, 2000),
      {{"both operands broadcast",
        [](const Case& c) {
          return c.inputs[0].shape != c.outputs[0].shape && c.inputs[1].shape != c.outputs[0].shape;
        }},
       {"unequal ranks",
        [](const Case& c) { return c.inputs[0].shape.size() > c.inputs[1].shape.size(); }},
       {"a step", has_step(2)},
       {"a negative stride", has_step(-1)},
       {"a stride of 0", has_step(0)},
       {"channels last",
        [](const Case& c) { return c.inputs[0].layout.order == Shape{0, 2, 3, 1}; }},
       {"a strided output", [](const Case& c) { return is_strided(c.outputs[0].layout); }},
       {"only one pointer offset",
        [](const Case& c) {
          return c.inputs[1].layout.offset > 0 &&
                 c.inputs[0].layout.offset + c.outputs[0].layout.offset == 0;
        }},
       {"in place", [](const Case& c) { return c.in_place == "b"; }},
       {"no elements", [](const Case& c) { return element_count(c.outputs[0].shape) == 0; }},
       {"65,536 rows",
        [](const Case& c) { return std::ranges::count(c.outputs[0].shape, 65536) > 0; }},
       {"two patterns",
        [](const Case& c) { return c.inputs[0].values.pattern != c.inputs[1].values.pattern; }}});
}

TEST(Plans, AimAtLongSumsAndMasks) {
  const auto length = [](const Case& c) { return line_length(c, c.inputs[0]); };
  const auto is = [](const Case& c, Pattern pattern, const std::vector<double>& arguments) {
    return c.inputs[0].values.pattern == pattern && c.inputs[0].values.arguments == arguments;
  };
  const auto has_patch = [](const Case& c, const std::function<bool(const Patch&)>& holds) {
    return std::ranges::any_of(c.inputs[0].values.along, holds);
  };
  expect_each(
      planned("sum", Dtype::f16, 8000),
      {{"ones past 2048",
        [&](const Case& c) { return length(c) > 2048 && is(c, Pattern::constant, {1}); }},
       {"2^24 terms", [&](const Case& c) { return length(c) > 1 << 24; }},
       {"several axes", [](const Case& c) { return c.axes.size() > 1; }},
       {"cancelling terms", [&](const Case& c) { return is(c, Pattern::cancelling, {8, 1}); }},
       {"2048 and -2048", [&](const Case& c) {
          return has_patch(c, [](const Patch& p) { return p.value == -2048; });
        }}});
  expect_each(planned("softmax", Dtype::f32, 3000),
              {{"only -inf", [&](const Case& c) { return is(c, Pattern::constant, {-INFINITY}); }},
               {"only +inf", [&](const Case& c) { return is(c, Pattern::constant, {INFINITY}); }},
               {"a long -inf prefix",
                [&](const Case& c) {
                  return has_patch(c, [](const Patch& p) {
                    return p.first == 0 && p.last > 1024 && p.value == -INFINITY;
                  });
                }},
               {"a last NaN", [&](const Case& c) {
                  return has_patch(
                      c, [](const Patch& p) { return p.first == -1 && std::isnan(p.value); });
                }}});
}

TEST(Plans, PutLargeCasesOnBothSidesOfEachEdge) {
  const std::vector<Case> cases = planned("softmax", Dtype::f32, 13, &Plan::large);
  for (const std::int64_t edge : {two_31 / 4, two_32 / 4, two_31, two_32}) {
    expect_each(cases, {{"just below " + std::to_string(edge),
                         [=](const Case& c) {
                           return largest_operand(c) < edge &&
                                  largest_operand(c) > edge - (1 << 17);
                         }},
                        {"just above " + std::to_string(edge), [=](const Case& c) {
                           return largest_operand(c) > edge && largest_operand(c) < edge + edge / 8;
                         }}});
  }
  expect_each(cases, {{"a small view with huge strides", [](const Case& c) {
                         return largest_operand(c) < 1 << 24 && storage_bytes(c) > 4 * two_32;
                       }}});
}

TEST(Plans, StartEveryOpPastTwoToThe32) {
  for (const Signature& signature : sample_signatures()) {
    EXPECT_GT(largest_operand(planned(signature.name, Dtype::f16, 1, &Plan::large)[0]), two_32);
    EXPECT_GT(largest_operand(planned(signature.name, Dtype::f32, 2, &Plan::large)[1]), two_32);
  }
}

TEST(Plans, GiveFastDivisionOddExtentsJustBelowTwoToThe32) {
  const std::vector<Case> cases = planned("softmax", Dtype::f16, 13 * 20, &Plan::large);
  for (std::size_t i = 4; i < cases.size(); i += 13) {
    const Shape& shape = cases[i].inputs[0].shape;
    const auto is_odd = [](std::int64_t extent) { return extent > 1 && extent % 2 == 1; };
    EXPECT_GE(std::ranges::count_if(shape, is_odd), std::max(rank_of(shape) - 1, 1));
    EXPECT_LT(element_count(shape), two_32);
    EXPECT_GT(element_count(shape), two_32 / 8 * 7);
  }
}

TEST(Plans, KeepToACapOnShapesAndLeaveOwnOutputsAlone) {
  TargetInfo target = target_of(op("sum"), widest);
  target.variants = {"a", "b", "c"};
  target.max_shapes = 30;
  target.own_outputs = true;
  const Plan plan(target, op("sum"), Dtype::f16, 1);
  for (const auto kind : {&Plan::ordinary, &Plan::large}) {
    std::set<std::string> forms;
    std::set<std::uint64_t> seeds;
    for (int i = 0; i < 600; ++i) {
      Case test = (plan.*kind)(i);
      ASSERT_EQ(outside_domain(target, test, op("sum")), std::nullopt);
      seeds.insert(std::exchange(test.seed, 0));
      test.inputs[0].values = {};
      forms.insert(to_line(test, op("sum")));
    }
    EXPECT_EQ(forms.size(), 90);
    EXPECT_EQ(seeds.size(), 600);
  }
}

TEST(Plans, AimAtWindowsGroupsAndBatches) {
  const auto number = [](const Case& c, const char* name, int side = 0) {
    return attribute_of(c, name).integers[side];
  };
  expect_each(
      planned("conv2d", Dtype::f16, 600),
      {{"a kernel wider than its input",
        [](const Case& c) { return c.inputs[1].shape[3] > c.inputs[0].shape[3]; }},
       {"unequal strides",
        [&](const Case& c) { return number(c, "stride") != number(c, "stride", 1); }},
       {"dilation and padding",
        [&](const Case& c) { return number(c, "dilation") > 1 && number(c, "padding") > 1; }},
       {"a filter for each channel",
        [&](const Case& c) { return number(c, "groups") > 4 && c.inputs[1].shape[1] == 1; }},
       {"groups of several channels",
        [&](const Case& c) { return number(c, "groups") > 1 && c.inputs[1].shape[1] > 1; }}});
  expect_each(planned("attention", Dtype::f16, 600),
              {{"grouped heads",
                [](const Case& c) {
                  return c.inputs[1].shape[1] > 1 && c.inputs[1].shape[1] < c.inputs[0].shape[1];
                }},
               {"causal self-attention",
                [&](const Case& c) {
                  return number(c, "causal") == 1 && c.inputs[0].shape == c.inputs[1].shape &&
                         c.inputs[0].shape[2] > 32;
                }},
               {"thousands of keys", [](const Case& c) { return c.inputs[1].shape[2] > 2000; }}});
  expect_each(planned("matmul", Dtype::f16, 600),
              {{"one b for a batch",
                [](const Case& c) { return c.inputs[0].shape.size() > c.inputs[1].shape.size(); }},
               {"a long exact sum",
                [](const Case& c) {
                  return c.inputs[0].shape.back() > 2048 &&
                         c.inputs[1].values.pattern == Pattern::integers;
                }},
               {"whole tiles", [](const Case& c) {
                  return c.outputs[0].shape.end()[-1] >= 32 && c.outputs[0].shape.end()[-2] >= 32 &&
                         c.inputs[0].shape.back() >= 32;
                }}});
}

TEST(Plans, KeepToFixedAttributes) {
  for (const auto& [name, fixed] : std::vector<std::pair<std::string, std::vector<std::string>>>{
           {"conv2d", {"groups=3", "stride=2,1"}},
           {"conv2d", {"groups", "dilation"}},
           {"max_pool2d", {"padding=2"}},
           {"max_pool2d", {"kernel=1,3"}},
           {"attention", {"scale", "causal=1"}},
           {"transpose", {"perm"}},
           {"transpose", {"perm=0,2,1"}}}) {
    TargetInfo target = target_of(op(name), widest);
    target.fixed = fixed;
    target.domain.max_elements = 1 << 16;
    const Plan plan(target, op(name), Dtype::f16, 1);
    for (int i = 0; i < 200; ++i) {
      const Case test = i < 26 ? plan.large(i) : plan.ordinary(i);
      ASSERT_TRUE(is_runnable(test, op(name), target)) << to_line(test, op(name));
    }
  }
}

TEST(Plans, KeepTheEffortOfLargeProductsNearTheirSize) {
  for (const char* name : {"matmul", "attention", "conv2d"}) {
    for (const Case& test : planned(name, Dtype::f16, 100, &Plan::large)) {
      ASSERT_LE(effort_of(test, op(name)), 2000 * largest_operand(test)) << to_line(test, op(name));
      ASSERT_LE(effort_of(scaled_down(test, op(name), {}, 1 << 12), op(name)), 1 << 12);
    }
  }
}

TEST(Plan, KeepsLargeCasesWithinDimsAndAtTheirEdges) {
  for (const auto& [name, dims] :
       {std::pair("softmax", "n=8..8192:8"), std::pair("matmul", "k=64,128")}) {
    const Signature& signature = op(name);
    TargetInfo target = target_of(signature, {});
    target.dims = {parse_extent_set(dims, signature)};
    const Plan plan(target, signature, large_case_order(target).front(), 1);
    EXPECT_GT(largest_operand(plan.large(0)), std::int64_t{1} << 32);
    EXPECT_LE(largest_operand(plan.large(1)), std::int64_t{1} << 31);
    EXPECT_GT(largest_operand(plan.large(1)), std::int64_t{1} << 30);
    for (int i = 0; i < 100; ++i) {
      const Case test = i < 13 ? plan.large(i) : plan.ordinary(i);
      EXPECT_EQ(why_not_runnable(test, signature, target), std::nullopt)
          << to_line(test, signature);
    }
  }
}

}  // namespace
}  // namespace ulpfuzz
