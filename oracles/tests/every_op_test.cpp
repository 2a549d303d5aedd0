// No op lets a plainly wrong output pass.
#include <cmath>
#include <map>
#include <random>

#include "arrays.hpp"

namespace ulpfuzz {
namespace {

class EveryOutput : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] Arrays arrays_in(Dtype dtype) const {
    static const std::map<std::string, std::string> geometries = {
        {"matmul", "20x9,9x20"},
        {"attention", "1x2x30x4,1x1x5x4 causal=1"},
        {"conv2d", "2x2x9x9,3x2x2x2"},
        {"avg_pool2d", "2x3x9x9 kernel=3"},
        {"avg_pool2d_grad", "2x3x9x9 kernel=3"},
        {"max_pool2d", "2x3x9x9"},
        {"gather", "60x9,20"},
        {"arange", "300"},
        {"layer_norm_grad.dweight", "9x60"},
        {"layer_norm_grad.dbias", "9x60"}};
    auto found = geometries.find(GetParam());
    found = found == geometries.end() ? geometries.find(signature.name) : found;
    const std::string name(name_of(dtype));
    Arrays arrays(GetParam() + " " +
                      (signature.converts
                           ? "f64 60x9 out.dtype=" + name
                           : name + " " + (found == geometries.end() ? "60x9" : found->second)),
                  {});
    std::mt19937_64 random(1);
    const double range = signature.converts ? 20 : 1;
    for (const Operand& input : arrays.test.inputs) {
      for (double& value : arrays.inputs.emplace_back(element_count(input.shape))) {
        value = is_integer(input.dtype)
                    ? static_cast<double>((random() + 1) % 9)
                    : round_to(format_of(input.dtype),
                               0.05 + static_cast<double>(random() >> 11) * 0x1.dp-54 * range);
      }
    }
    return arrays;
  }

  [[nodiscard]] std::vector<Dtype> dtypes() const {
    return {all_dtypes.begin(),
            signature.takes_integers ? all_dtypes.end() : std::ranges::find(all_dtypes, Dtype::i8)};
  }

  const Signature& signature = find_op(op_of(GetParam())).signature;
};

TEST_P(EveryOutput, PassesTheRoundedResultButNotZerosOrOneWrongElement) {
  for (const Dtype dtype_of_case : dtypes()) {
    SCOPED_TRACE(name_of(dtype_of_case));
    Arrays arrays = arrays_in(dtype_of_case);
    const Dtype dtype = arrays.test.outputs[0].dtype;
    const Budget usual = {.steps = signature.steps};
    std::vector<double> got = arrays.exact_values();
    const Verdict right = arrays.judged(got, {.slack = 0.01, .growth = Growth::none});
    EXPECT_EQ(right.outcome, Outcome::pass) << right.detail;
    EXPECT_EQ(right.counts.checked, std::ssize(got));
    EXPECT_EQ(arrays.judged(std::vector<double>(got.size(), 0), usual).outcome, Outcome::fail);

    const auto largest = std::ranges::max_element(got, {}, [](double x) { return std::abs(x); });
    const double least = dtype == Dtype::f64 ? 1e-12 : 1e-4;
    *largest =
        is_integer(dtype)
            ? *largest + 100
            : *largest * (1 - std::max((2 + signature.steps) * format_of(dtype).epsilon(), least));
    const Verdict wrong = arrays.judged(got, usual);
    EXPECT_EQ(wrong.symptom, Symptom::inaccurate);
    EXPECT_EQ(wrong.counts.wrong, 1);
    EXPECT_EQ(wrong.worst.value().index, largest - got.begin());
    EXPECT_FALSE(wrong.worst.value().inputs.empty());
  }
}

TEST_P(EveryOutput, FailsTruncationInNarrowDtypes) {
  for (const Dtype dtype : {Dtype::f16, Dtype::bf16, Dtype::f8e4m3, Dtype::f8e5m2}) {
    Arrays arrays = arrays_in(dtype);
    if (is_integer(arrays.test.outputs[0].dtype)) {
      return;
    }
    arrays.test.outputs[0].dtype = dtype;
    const std::vector<double> exact = arrays.exact_values();
    arrays.judged(exact);
    bool inexact = false;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const auto size = [&](std::uint64_t bits) {
        return std::abs(decode(format_of(dtype), bits));
      };
      if (const double excess = size(arrays.bits[i]) - std::abs(exact[i]); excess > 0) {
        --arrays.bits[i];
        inexact = inexact || std::abs(exact[i]) - size(arrays.bits[i]) > excess;
      }
    }
    // Some results are inputs, and products of 3-bit significands round up only in a tie.
    const std::string& op = signature.name;
    const bool harmless = op.starts_with("max") || op == "cummax" || op == "transpose" ||
                          op == "gather" || (op == "mul" && dtype == Dtype::f8e5m2);
    EXPECT_EQ(inexact, !harmless);
    EXPECT_EQ(arrays.judged_bits().outcome, inexact ? Outcome::fail : Outcome::pass)
        << name_of(dtype);
  }
}

INSTANTIATE_TEST_SUITE_P(Judge, EveryOutput, testing::ValuesIn(all_output_names()), as_identifier);

}  // namespace
}  // namespace ulpfuzz
