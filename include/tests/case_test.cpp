#include <gmock/gmock.h>

#include <ulpfuzz/case.hpp>
#include <ulpfuzz/index_map.hpp>
#include <ulpfuzz/target.hpp>
#include <ulpfuzz/text.hpp>

#include "sample_signatures.hpp"

namespace ulpfuzz {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Case parse(const std::string& line) { return parse_case(line, sample_signatures()); }

std::string reprint(const std::string& line) {
  const Case test = parse(line);
  return to_line(test, find_signature(sample_signatures(), test.op));
}

TEST(CaseLine, PrintsWhatItRead) {
  for (const std::string line : {
           "cumsum f16 1700971x100 axis=0 values=uniform(-0.5,0.5) seed=7",
           "softmax f32 1x3 axis=1 values=[0,-inf,0x1p-24] seed=0",
           "exp f64 scalar values=constant(-0) seed=18446744073709551615",
           "sum i8 2x3x4 axis=0,2 values=bits along=0..2:5,-1:7 at=23:1 out.dtype=i64 seed=1",
           "add bf16 4x1,3 a.values=wide(-9,9,0) a.step=-2,0 b.values=choice(nan,1) b.offset=3 "
           "out.order=1,0 out.pad=5,0 seed=2",
           "exp f32 8 values=normal(0,1) x.step=2 inplace=x seed=0",
           "cross_entropy f16 5x7 x.values=cancelling(8,1) labels.dtype=i32 labels.values=indices "
           "seed=3",
       }) {
    EXPECT_EQ(reprint(line), line);
  }
}

TEST(CaseLine, FillsInDefaultsAndShapesThatFollow) {
  EXPECT_EQ(reprint("softmax f16 4x8"), "softmax f16 4x8 axis=1 values=normal(0,1) seed=0");
  const Case loss = parse("cross_entropy f32 2x3x5");
  EXPECT_THAT(loss.inputs[1].shape, ElementsAre(2, 3));
  EXPECT_EQ(loss.inputs[1].dtype, Dtype::i64);
  EXPECT_THAT(parse("add f32 4x1,3").outputs[0].shape, ElementsAre(4, 3));
  EXPECT_THAT(parse("sum f32 2x3x4 axis=-3").outputs[0].shape, ElementsAre(3, 4));
}

TEST(CaseLine, AnOperandsOwnValuesWinInEitherOrder) {
  const std::string expected = "add f32 2 a.values=constant(1) b.values=constant(2) seed=0";
  EXPECT_EQ(reprint("add f32 2 values=constant(1) b.values=constant(2)"), expected);
  EXPECT_EQ(reprint("add f32 2 b.values=constant(2) values=constant(1)"), expected);
}

TEST(CaseLine, ReadsAnySpacingCaseAndAlias) {
  EXPECT_EQ(
      reprint("\xEF\xBB\xBF  Sum\tFloat16  2X3 AXIS = (1, 0)  values = Uniform( -1 , +1 )\r\n"),
      "sum f16 2x3 axis=0,1 values=uniform(-1,1) seed=0");
  EXPECT_EQ(parse_dtype("HALF"), Dtype::f16);
  EXPECT_EQ(parse_dtype("torch.float8_e4m3fn"), Dtype::f8e4m3);
}

TEST(CaseLine, RefusesWithThePlaceAndTheCure) {
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"sofmax f32 3", "did you mean 'softmax'"},
      {"exp f17 3", "at 'f17'"},
      {"exp f32", "an op, a dtype and a shape"},
      {"exp f32 3x-1", "no shape"},
      {"exp f32 3x", "not a whole number"},
      {"exp i32 3", "not defined for i32"},
      {"exp f32 3 axis=0", "has no axis"},
      {"exp f32 3 sead=1", "did you mean 'seed'"},
      {"exp f32 3 seed=1 seed=2", "given twice"},
      {"exp f32 3 seed=-1", "no seed"},
      {"exp f32 3 values=uniform(2,1)", "a <= b"},
      {"exp f32 3 values=uniform(0,1", "closing ')'"},
      {"exp f32 3 values=[1,2,3,4]", "4 values for 3 elements"},
      {"exp f32 3 values=constant(1e999)", "not a number"},
      {"exp f32 3 at=3:1", "there are 3 positions"},
      {"exp f32 3 y.offset=1", "unknown operand 'y'"},
      {"exp f32 3 out.values=bits", "is an output"},
      {"exp f32 3x3 out.step=0,1", "no step of 0"},
      {"exp f32 3x3 order=0,0", "each axis"},
      {"exp f32 3x3 step=1", "one entry for each axis"},
      {"exp f32 4294967296x4294967296", "2^48"},
      {"exp f32 2 step=9223372036854775807", "2^48"},
      {"exp f32 1x1x1x1x1x1x1x1x1", "the most is 8"},
      {"add f32 2x3,4", "do not broadcast"},
      {"add f32 1,3 inplace=a", "shape and dtype of out"},
      {"add i8 3 values=[300]", "not a whole number of i8"},
      {"add f32 3 b.dtype=i8", "do not mix"},
      {"softmax f32 2x3 axis=2", "from -2 to 1"},
      {"softmax f32 2x3 axis=0,1", "takes one axis"},
      {"softmax f32 scalar", "scalar lacks"},
      {"sum f32 2x3 axis=1,-1", "named twice"},
      {"cross_entropy f32 2x3 labels.values=[0,3]", "from 0 to 2"},
      {"cross_entropy f32 2x3,3", "labels must have the shape 2"},
      {"cross_entropy f32 2x0", "length 0"},
  };
  for (const auto& refusal : refusals) {
    EXPECT_THAT([&] { parse(refusal.first); }, ThrowsMessage<UsageError>(HasSubstr(refusal.second)))
        << refusal.first;
  }
}

TEST(Layouts, GiveTheStridesOfTheirRecipe) {
  EXPECT_THAT(storage_of({2, 3, 4}, {}).strides, ElementsAre(12, 4, 1));
  EXPECT_THAT(storage_of({2, 3, 4, 5}, {.order = {0, 2, 3, 1}}).strides, ElementsAre(60, 1, 15, 3));
  EXPECT_THAT(storage_of({2, 3}, {.pad = {0, 5}}).strides, ElementsAre(8, 1));
  const Storage reversed = storage_of({2, 3}, {.step = {0, -2}});
  EXPECT_THAT(reversed.strides, ElementsAre(0, -2));
  EXPECT_EQ(reversed.span, 5);
  EXPECT_EQ(reversed.origin, 4);
  EXPECT_EQ(storage_of({2, 0}, {}).span, 0);
}

TEST(IndexMaps, MapABoxAsTheyMapEachIndex) {
  const IndexMap map = index_map({3, 1, 4, 5, 2}, {-7, 99, 100, 0, 1});
  EXPECT_EQ(map(3 * 4 * 5 * 2 - 1), -14 + 300 + 1);
  const Box box{.first = 7, .length = 23, .runs = 3, .pitch = 40};
  Shape offsets(box.count());
  map_indices(map, box, offsets.data());
  for (std::int64_t i = 0; i < box.count(); ++i) {
    ASSERT_EQ(offsets[i], map(box.index(i))) << i;
  }
  EXPECT_TRUE(broadcast_map({4, 1, 5}, {4, 1, 5}).is_identity());
  EXPECT_EQ(broadcast_map({4, 5}, {4, 1})(13), 2);
}

TEST(Domains, RefuseWhatTheyDoNotName) {
  const auto reason = [](const Domain& domain, const std::string& line) {
    const Case test = parse(line);
    const TargetInfo target{.typings = {Typing(test.inputs.size() + 1, Dtype::f32)},
                            .domain = domain};
    return outside_domain(target, test, find_signature(sample_signatures(), test.op)).value_or("");
  };
  EXPECT_EQ(reason({}, "softmax f32 2x3 axis=0"), "");
  EXPECT_THAT(reason({}, "exp f16 3"), HasSubstr("does not take f16"));
  EXPECT_THAT(reason({}, "exp f32 0"), HasSubstr("empty"));
  EXPECT_THAT(reason({}, "exp f32 3 step=2"), HasSubstr("contiguous"));
  EXPECT_THAT(reason({}, "exp f32 3 out.offset=1"), HasSubstr("aligned"));
  EXPECT_THAT(reason({}, "exp f32 3 inplace=x"), HasSubstr("in place"));
  EXPECT_THAT(reason({}, "sum f32 2x3 axis=0,1"), HasSubstr("one axis"));
  EXPECT_THAT(reason({.strides = true}, "exp f32 3 step=-1"), HasSubstr("negative"));
  EXPECT_THAT(reason({.last_axis_only = true}, "softmax f32 2x3 axis=0"), HasSubstr("last axis"));
  EXPECT_THAT(reason({.multiple_of = 8}, "exp f32 8x4"), HasSubstr("multiple of 8"));
  EXPECT_THAT(reason({.same_shapes_only = true}, "add f32 3,1"), HasSubstr("broadcast"));
}

}  // namespace
}  // namespace ulpfuzz
