#include <algorithm>
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "../../core/tests/sample_signatures.hpp"
#include "core/util/text.hpp"
#include "generators/values/source.hpp"

namespace ulpfuzz {
namespace {

using testing::ElementsAre;

Shape range(std::int64_t first, std::int64_t count) {
  Shape indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

template <class T = double>
std::vector<T> values_of(const std::string& line, std::int64_t first = 0, std::int64_t count = -1) {
  const Case test = parse_case(line, sample_signatures());
  std::vector<T> values(count < 0 ? element_count(test.inputs[0].shape) : count);
  ValueSource(test, test.inputs[0]).read(range(first, std::ssize(values)), values.data());
  return values;
}

std::string packed_bits(const Case& test, const Shape& indices) {
  std::string bytes(indices.size() * bytes_of(test.dtype()), '\0');
  ValueSource(test, test.inputs[0]).read_bits(indices, bytes.data());
  return bytes;
}

const std::vector<std::string> settings = {
    "values=uniform(-3,70000)",
    "values=normal(1,3)",
    "values=constant(3)",
    "values=integers(0,9)",
    "values=wide(-1074,1023,0)",
    "values=wide(-20,6,-1)",
    "values=bits",
    "values=choice(0,1,7)",
    "values=sparse(5,1,3,0)",
    "values=cancelling(4,3)",
    "values=cancelling(4,280)",
    "values=[1,2,3,4,5]",
    "values=normal(0,9) along=0..1:1,-1:2 at=4294967290..4294967300:3",
    "values=cancelling(4,1) step=1,0,1"};

/// Calls `visit` for each pattern in each dtype, with indices from the start and across 2^32.
template <class Visit>
void for_each_pattern(Visit visit) {
  Shape indices = range(0, 300);
  std::ranges::copy(range((1LL << 32) - 150, 300), std::back_inserter(indices));
  for (const Dtype dtype : all_dtypes) {
    for (const std::string& setting : settings) {
      const std::string line =
          "sum " + std::string(name_of(dtype)) + " 70001x7x9001 axis=0,2 seed=5 " + setting;
      SCOPED_TRACE(line);
      visit(parse_case(line, sample_signatures()), indices);
    }
  }
}

TEST(Values, AreTheSameInBulkAsOneAtATime) {
  for_each_pattern([](const Case& test, const Shape& indices) {
    const ValueSource source(test, test.inputs[0]);
    std::string single;
    for (const std::int64_t index : indices) {
      const std::uint64_t bits = bits_at(source.program(), index);
      single.append(reinterpret_cast<const char*>(&bits), bytes_of(test.dtype()));
    }
    EXPECT_EQ(packed_bits(test, indices), single);
  });
}

TEST(Values, AreTheSameByTheBoxAsByIndex) {
  int boxes = 0;
  const auto compare = [&](const Case& test, const Shape& /*indices*/) {
    const ValueSource source(test, test.inputs[0]);
    for (const Box& box : {Box{5, 3001}, Box{(1LL << 32) - 150, 37, 9, 40}, Box{7, 20, 3, 0}}) {
      std::vector<double> at_once(box.count());
      if (source.read_plain(box, at_once.data())) {
        ++boxes;
        for (std::int64_t i = 0; i < box.count(); ++i) {
          ASSERT_EQ(bits_of(at_once[i]), bits_of(decode(format_of(test.dtype()),
                                                        bits_at(source.program(), box.index(i)))));
        }
      }
    }
  };
  for_each_pattern(compare);
  for (const std::string line :
       {"f16 4294968000 values=normal(0,1e-7)", "f32 4294968000 values=uniform(-1e-44,1e-38)",
        "f8e4m3 4294968000 values=uniform(-448,448)", "bf16 4294968000 at=3005:9,4294967502:9"}) {
    compare(parse_case("exp " + line, sample_signatures()), {});
  }
  EXPECT_EQ(boxes, 37);
}

// If this fails, stored cases have changed their meaning. Mend the code, not the number.
TEST(Values, NeverChange) {
  std::string all;
  for_each_pattern(
      [&](const Case& test, const Shape& indices) { all += packed_bits(test, indices); });
  EXPECT_EQ(hash_text(all), 10712987082510523184U);
}

TEST(Values, DifferWhereAnIndexWouldWrap) {
  const std::string line = "exp f32 8589934592 values=uniform(0,1)";
  const std::vector<double> start = values_of(line, 0, 1000);
  for (const int bits : {16, 31, 32}) {
    const std::vector<double> later = values_of(line, 1LL << bits, 1000);
    EXPECT_EQ(std::inner_product(start.begin(), start.end(), later.begin(), 0, std::plus(),
                                 std::equal_to()),
              0);
  }
}

TEST(Values, DependOnSeedAndOperandButNotOnLayout) {
  EXPECT_EQ(values_of("exp f32 5x7 order=1,0 step=-2,3 offset=1"), values_of("exp f32 5x7"));
  EXPECT_NE(values_of("exp f32 5x7 seed=1"), values_of("exp f32 5x7"));
  EXPECT_NE(values_of("add f32 5x7"), values_of("exp f32 5x7"));
}

TEST(Values, RepeatAlongAnAxisOfStepZero) {
  EXPECT_THAT(values_of("exp f32 2x3 values=[1,2,3,4,5,6] step=1,0"),
              ElementsAre(1, 1, 1, 4, 4, 4));
}

TEST(Values, TakePatchesAlongTheAxisAndThenByIndex) {
  EXPECT_THAT(values_of("cumsum f32 3x2 axis=0 values=constant(0) along=0:1,-1:2 at=1..2:9"),
              ElementsAre(1, 9, 9, 0, 2, 2));
}

TEST(Values, RoundAndSaturateToTheDtype) {
  EXPECT_THAT(values_of("exp f16 3 values=[2049,1e5,0.1]"),
              ElementsAre(2048, INFINITY, 0x1.998p-4));
  EXPECT_THAT(values_of("exp f8e4m3 2 values=[-inf,17]"), ElementsAre(-448, 16));
  EXPECT_THAT(values_of<std::int64_t>("add u8 1 values=uniform(300,400)"), ElementsAre(255));
  EXPECT_THAT(values_of<std::int64_t>("add i8 1 values=normal(-1e9,1)"), ElementsAre(-128));
}

TEST(Values, HaveTheMomentsOfTheirPattern) {
  const auto moment = [](const std::vector<double>& values, double centre, int power) {
    double sum = 0;
    for (const double value : values) {
      sum += std::pow(value - centre, power);
    }
    return sum / static_cast<double>(values.size());
  };
  const std::vector<double> normal = values_of("exp f64 400000 values=normal(5,2)");
  EXPECT_NEAR(moment(normal, 0, 1), 5, 0.02);
  EXPECT_NEAR(moment(normal, 5, 2), 4, 0.04);
  EXPECT_GT(std::ranges::max(normal), 5 + 2 * 3.5);
  const std::vector<double> uniform = values_of("exp f64 400000 values=uniform(-1,3)");
  EXPECT_NEAR(moment(uniform, 0, 1), 1, 0.01);
  EXPECT_NEAR(moment(uniform, 1, 2), 16.0 / 12, 0.01);
}

TEST(Values, CancelSoThatNoRunningSumPassesTheHeight) {
  double sum = 0;
  for (const double value : values_of("cumsum f8e5m2 100000 values=cancelling(4,1)")) {
    sum += value;
    ASSERT_NE(value, 0);
    ASSERT_TRUE(sum != 0 && std::abs(sum) <= 4) << sum;
  }
}

}  // namespace
}  // namespace ulpfuzz
