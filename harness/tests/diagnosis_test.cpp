// Diagnosis, on kernels that run in this process and are judged by the real oracles.
#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "generators/values/source.hpp"
#include "harness/supervisor/diagnosis/interventions.hpp"
#include "harness/supervisor/diagnosis/investigation.hpp"
#include "harness/supervisor/diagnosis/probes.hpp"
#include "harness/supervisor/diagnosis/severity.hpp"
#include "harness/worker/trial/watch.hpp"
#include "oracles/tests/arrays.hpp"

namespace ulpfuzz {
namespace {

using Line = std::vector<double>;
/// Maps each line along the last axis to its results.
using LineKernel = std::function<Line(Line)>;

double in(Dtype dtype, double value) { return round_to(format_of(dtype), value); }
double to_half(double value) { return in(Dtype::f16, value); }
double total(const Line& x) { return std::accumulate(x.begin(), x.end(), 0.0); }
double mean(const Line& x) { return total(x) / static_cast<double>(x.size()); }

template <double (*function)(double)>
Line each(Line x) {
  std::ranges::transform(x, x.begin(), function);
  return x;
}

Line shares(Line powers) {
  const double sum = total(powers);
  std::ranges::for_each(powers, [&](double& power) { power /= sum; });
  return powers;
}

Line powers_of(Line x) {
  const double top = std::ranges::max(x);
  std::ranges::for_each(x, [&](double& value) { value = std::exp(value - top); });
  return x;
}

Line half_sum(Line x) {
  return {std::accumulate(x.begin(), x.end(), 0.0,
                          [](double sum, double term) { return to_half(sum + term); })};
}

Line half_terms(Line x) { return shares(each<to_half>(powers_of(std::move(x)))); }
Line half_total(const Line& x) { return {to_half(total(x)) / static_cast<double>(x.size())}; }
Line miscounted(const Line& x) { return {total(x) / static_cast<double>(x.size() + 1)}; }
Line slightly_scaled(const Line& x) { return {total(x) * 1.002}; }

Line whole_vectors(Line x) {
  x.resize(x.size() < 4 ? x.size() : x.size() / 4 * 4);
  return {total(x)};
}

Line rounded_terms(Line x) { return {total(each<to_half>(std::move(x)))}; }
Line rounded_whole_vectors(Line x) { return whole_vectors(each<to_half>(std::move(x))); }

Line drops_nan(Line x) {
  std::erase_if(x, [](double value) { return std::isnan(value); });
  return {total(x)};
}

Line one_pass(Line x) {
  const double middle = in(Dtype::f32, mean(x));
  std::ranges::for_each(x, [](double& value) { value *= value; });
  return {in(Dtype::f32, mean(x)) - in(Dtype::f32, middle * middle)};
}

/// With a fused multiply-add, not even a single term has a variance of 0.
Line fused_one_pass(Line x) {
  const double middle = in(Dtype::f32, mean(x));
  std::ranges::for_each(x, [](double& value) { value *= value; });
  return {in(Dtype::f32, mean(x)) - middle * middle};
}

Line half_total_of_powers(const Line& x) {
  return {std::log(to_half(total(powers_of(x)))) + std::ranges::max(x)};
}

/// As on a GPU: each thread scans nine terms, and a tree joins the threads' totals.
Line half_tree_scan(Line x) {
  constexpr std::size_t items = 9;
  const auto join = [](double a, double b) {
    return to_half(std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))));
  };
  Line totals;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (i % items == 0) {
      totals.push_back(x[i]);
    } else {
      totals.back() = join(totals.back(), x[i]);
    }
  }
  for (std::size_t reach = 1; reach < totals.size(); reach *= 2) {
    for (std::size_t i = totals.size() - 1; i >= reach; --i) {
      totals[i] = join(totals[i - reach], totals[i]);
    }
  }
  for (std::size_t i = 1; i < x.size(); ++i) {
    x[i] = join(i % items == 0 ? totals[i / items - 1] : x[i - 1], x[i]);
  }
  return x;
}

Line shifted_tanh(Line x) {
  std::ranges::rotate(x, x.end() - 1);
  std::ranges::for_each(x, [](double& value) { value = std::tanh(value); });
  return x;
}

Line shifted_without_nan(Line x) {
  std::ranges::replace_if(x, [](double value) { return std::isnan(value); }, 0);
  return shifted_tanh(std::move(x));
}

double exp_in_f32(double x) { return in(Dtype::f32, std::exp(x)); }
Line unshifted(Line x) { return shares(each<exp_in_f32>(std::move(x))); }
double exp_less_one(double x) { return exp_in_f32(x) - 1; }
double below_zero_less_one(double x) { return x < 0 ? exp_less_one(x) : std::expm1(x); }
double barely_scaled_tanh(double x) { return std::tanh(x) * 1.0002; }
double flushed_tanh(double x) { return std::abs(x) < 0x1p-126 ? 0 : std::tanh(x); }
double clipped_tanh(double x) { return x < -20 ? 1 : to_half(std::tanh(x)); }
double coarse_tanh(double x) { return in(Dtype::bf16, std::tanh(x)); }

/// The argument is reduced in f32, as a GPU's fast sine does it.
double fast_sine(double x) {
  const double turns = in(Dtype::f32, x * in(Dtype::f32, 0.5 / M_PI));
  return std::sin(2 * M_PI * (turns - std::rint(turns)));
}

Verdict trial_of(const LineKernel& kernel, const TrialOptions& order, const std::string& line) {
  const Case test = case_of(line);
  std::vector<std::int64_t> indices(element_count(test.inputs[0].shape));
  std::iota(indices.begin(), indices.end(), 0);
  Line x(indices.size());
  ValueSource(test, test.inputs[0]).read(indices, x.data());
  Line got;
  const std::int64_t width = test.inputs[0].shape.back();
  for (auto row = x.begin(); row != x.end(); row += width) {
    std::ranges::copy(kernel({row, row + width}), std::back_inserter(got));
  }
  Arrays arrays(line, {x});
  const Verdict verdict = arrays.judged(got, order.budget);
  return order.watched ? Verdict{.worst = watch(arrays.problem(), arrays, *order.watched)}
                       : verdict;
}

/// One failing case of a kernel, with a runner for its experiments.
struct Failing {
  Failing(const LineKernel& kernel, const std::string& line)
      : whole{case_of(line)},
        target{.name = whole.test.op + "/test",
               .op = whole.test.op,
               .typings = {typing_of(whole.test)},
               .domain = {.min_rank = 1,
                          .max_elements = 1 << 17,
                          .last_axis_only = true,
                          .strides = true}},
        lab({[=](const TrialOptions& order, const std::string& other, bool /*narrow_waves*/,
                 Clock::time_point /*deadline*/) { return trial_of(kernel, order, other); }},
            {&target, &find_op(target.op).signature, whole.test.dtype(), {.steps = 0}},
            {whole.test, trial_of(kernel, {.budget = {.steps = 0}}, line)}, true) {
    EXPECT_TRUE(lab.fails(whole)) << line;
  }

  /// Gives `work` as many turns as it needs.
  auto finish(const auto& work) {
    while (true) {
      lab.begin_turn(no_deadline);
      try {
        return work();
      } catch (const Paused&) {
        continue;
      }
    }
  }

  Investigation investigated() {
    Investigation investigation(lab, whole, Severity::wrong,
                                [](const Experiment&) { return true; });
    while (!investigation.take_turn(no_deadline)) {
    }
    return investigation;
  }

  Experiment whole;
  TargetInfo target;
  ExperimentRunner lab;
};

struct Example {
  LineKernel kernel;
  std::string line;
  Severity severity;
  Cause cause;
};

TEST(Diagnosis, NamesTheSeverityAndTheCause) {
  using enum Cause;
  using enum Severity;
  for (const auto& [kernel, line, severity, cause] : std::vector<Example>{
           {half_terms, "softmax f32 4x300", imprecise, reduced_precision},
           {each<coarse_tanh>, "tanh f32 9", wrong, reduced_precision},
           {each<fast_sine>, "sin f32 1 values=[191445.515625]", imprecise, reduced_precision},
           {half_sum, "sum f16 4096 values=constant(1)", wrong, narrow_accumulator},
           {half_total, "mean f16 65520 values=constant(1)", wrong, value_overflow},
           {unshifted, "softmax f32 3 values=[1e30,2,3]", wrong, value_overflow},
           {each<flushed_tanh>, "tanh f32 9 values=wide(-140,-130,0)", edge, flush_to_zero},
           {drops_nan, "sum f32 9 at=4:nan", edge, special_values},
           {one_pass, "var f32 4x50 values=normal(3000,1)", wrong, cancellation},
           {each<exp_less_one>, "expm1 f32 1 values=[1e-9]", imprecise, cancellation},
           {each<below_zero_less_one>, "expm1 f32 1 values=[-1e-9]", imprecise, cancellation},
           {fused_one_pass, "var f32 1 values=[3000.3]", wrong, cancellation},
           {half_total_of_powers, "logsumexp f16 70000 values=[1]", wrong, value_overflow},
           {whole_vectors, "sum f32 3x1001", wrong, tail},
           // A steady error is never called rounding, however slight it is.
           {each<barely_scaled_tanh>, "tanh f32 9", imprecise, unknown},
           // Each of these is first seen as an error that rounding could explain.
           {miscounted, "mean f32 2000 values=uniform(1,2)", wrong, logic},
           {slightly_scaled, "sum f32 9 values=uniform(1,2)", wrong, logic},
           {whole_vectors, "sum f32 1001 values=uniform(1,2)", wrong, tail}}) {
    Failing failing(kernel, line);
    const Investigation done = failing.investigated();
    EXPECT_EQ(name_of(done.diagnosis().cause), name_of(cause)) << line;
    EXPECT_EQ(name_of(done.severity()), name_of(severity)) << line;
  }
}

TEST(Diagnosis, CountsTheBitsOfARunningValue) {
  const Diagnosis fault = Failing(half_sum, "sum f32 4x300").investigated().diagnosis();
  EXPECT_EQ(fault.cause, Cause::narrow_accumulator);
  EXPECT_EQ(fault.bits, 11);
  EXPECT_GT(fault.growth.value_or(0), 0.3);
}

TEST(Diagnosis, SeesTheSlowGrowthOfARunningValueInATree) {
  EXPECT_EQ(Failing(half_tree_scan, "logcumsumexp f16 4x30").investigated().diagnosis().cause,
            Cause::narrow_accumulator);
}

TEST(Diagnosis, ShrinksToPlainValuesAndShowsARealisticCase) {
  Failing failing(each<clipped_tanh>, "tanh f32 50 values=wide(100,127,-1)");
  const Investigation done = failing.investigated();
  EXPECT_EQ(done.severity(), Severity::wrong);
  EXPECT_THAT(failing.lab.line(done.simplest().test),
              testing::ContainsRegex(R"(f32 1 values=(constant\(|\[)-[0-9.]{2,5}[])])"));
  const Showing realistic = done.harm().realistic.value_or(Showing{});
  EXPECT_EQ(realistic.errors.abs, 2);
  EXPECT_GT(element_count(case_of(realistic.line).inputs[0].shape), 1000);
}

TEST(Severity, TakesAFewRerunsAndNoCause) {
  using enum Severity;
  for (const auto& [kernel, line, severity, cause] :
       std::vector<Example>{{half_terms, "softmax f32 4x300", imprecise},
                            {half_sum, "sum f16 8x12 values=uniform(1,2)", imprecise},
                            {half_sum, "sum f16 4096 values=constant(1)", wrong},
                            {whole_vectors, "sum f32 1001 values=uniform(1,2)", wrong},
                            {drops_nan, "sum f32 9 at=4:nan", edge},
                            {whole_vectors, "sum f32 9 at=8:nan", wrong},
                            {unshifted, "softmax f32 3 values=[1e30,2,3]", wrong}}) {
    Failing failing(kernel, line);
    EXPECT_EQ(name_of(failing.finish([&] { return severity_of(failing.lab, failing.whole); })),
              name_of(severity))
        << line;
    EXPECT_LT(failing.lab.seconds(), 6 * 2.1e-3) << "six nominal calls, for " << line;
  }
}

TEST(Texture, TellsRoundingFromAWrongFormula) {
  const auto texture = [](const LineKernel& kernel, const std::string& line) {
    Failing failing(kernel, line);
    return failing.finish([&] { return texture_of(failing.lab, failing.whole); });
  };
  EXPECT_EQ(texture(half_terms, "softmax f32 64x7"), Texture::noisy);
  EXPECT_EQ(texture(slightly_scaled, "sum f32 64x7"), Texture::steady);
  // The rounding of a narrow output is about as large as either error.
  EXPECT_EQ(texture(half_terms, "softmax f16 256x7"), Texture::noisy);
  EXPECT_EQ(texture(slightly_scaled, "sum f16 64x7 values=uniform(1,2)"), Texture::steady);
  // This fault ends at -20.
  EXPECT_EQ(texture(each<clipped_tanh>, "tanh f16 1 values=[-20.4]"), Texture::steady);
}

TEST(Match, ExplainsOnlyWhatTheInterventionCures) {
  const Diagnosis rounding = Failing(rounded_terms, "sum f32 8").investigated().diagnosis();
  const Diagnosis tail = Failing(whole_vectors, "sum f32 9").investigated().diagnosis();
  const auto cause_of = [](const std::string& line, const Faults& faults) {
    Failing failing(rounded_whole_vectors, line);
    const Match found = failing.finish([&] { return match(failing.lab, failing.whole, faults); });
    return found.fault == nullptr ? Cause::unknown : found.fault->cause;
  };
  const Faults only_rounding = {{Cause::reduced_precision, rounding}};
  const Faults both = {{Cause::reduced_precision, rounding}, {Cause::tail, tail}};
  EXPECT_EQ(cause_of("sum f32 4x12", only_rounding), Cause::reduced_precision);
  EXPECT_EQ(cause_of("sum f32 4x12", {{Cause::tail, tail}}), Cause::unknown);
  // The lost term is a thousandth of the sum, which is within a few roundings.
  EXPECT_EQ(cause_of("sum f32 1001 values=uniform(1,2)", only_rounding), Cause::unknown);
  EXPECT_EQ(cause_of("sum f32 1001 values=uniform(1,2)", both), Cause::tail);
}

Cause matched_cause(const LineKernel& kernel, const std::string& line, Cause known) {
  Failing failing(kernel, line);
  const Faults faults = {{known, {known}}};
  const Match found = failing.finish([&] { return match(failing.lab, failing.whole, faults); });
  return found.fault == nullptr ? Cause::unknown : found.fault->cause;
}

TEST(Match, CuresTheOverflowOfABroadcastLine) {
  for (const std::string values : {"[1]", "normal(0,1)"}) {
    EXPECT_EQ(matched_cause(half_total_of_powers, "logsumexp f16 70000 x.step=0 values=" + values,
                            Cause::value_overflow),
              Cause::value_overflow);
  }
}

TEST(Match, TellsANanThatIsLostFromOneThatIsMisplaced) {
  const std::string line = "tanh f32 3 values=[nan,1,2]";
  EXPECT_EQ(matched_cause(shifted_tanh, line, Cause::logic), Cause::logic);
  EXPECT_EQ(matched_cause(shifted_without_nan, line, Cause::logic), Cause::unknown);
}

TEST(Diagnosis, ShrinksAFailedMeanNoFurtherThanItFailsEveryTime) {
  const auto trial = [](const TrialOptions& /*order*/, const std::string& line,
                        bool /*narrow*/ = false, Clock::time_point /*deadline*/ = {}) {
    const double times = std::sqrt(element_count(case_of(line).inputs[0].shape)) / 10;
    return Verdict{.outcome = times > 1 ? Outcome::fail : Outcome::pass,
                   .counts = {.checked = 1},
                   .errors = {.budget_used = times}};
  };
  const std::string line = "exp f32 10000";
  const TargetInfo target{.name = "exp/test", .op = "exp", .typings = {typing_of(case_of(line))}};
  ExperimentRunner lab({trial}, {&target, &find_op("exp").signature, Dtype::f32},
                       {case_of(line), trial({}, line)}, true);
  Investigation investigation(lab, {case_of(line)}, Severity::wrong,
                              [](const Experiment&) { return true; });
  while (!investigation.take_turn(no_deadline)) {
  }
  EXPECT_EQ(investigation.simplest().test.inputs[0].shape, Shape{400});
}

}  // namespace
}  // namespace ulpfuzz
