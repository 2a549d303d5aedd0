// Every tier against mpmath, and the screens against the authority.
#include <fstream>
#include <map>
#include <random>
#include <set>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "arrays.hpp"
#include "core/util/text.hpp"
#include "oracles/evaluate/line_plan.hpp"
#include "oracles/judge/screen.hpp"
#include "traced_samples.hpp"

namespace ulpfuzz {
namespace {

const Oracle& oracle_of(const Arrays& arrays) {
  return find_op(arrays.test.op).oracle(arrays.test.outputs[0]);
}

/// Every element of a case in one tier.
template <class Real>
class Collected final : public Sink<Real> {
 public:
  explicit Collected(Arrays& arrays)
      : truths(element_count(arrays.test.outputs[0].shape)),
        visits(truths.size()),
        is_unbounded(truths.size()) {
    oracle_of(arrays).formula<Real>().evaluate_all(
        arrays.problem(), [this](int /*thread*/, const auto& work) { work(*this); });
  }

  void open(const Box& window) override { EXPECT_LE(window.count(), max_box_elements); }

  void take(const Box& tile, const Expected<Real>& expected) override {
    for (int i = 0; i < tile.count(); ++i) {
      truths.at(tile.index(i)) = truth_at<Extended>(expected, i, format_of(Dtype::f32));
      ++visits.at(tile.index(i));
      is_unbounded.at(tile.index(i)) =
          !expected.excused.empty() && expected.excused[i] == excused_always;
    }
  }

  std::vector<Truth<Extended>> truths;
  std::vector<int> visits;
  std::vector<bool> is_unbounded;
};

std::vector<Expected<Multi>> authority(Arrays& arrays, const Shape& indices) {
  return oracle_of(arrays).formula<Multi>().evaluate_some(arrays.problem(), indices);
}

double relative_error(const Multi& value, const Multi& reference) {
  return value == reference ? 0 : static_cast<double>(abs((value - reference) / reference));
}

/// The table's cases in f64 have saved tensors, whose rounding moves the result.
void expect_results(Arrays& arrays, const std::vector<std::string_view>& results) {
  const bool is_rounded = arrays.test.dtype() == Dtype::f64;
  const Collected<double> screen(arrays);
  const Collected<Extended> wide_screen(arrays);
  for (std::int64_t i = 0; i < std::ssize(results); ++i) {
    const Multi reference{std::string(results[i])};
    EXPECT_LT(relative_error(authority(arrays, {i})[0].exact[0], reference),
              is_rounded ? 1e-13 : 1e-40);
    if (abs(reference) > 1e-300) {
      EXPECT_LT(relative_error(screen.truths[i].exact, reference), 1e-13);
      EXPECT_LT(relative_error(wide_screen.truths[i].exact, reference), is_rounded ? 1e-13 : 5e-17);
    }
  }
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
    ops.emplace(split(columns[0], " ")[0]);
    Arrays arrays(std::string(columns[0]), inputs);
    const std::vector<std::string_view> results = split(columns.back(), " ");
    ASSERT_EQ(std::ssize(results), element_count(arrays.test.outputs[0].shape));
    if (is_integer(arrays.test.outputs[0].dtype)) {
      for (std::size_t i = 0; i < results.size(); ++i) {
        EXPECT_EQ(arrays.exact_values()[i], parse_number(results[i]));
      }
    } else {
      expect_results(arrays, results);
    }
  }
  EXPECT_EQ(ops.size(), all_output_names().size());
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
        value = static_cast<double>(random() % line_length(arrays.test, arrays.test.inputs[0]));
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
    auto slow = truth_at<Extended>(answers[i], 0, format_of(Dtype::f32));
    if (answers[i].has_the_screens_scale) {
      slow.scale = fast.scale;
      slow.terms = fast.terms;
    }
    SCOPED_TRACE("element " + std::to_string(indices[i]));
    if (screen.is_unbounded[indices[i]] ||
        (!answers[i].excused.empty() && answers[i].excused[0] != 0)) {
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

/// Against the plain definition, since indices have no authority.
void expect_first_maxima(Arrays& arrays) {
  const LineGeometry lines = lines_along_axes(arrays.test);
  const std::vector<double> got = arrays.exact_values();
  const bool scans = arrays.test.op == "cummax";
  for (std::int64_t line = 0; line < lines.outer * lines.inner; ++line) {
    const std::int64_t start = line / lines.inner * lines.length * lines.inner + line % lines.inner;
    const auto at = [&](std::int64_t step) { return arrays.inputs[0][start + step * lines.inner]; };
    std::int64_t best = 0;
    for (std::int64_t step = 0; step < lines.length; ++step) {
      best = !is_nan(at(best)) && !(at(step) <= at(best)) ? step : best;
      ASSERT_TRUE(!scans || got[start + step * lines.inner] == best) << line << " " << step;
    }
    ASSERT_TRUE(scans || got[line] == best) << line;
  }
}

class EachOutput : public testing::TestWithParam<std::string> {
 protected:
  void check_screens(const std::string& geometry, int samples) {
    const std::string line = GetParam() + " f32 " + geometry;
    SCOPED_TRACE(line);
    Arrays arrays = random_arrays(random, signature, line);
    if (is_integer(arrays.test.outputs[0].dtype)) {
      expect_first_maxima(arrays);
      return;
    }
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

  /// For the ops with named dimensions: a small case, and then those that are cut up in each way.
  [[nodiscard]] std::vector<std::string> named_geometries() const {
    const std::string window = "2x3x7x9 kernel=3,4 stride=2,1 padding=1,2";
    const std::vector<std::string> pools = {window, "1x3x90x91",
                                            "1x2x190x200 kernel=180,190 stride=9"};
    const std::map<std::string, std::vector<std::string>> geometries = {
        {"matmul", {"2x1x3x7,3x7x5", "301x3,3x50", "9x700,700x11", "1x70001,70001x2"}},
        {"conv2d",
         {"2x4x7x6,6x2x3x2 groups=2 padding=2,1 stride=1,2 dilation=2,1", "1x2x90x91,3x2x1x2",
          "1x9001x2x3,2x9001x2x2 padding=0,1"}},
        {"attention", {"2x4x5x6,2x2x7x6 causal=1", "1x1x700x3,1x1x2x3", "1x1x2x5,1x1x9001x5"}},
        {"avg_pool2d", pools},
        {"avg_pool2d_grad", pools},
        {"max_pool2d", pools},
        {"gather", {"3x9x4,11 axis=1", "30x7,9001 axis=0"}},
        {"arange", {"70", "70001"}}};
    const auto found = geometries.find(signature.name);
    return found == geometries.end() ? std::vector<std::string>() : found->second;
  }

  const Signature& signature = find_op(op_of(GetParam())).signature;
  std::mt19937_64 random{hash_text(GetParam())};
};

TEST_P(EachOutput, ScreensStayWithinTheirBoundOfTheAuthority) {
  const std::vector<std::string> named = named_geometries();
  for (int round = 0; round < 40; ++round) {
    const std::uint64_t rows = 1 + random() % 9;
    const std::uint64_t columns = 1 + random() % 70;
    std::string geometry = fmt::format("{}x2x{}", rows, columns);
    if (signature.axis == AxisRule::one || signature.axis == AxisRule::several) {
      const bool apart = signature.axis == AxisRule::several && round % 4 == 3;
      geometry += " axis=" + (apart ? "0,2" : std::to_string(round % 3));
    } else if (signature.inputs.size() == 2 && signature.inputs[1].shape == ShapeRule::free &&
               round % 2 == 1) {
      geometry += ",2x1";
    }
    check_screens(named.empty() ? geometry : named.front(), 100);
  }
}

// One shape for each way that work is cut: many short lines, lines of several tiles, slabs of
// columns, windows along a line, and lines split among cores.
TEST_P(EachOutput, ScreensHoldHoweverTheWorkIsCut) {
  std::vector<std::string> geometries = {"20011x3"};
  if (signature.combination != Combination::none) {
    geometries.insert(geometries.end(), {"5x9001", "70001"});
  }
  if (signature.combination != Combination::none && signature.axis != AxisRule::last) {
    geometries.insert(geometries.end(), {"2x3x20011 axis=1", "1301x200 axis=0", "17001x2 axis=0",
                                         "64x601x67 axis=1", "301x1100 axis=0"});
  }
  for (const std::string& geometry : named_geometries().empty() ? geometries : named_geometries()) {
    check_screens(geometry, 6);
  }
}

INSTANTIATE_TEST_SUITE_P(Tiers, EachOutput, testing::ValuesIn(all_output_names()), as_identifier);

class Traced : public EachOutput {};

TEST_P(Traced, ScreensHoldHoweverTheWorkIsCut) {
  for (const std::string& geometry : traced_samples().at(GetParam()).geometries) {
    for (int round = 0;
         round < (geometry == traced_samples().at(GetParam()).geometries[0] ? 30 : 1); ++round) {
      check_screens(geometry, 6);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Tiers, Traced, testing::ValuesIn(define_traced_samples()), as_identifier);

}  // namespace
}  // namespace ulpfuzz
