// What an op declares that its inputs hold is true of the stored values of every generated case.
#include "generators/values/contents.hpp"

#include <algorithm>
#include <numeric>

#include <gtest/gtest.h>

#include <ulpfuzz/float_format.hpp>

#include "generators/mutate/hunt.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/shrinker.hpp"
#include "generators/mutate/variations.hpp"
#include "generators/values/source.hpp"
#include "sample_cases.hpp"

namespace ulpfuzz {
namespace {

constexpr std::array float_dtypes = {Dtype::f64,  Dtype::f32,    Dtype::f16,
                                     Dtype::bf16, Dtype::f8e4m3, Dtype::f8e5m2};

/// A sample op as a formula would declare it, with `content` in every real input.
Signature declaring(std::string_view name, Content content) {
  Signature signature = op(name);
  signature.takes_integers = false;
  for (OperandSignature& input : signature.inputs) {
    input.content = content;
    input.values = content == Content::positive ? parse_value_range("positive") : ValueRange();
  }
  return signature;
}

/// Reads the values themselves, at both ends of each input.
testing::AssertionResult stores_its_contents(const Case& test, const Signature& signature) {
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const std::int64_t count = element_count(test.inputs[i].shape);
    std::vector<std::int64_t> indices(std::min<std::int64_t>(count, 256));
    std::iota(indices.begin(), indices.end(), 0);
    for (std::size_t k = 1; k < indices.size(); k += 2) {
      indices[k] = count - indices[k];
    }
    std::vector<double> values(indices.size());
    ValueSource(test, test.inputs[i]).read(indices, values.data());
    const bool is_positive = signature.inputs[i].content == Content::positive;
    for (const double value : values) {
      if (!(is_positive ? value > 0 : value >= 0 && value <= 1)) {
        return testing::AssertionFailure() << value << " in " << to_line(test, signature);
      }
    }
  }
  return testing::AssertionSuccess();
}

template <class Visit>
void for_each_declaration(Visit visit) {
  for (const char* name : {"add", "sum", "max", "softmax", "layer_norm", "matmul"}) {
    for (const Content content : {Content::positive, Content::probability}) {
      const Signature signature = declaring(name, content);
      const TargetInfo target = target_of(signature, {.same_shapes_only = true, .strides = true});
      for (const Dtype dtype : float_dtypes) {
        visit(signature, target, Plan(target, signature, dtype, 3));
      }
    }
  }
}

TEST(Contents, HoldInPlannedCasesAndTheirVariations) {
  for_each_declaration([](const Signature& signature, const TargetInfo& target, const Plan& plan) {
    for (int i = 0; i < 60; ++i) {
      const Case test = i < 4 ? plan.large(i) : plan.ordinary(i);
      for (const Case& one : {test, with_values(test, signature, {Pattern::sparse, {3, 1, 3, -12}},
                                                {Pattern::normal, {0, 1}})}) {
        ASSERT_TRUE(is_runnable(one, signature, target)) << to_line(one, signature);
        ASSERT_TRUE(stores_its_contents(one, signature));
        ASSERT_TRUE(Contents(signature).hold_in(one)) << to_line(one, signature);
      }
    }
  });
}

TEST(Contents, HoldInMutantsAndWhileShrinking) {
  for_each_declaration([](const Signature& signature, const TargetInfo& target, const Plan& plan) {
    Hunt hunt(target, signature, 1, 1 << 20);
    Verdict verdict;
    for (int i = 0; i < 40; ++i) {
      const Case test = i < 8 || !hunt.has_leads() ? plan.ordinary(i) : hunt.next();
      ASSERT_TRUE(is_runnable(test, signature, target)) << to_line(test, signature);
      ASSERT_TRUE(stores_its_contents(test, signature));
      verdict.errors.units_used = i + 1;
      hunt.offer(test, verdict);
    }
    ASSERT_TRUE(hunt.has_leads());
    Shrinker shrinker(plan.ordinary(0), signature, target);
    while (const std::optional<Case> candidate = shrinker.next_candidate()) {
      ASSERT_TRUE(stores_its_contents(*candidate, signature));
    }
  });
}

TEST(Contents, LeaveTheBuiltInLogItsNegativeInputs) {
  const Signature as_formula = declaring("log", Content::positive);
  EXPECT_FALSE(std::ranges::all_of(planned("log", Dtype::f32, 100), [&](const Case& test) {
    return static_cast<bool>(stores_its_contents(test, as_formula));
  }));
}

TEST(Contents, AdmitOnlyAsMuchAsAUsersOwnCaseHas) {
  const Signature signature = declaring("log", Content::positive);
  const auto with = [&](const std::string& values) {
    return parse_case("log f16 9 values=" + values, {signature});
  };
  Contents contents(signature);
  EXPECT_FALSE(contents.hold_in(with("constant(1e-9)")));
  contents.admit(with("uniform(0,1)"));
  EXPECT_TRUE(contents.hold_in(with("constant(0)")));
  EXPECT_FALSE(contents.hold_in(with("constant(-1)")));
  EXPECT_FALSE(contents.hold_in(with("constant(1) at=3:nan")));
}

}  // namespace
}  // namespace ulpfuzz
