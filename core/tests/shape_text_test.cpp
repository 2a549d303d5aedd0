#include "core/shape/shape_text.hpp"

#include <gmock/gmock.h>

#include "core/util/errors.hpp"
#include "sample_signatures.hpp"

namespace ulpfuzz {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string as_printed(const std::string& line) {
  const Case test = parse_case(line, sample_signatures());
  return to_line(test, find_signature(sample_signatures(), test.op));
}

std::string note_on(const std::string& line) {
  const Case test = parse_case(line, sample_signatures());
  return note_on_shapes(line, test, find_signature(sample_signatures(), test.op)).value_or("");
}

TEST(TypedShapes, MeanTheSameInEachUsualSpelling) {
  const Pairs spellings = {
      {"(4, 5)", "4x5"},
      {"( 4 , 5 , )", "4x5"},
      {"[4,5]", "4x5"},
      {"4*5", "4x5"},
      {"4 * 5", "4x5"},
      {"4 \xC3\x97 5", "4x5"},
      {"torch.Size([4, 5])", "4x5"},
      {"(4,)", "4"},
      {"()", "scalar"},
      {"1_000", "1000"},
      {"1e6", "1000000"},
      {"2 x 2.5E+3", "2x2500"},
      {"2^31 + 1", "2147483649"},
      {"3x2**31-1", "3x2147483647"},
      {"(8, 4 * 32)", "8x128"},
      {"(1,536)", "1x536"},
      {"(4, 5), (5,)", "4x5,5"},
      {"(4, 5) (4, 1)", "4x5,4x1"},
      {"[4, 5] [4, 1]", "4x5,4x1"},
      {"[[4, 5], [5]]", "4x5,5"},
      {"(4x5, 5)", "4x5,5"},
      {"(torch.Size([4, 5]), torch.Size([]))", "4x5,scalar"},
  };
  for (const auto& [typed, meant] : spellings) {
    EXPECT_EQ(as_printed("add f32 " + typed + " a = 1"), as_printed("add f32 " + meant + " a=1"))
        << typed;
  }
}

TEST(TypedShapes, ThatUlpfuzzPrintsKeepTheirMeaningAndGetNoNote) {
  for (const std::string shapes : {"1,536", "1,0", "0x10", "64x1,128", "4,1", "1,0x100x1"}) {
    const std::string line = "add f32 " + shapes + " a.values=bits b.values=bits seed=0";
    EXPECT_EQ(as_printed(line), line);
    EXPECT_EQ(note_on(line), "");
  }
}

TEST(TypedShapes, ThatMayMeanSomethingElseSayHowTheyWereRead) {
  const Pairs notes = {
      {"layer_norm f32 1024,1024", "x of shape 1024 and weight of shape 1024"},
      {"layer_norm f32 1024, 1024", "write 1024x1024"},
      {"add f32 1,536", "write 1x536 or 1536"},
      {"add f32 4x1,536", "write 4x1536"},
      {"exp f32 4*5", "x of shape 4x5"},
  };
  for (const auto& [line, words] : notes) {
    EXPECT_THAT(note_on(line), testing::HasSubstr(words)) << line;
  }
  for (const char* line : {"add f32 4x5,5", "add f32 (4,5)", "add f32 4,scalar", "exp f32 2**3"}) {
    EXPECT_EQ(note_on(line), "") << line;
  }
}

TEST(TypedShapes, AreRefusedWithTheCure) {
  const Pairs refusals = {
      {"add f32 1,000", "not thousands"},
      {"add f32 1,000,000", "not thousands"},
      {"exp f32 (8, 4,096)", "write ,096 as 096 or _096"},
      {"exp f32 32,768", "write 32x768 or 32768"},
      {"softmax f32 4,5", "write 4x5"},
      {"matmul f32 4,5", "write 4x5"},
      {"layer_norm f32 64,1024", "write 64x1024"},
      {"exp f32 1.000", "'1.000' is no extent"},
      {"exp f32 4k", "'4k' is no extent"},
      {"exp f32 1.25e1", "not a whole number"},
      {"exp f32 8x4*32", "(8, 4*32)"},
      {"exp f32 (2*2^3+1)", "as one number"},
      {"exp f32 2^3-9", "negative"},
      {"exp f32 2^99999999999", "2^48"},
      {"exp f32 1e300", "2^48"},
      {"exp f32 (4, -1)", "no shape"},
      {"exp f32 (4, 5", "no shape"},
      {"exp f32 (4,,5)", "no shape"},
      {"exp f32 (4)x(5)", "no shape"},
      {"exp f32 " + std::string(9999, '(') + std::string(9999, ')'), "no shape"},
  };
  for (const auto& refusal : refusals) {
    EXPECT_THAT([&] { as_printed(refusal.first); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr(refusal.second)))
        << refusal.first;
  }
  EXPECT_THAT([] { as_printed("add f32 3,3 b.dtype=i8"); },
              testing::ThrowsMessage<UsageError>(testing::Not(testing::HasSubstr("comma"))));
}

}  // namespace
}  // namespace ulpfuzz
