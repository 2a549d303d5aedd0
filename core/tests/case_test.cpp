#include "core/case/case.hpp"

#include <bit>
#include <random>

#include <gmock/gmock.h>

#include "core/case/target.hpp"
#include "core/case/work.hpp"
#include "core/shape/index_map.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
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

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long lines are in two parts.
const std::vector<std::string> printed_lines = {
    "cumsum f16 1700971x100 axis=0 values=uniform(-0.5,0.5) seed=7",
    "softmax f32 1x3 axis=1 values=[0,-inf,0x1p-24] seed=0",
    "exp f64 scalar values=constant(-0) seed=18446744073709551615",
    "sum i8 2x3x4 axis=0,2 values=bits along=0..2:5,-1:7 at=23:1 out.dtype=i64 seed=1",
    "add bf16 4x1,3 a.values=wide(-9,9,0) a.step=-2,0 b.values=choice(nan,1) b.offset=3 "
    "out.order=1,0 out.pad=5,0 seed=2",
    "exp f32 8 values=normal(0,1) x.step=2 inplace=x seed=0",
    "cross_entropy f16 5x7 x.values=cancelling(8,1) labels.dtype=i32 labels.values=indices "
    "seed=3",
    "layer_norm f16 4x8 eps=1e-06 x.values=bits weight.dtype=f32 weight.values=bits seed=0",
    "conv2d f32 1x4x5x5,6x2x3x1 stride=2,1 padding=1,0 dilation=1,1 groups=2 x.values=bits "
    "weight.values=bits seed=0",
    "attention f16 1x4x5x8,1x2x7x8 causal=1 scale=0.5 q.values=bits k.values=bits "
    "v.values=bits seed=0",
    "gather f32 3x4,9 axis=0 x.values=bits indices.dtype=i32 indices.values=indices seed=0",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

TEST(CaseLine, PrintsWhatItRead) {
  for (const std::string& line : printed_lines) {
    EXPECT_EQ(reprint(line), line);
  }
}

TEST(CaseLine, MeansTheSameInAnySpacingAndLetterCase) {
  const std::array<std::string, 6> blanks = {" ", "  ", "\t", "\r\n", "\xC2\xA0", " \f"};
  std::mt19937_64 random(1);
  for (int i = 0; i < 500; ++i) {
    const std::string& line = printed_lines[i % printed_lines.size()];
    const auto blank_or_none = [&] { return random() % 2 == 0 ? blanks.at(random() % 6) : ""; };
    std::string typed;
    int word = 0;
    for (const char letter : line) {
      word += letter == ' ' ? 1 : 0;
      const bool parts = std::string_view(" =,:()[]").find(letter) != std::string_view::npos ||
                         (word == 2 && letter == 'x');
      typed += parts ? blank_or_none() : "";
      typed += static_cast<char>(random() % 2 == 0 ? std::toupper(letter) : letter);
      typed += parts ? blank_or_none() : "";
    }
    ASSERT_EQ(reprint(typed), line) << typed;
  }
}

TEST(CaseLine, WithOtherNumbersIsRefusedOrPrintsALineOfTheSameCase) {
  const auto numbers = split("0 1 2 3 -1 -0 16777216 281474976710656 9223372036854775807 nan", " ");
  std::mt19937_64 random(2);
  int accepted = 0;
  for (int i = 0; i < 4000; ++i) {
    std::string line = printed_lines[i % printed_lines.size()];
    for (int edits = 1 + i % 2; edits > 0; --edits) {
      const std::size_t at = line.find_first_of("0123456789", random() % line.size());
      line.replace(std::min(at, line.size()), 1, numbers[random() % numbers.size()]);
    }
    std::optional<Case> first;
    try {
      first = parse(line);
    } catch (const UsageError&) {
      continue;
    }
    ++accepted;
    const Case again = parse(reprint(line));
    ASSERT_EQ(reprint(reprint(line)), reprint(line)) << line;
    ASSERT_EQ(again.attributes, first->attributes) << line;
    ASSERT_EQ(again.outputs[0].shape, first->outputs[0].shape) << line;
    ASSERT_EQ(storage_bytes(again), storage_bytes(*first)) << line;
  }
  EXPECT_GT(accepted, 500);
}

TEST(Numbers, AreSpeltSoThatTheyReadBackBitForBit) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 20000; ++i) {
    // Few bits, or a small exponent, give the short spellings and the subnormals.
    const std::uint64_t bits = random() >> (i % 3 == 0 ? i % 64 : 0) << (i % 5 == 0 ? i % 52 : 0);
    if (const auto value = std::bit_cast<double>(bits); !std::isnan(value)) {
      ASSERT_EQ(std::bit_cast<std::uint64_t>(parse_number(spell_number(value))), bits) << value;
    }
  }
}

TEST(PlainText, KeepsEachLineAndItsNumber) {
  const std::string mark(byte_order_mark);
  EXPECT_EQ(plain_text(mark + "a\r\n\r\n" + mark + "b\r\r\nc", "f"), "a\n\nb\nc");
  EXPECT_EQ(plain_text("a\r\rb\rc\r\n", "f"), "a\n\nb\nc\n");
  EXPECT_EQ(plain_text("a\rb\nc\n", "f"), "a\nb\nc\n");
  EXPECT_EQ(shortened("a\xC3\xA9\xC3\xA9", 4), "a\xC3\xA9...");
}

TEST(CaseLine, FillsInDefaultsAndShapesThatFollow) {
  EXPECT_EQ(reprint("softmax f16 4x8"), "softmax f16 4x8 axis=1 values=normal(0,1) seed=0");
  const Case loss = parse("cross_entropy f32 2x3x5");
  EXPECT_THAT(loss.inputs[1].shape, ElementsAre(2, 3));
  EXPECT_EQ(loss.inputs[1].dtype, Dtype::i64);
  EXPECT_THAT(parse("add f32 4x1,3").outputs[0].shape, ElementsAre(4, 3));
  EXPECT_THAT(parse("sum f32 2x3x4 axis=-3").outputs[0].shape, ElementsAre(3, 4));
}

TEST(CaseLine, GivesNamedDimensionsAndWindowsTheirShapes) {
  const auto out = [](const std::string& line) { return to_string(parse(line).outputs[0].shape); };
  EXPECT_EQ(out("matmul f32 64x128,128x32"), "64x32");
  EXPECT_EQ(out("matmul f32 5x1x2x3,4x3x7"), "5x4x2x7");
  EXPECT_EQ(out("matmul f32 2x3"), "2x3");
  EXPECT_EQ(out("conv2d f32 2x4x10x9,6x2x3x2 groups=2 stride=2 padding=1,0 dilation=1,3"),
            "2x6x5x3");
  EXPECT_EQ(out("max_pool2d f32 1x1x4x4 kernel=2 padding=1"), "1x1x5x5");
  EXPECT_EQ(out("transpose f32 2x3x4"), "4x3x2");
  EXPECT_EQ(out("transpose f32 2x3x4 perm=(-1,0,1)"), "4x2x3");
  EXPECT_EQ(out("gather f32 2x3x4,9 axis=1"), "2x9x4");
  EXPECT_EQ(reprint("arange f32 7 start=2"), "arange f32 7 values=constant(2) seed=0");
  EXPECT_EQ(parse("attention f16 1x2x3x64").attributes[1].real, 0.125);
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
  EXPECT_EQ(reprint("sum f32 4 x3 axis=(0,) x = +1 along=0 .. 1:2 order=[1, 0] seed=+7"),
            "sum f32 4x3 axis=0 values=constant(1) along=0..1:2 x.order=1,0 seed=7");
  EXPECT_EQ(parse_dtype("HALF"), Dtype::f16);
  EXPECT_EQ(parse_dtype("torch.float8_e4m3fn"), Dtype::f8e4m3);
}

TEST(CaseLine, RefusesWithThePlaceAndTheCure) {
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"sofmax f32 3", "did you mean 'softmax'"},
      {"exp f17 3", "at 'f17'"},
      {"exp flaot16 3", "did you mean 'float16'? The choices are f64, f32"},
      {"lgo f32 3", "did you mean 'log'"},
      {"sum f32 2x3 axis=(0,12", "not a whole number"},
      {"exp f32 3 seed=" + std::string(9999, '9'), "99...' is no seed"},
      {"max_pool2d f32 1x1x4x9223372036854775807 padding=1", "at '1x1x4x9"},
      {"exp f32", "an op, a dtype and a shape"},
      {"exp f32 3x-1", "no shape"},
      {"exp f32 3x", "no shape"},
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
      {"attention f32 1x1x2x2 inplace=k", "one for one"},
      {"max_pool2d f32 1x1x1x1 kernel=4294967296 padding=2147483648", "2^48"},
      {"transpose f32 2x3 perm=(1,01", "not a whole number"},
      {"add i8 3 values=nudged(1)", "is for i64"},
      {"matmul f32 5", "at least 2 axes"},
      {"matmul f32 2x3,4x5", "k is 4 in b, but 3"},
      {"matmul f32 2x2x3,3x3x5", "do not broadcast"},
      {"attention f32 1x2x3", "needs 4 axes"},
      {"attention f32 1x4x3x8,1x3x3x8", "a divisor of 4"},
      {"attention f32 1x4x3x8,1x4x0x8", "s of k is 0"},
      {"attention f32 1x4x3x8 causal=2", "0 or 1"},
      {"attention f32 1x4x3x8 casual=1", "did you mean 'causal'"},
      {"conv2d f32 1x4x5x5,6x4x1x1 groups=2", "must be 4 / 2"},
      {"conv2d f32 1x4x5x5,6x4x3x3 dilation=3", "window of 7 does not fit"},
      {"conv2d f32 1x4x5x5,6x4x3 stride=1", "needs 4 axes"},
      {"max_pool2d f32 1x1x4x4 stride=0", "from 1"},
      {"max_pool2d f32 1x1x4x4 padding=2", "half of the kernel"},
      {"layer_norm f32 4 eps=0", "from 2^-100"},
      {"transpose f32 2x3 perm=0,0", "each of the 2 axes once"},
      {"gather f32 2x3,4x4", "needs 1 axes"},
      {"gather f32 2x3,4 axis=0 indices.values=[2]", "from 0 to 1"},
  };
  for (const auto& refusal : refusals) {
    EXPECT_THAT([&] { parse(refusal.first); }, ThrowsMessage<UsageError>(HasSubstr(refusal.second)))
        << refusal.first;
  }
}

TEST(Work, CountsBytesAndFlops) {
  const auto work = [](const std::string& line) {
    const Case test = parse(line);
    return work_of(test, find_signature(sample_signatures(), test.op));
  };
  EXPECT_EQ(work("add f16 10x10,10").bytes, 420);
  EXPECT_EQ(work("add f16 10x10,10").flops, 0);
  EXPECT_EQ(work("gather f32 1000x10,3 axis=0").bytes, 120 + 24 + 120);
  EXPECT_EQ(work("matmul f32 7x2x3,3x5").flops, 2 * 7 * 2 * 3 * 5);
  EXPECT_EQ(work("conv2d f32 2x4x5x5,6x2x3x3 groups=2").flops, 2 * (2 * 6 * 3 * 3) * (2 * 3 * 3));
  EXPECT_EQ(work("attention f32 1x2x4x8 causal=1").flops, 4 * 2 * 10 * 8);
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
