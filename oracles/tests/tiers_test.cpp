// Every tier against mpmath, and the screens against the authority.
#include <fstream>
#include <random>
#include <set>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <ulpfuzz/text.hpp>

#include "arrays.hpp"
#include "oracles/judge/screen.hpp"

namespace ulpfuzz {
namespace {

/// Every element of a case in one tier.
template <class Real>
class Collected final : public Sink<Real> {
 public:
  explicit Collected(Arrays& arrays)
      : truths(element_count(arrays.test.outputs[0].shape)), visits(truths.size()) {
    find_op(arrays.test.op)
        .formula<Real>()
        .evaluate_all(arrays.problem(), [this](int /*thread*/, const auto& work) { work(*this); });
  }

  void open(int /*output*/, const Box& window) override {
    EXPECT_LE(window.count(), max_box_elements);
  }

  void take(const Box& tile, const Expected<Real>& expected) override {
    for (int i = 0; i < tile.count(); ++i) {
      truths.at(tile.index(i)) = truth_at<Extended>(expected, i, format_of(Dtype::f32));
      ++visits.at(tile.index(i));
    }
  }

  std::vector<Truth<Extended>> truths;
  std::vector<int> visits;
};

std::vector<Expected<Multi>> authority(Arrays& arrays, const Shape& indices) {
  return find_op(arrays.test.op).formula<Multi>().evaluate_some(arrays.problem(), 0, indices);
}

double relative_error(const Multi& value, const Multi& reference) {
  return value == reference ? 0 : static_cast<double>(abs((value - reference) / reference));
}

TEST(Tiers, AgreeWithMpmath) {
  std::ifstream table("oracles/tests/mpmath_values.txt");
  std::set<std::string> ops;
  for (std::string line; std::getline(table, line);) {
    SCOPED_TRACE(line);
    const std::vector<std::string_view> columns = split(line, "|");
    std::vector<std::vector<double>> inputs(columns.size() - 2);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      std::ranges::transform(split(columns[i + 1], " "), std::back_inserter(inputs[i]),
                             parse_number);
    }
    Arrays arrays(*ops.emplace(columns[0]).first + " f32 " + std::to_string(inputs[0].size()),
                  inputs);
    const Collected<double> screen(arrays);
    const Collected<Extended> wide_screen(arrays);
    const std::vector<std::string_view> results = split(columns.back(), " ");
    ASSERT_EQ(results.size(), screen.truths.size());
    for (std::int64_t i = 0; i < std::ssize(results); ++i) {
      const Multi reference{std::string(results[i])};
      EXPECT_LT(relative_error(authority(arrays, {i})[0].exact[0], reference), 1e-40);
      if (abs(reference) > 1e-300) {
        EXPECT_LT(relative_error(screen.truths[i].exact, reference), 1e-13);
        EXPECT_LT(relative_error(wide_screen.truths[i].exact, reference), 5e-17);
      }
    }
  }
  EXPECT_EQ(ops.size(), op_signatures().size());
}

/// Draws one kind of values for each input: usual, wide, tied, masked or special.
Arrays random_arrays(std::mt19937_64& random, const Signature& signature, const std::string& line) {
  Arrays arrays(line, {});
  const std::vector<double> specials = {0,     -0.0,  1,        -1,        3e38,
                                        -3e38, 1e-45, INFINITY, -INFINITY, NAN};
  const auto unit = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const std::uint64_t kind = random() % 6;
    std::vector<double>& values =
        arrays.inputs.emplace_back(element_count(arrays.test.inputs[i].shape));
    for (double& value : values) {
      value = 8 * unit() - 4;
      if (signature.inputs[i].content == Content::index) {
        value = static_cast<double>(random() % arrays.test.inputs[0].shape.back());
      } else if (kind == 1) {
        value = std::ldexp(value, static_cast<int>(random() % 270) - 150);
      } else if (kind == 2) {
        value = std::round(value);
      } else if (kind == 3 && random() % 4 != 0) {
        value = -infinity;
      } else if (kind == 4 && random() % std::min<std::size_t>(values.size(), 50) < 2) {
        value = specials[random() % specials.size()];
      }
      value = round_to(format_of(Dtype::f32), value);
    }
  }
  return arrays;
}

template <class Real>
void expect_within(double bound, Arrays& arrays, const Shape& indices,
                   const std::vector<Expected<Multi>>& answers) {
  const Collected<Real> screen(arrays);
  ASSERT_EQ(std::ranges::count(screen.visits, 1), std::ssize(screen.visits));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Truth<Extended>& fast = screen.truths[indices[i]];
    const auto slow = truth_at<Extended>(answers[i], 0, format_of(Dtype::f32));
    SCOPED_TRACE("element " + std::to_string(indices[i]));
    if (!answers[i].excused.empty() && answers[i].excused[0] != 0) {
      continue;
    }
    if (is_nan(slow.exact)) {
      ASSERT_TRUE(is_nan(fast.exact));
    } else if (magnitude(slow.exact) > 1e300) {
      ASSERT_GT(slow.exact < 0 ? -fast.exact : fast.exact, 1e299);
    } else {
      ASSERT_LE(static_cast<Extended>(abs(answers[i].exact[0] - fast.exact)), bound * slow.scale);
      ASSERT_LE(magnitude(fast.scale - slow.scale), 1e-9 * slow.scale);
      ASSERT_EQ(fast.terms, slow.terms);
    }
  }
}

void check_screens(std::mt19937_64& random, const Signature& signature, const std::string& geometry,
                   int samples) {
  const std::string line = signature.name + " f32 " + geometry;
  SCOPED_TRACE(line);
  Arrays arrays = random_arrays(random, signature, line);
  const std::int64_t count = element_count(arrays.test.outputs[0].shape);
  std::set<std::int64_t> chosen = {count - 1};
  for (int i = 0; i < samples; ++i) {
    chosen.insert(static_cast<std::int64_t>(random() % count));
  }
  const Shape indices(chosen.begin(), chosen.end());
  const std::vector<Expected<Multi>> answers = authority(arrays, indices);
  expect_within<double>(0x1p-40, arrays, indices, answers);
  expect_within<Extended>(0x1p-52, arrays, indices, answers);
}

class EachOp : public testing::TestWithParam<std::string> {
 protected:
  const Signature& signature = find_op(GetParam()).signature;
};

TEST_P(EachOp, ScreensStayWithinTheirBoundOfTheAuthority) {
  std::mt19937_64 random(hash_text(signature.name));
  for (int round = 0; round < 40; ++round) {
    const std::uint64_t rows = 1 + random() % 9;
    const std::uint64_t columns = 1 + random() % 70;
    std::string geometry = fmt::format("{}x2x{}", rows, columns);
    if (signature.axis == AxisRule::one || signature.axis == AxisRule::several) {
      const bool apart = signature.axis == AxisRule::several && round % 4 == 3;
      geometry += " axis=" + (apart ? "0,2" : std::to_string(round % 3));
    } else if (signature.inputs.size() == 2 && signature.axis == AxisRule::none && round % 2 == 1) {
      geometry += ",2x1";
    }
    check_screens(random, signature, geometry, 100);
  }
}

// One shape for each way that work is cut: many short lines, lines of several tiles, slabs of
// columns, windows along a line, and lines split among cores.
TEST_P(EachOp, ScreensHoldHoweverTheWorkIsCut) {
  std::mt19937_64 random(hash_text(signature.name));
  std::vector<std::string> geometries = {"20011x3"};
  if (signature.combination != Combination::none) {
    geometries.insert(geometries.end(), {"5x9001", "70001"});
  }
  if (signature.combination != Combination::none && signature.axis != AxisRule::last) {
    geometries.insert(geometries.end(), {"2x3x20011 axis=1", "1301x200 axis=0", "17001x2 axis=0",
                                         "64x601x67 axis=1"});
  }
  for (const std::string& geometry : geometries) {
    check_screens(random, signature, geometry, 6);
  }
}

INSTANTIATE_TEST_SUITE_P(Tiers, EachOp, testing::ValuesIn(all_op_names()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ulpfuzz
