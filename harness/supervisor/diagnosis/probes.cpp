#include "harness/supervisor/diagnosis/probes.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/case/dimensions.hpp"
#include "generators/mutate/value_changes.hpp"
#include "generators/mutate/variations.hpp"

namespace ulpfuzz {
namespace {

/// So few live terms that one that is lost is a gross error.
constexpr double live_terms = 3;
/// Beside the live terms, a whole line of exponents this much lower adds up to next to nothing.
constexpr double dead_exponent = -12;
/// Random signs add up to about the root of their number, and bf16 counts exactly up to 2^8.
constexpr double most_live_signs = 1 << 10;
/// Large values saturate an exponential, and small ones have a variance near a usual `eps`.
const std::array<Values, 2> scaled_values = {
    {{Pattern::normal, {0, 4}}, {Pattern::wide, {-10, -7, 0}}}};
const Values tiny_values = {Pattern::wide, {-ordinary_exponent, -11, 0}};

/// The inputs move by up to six such steps each way. One is two roundings of bf16, and is out of
/// step with any binary format. Twelve rounding errors have one sign once in 4,096 times.
constexpr double nudge_step = 1 / 131.0;
constexpr int nudges = 6;
/// Over those nudges, a smooth error leaves a straight line by less than this share of itself.
constexpr double most_bend = 1 / 3.0;
/// An error that falls to this share of itself has vanished.
constexpr double vanished = 1 / 16.0;
/// The rounding of the output can hide the noise of an error of up to so many ULP.
constexpr double hidden_ulps = 2;

/// The error of one element after a nudge.
struct Sample {
  int step = 0;
  double error = 0;
  double doubt = 0;  ///< The rounding of the output, which is in the error too.
  double exact = 0;
};

/// Whether each sample lies near the line through any two samples around it.
bool is_straight(std::span<const Sample> samples, double tolerance) {
  for (auto left = samples.begin(); left != samples.end(); ++left) {
    for (auto right = left + 1; right < samples.end(); ++right) {
      const auto is_off = [&](const Sample& one) {
        const double part = 1.0 * (one.step - left->step) / (right->step - left->step);
        return !(std::abs(one.error - std::lerp(left->error, right->error, part)) <=
                 tolerance + one.doubt + std::lerp(left->doubt, right->doubt, part));
      };
      if (std::any_of(left + 1, right, is_off)) {
        return false;
      }
    }
  }
  return true;
}

/// Whether the errors lie on a line, as they are or as shares of their results.
bool is_smooth(std::vector<Sample> samples, const Sample& start) {
  const double tolerance = most_bend * (std::abs(start.error) - start.doubt);
  if (is_straight(samples, tolerance)) {
    return true;
  }
  for (Sample& one : samples) {
    one.error *= start.exact / one.exact;
    one.doubt *= std::abs(start.exact / one.exact);
  }
  return is_straight(samples, tolerance);
}

/// Larger values move further, so that the ratios change too, and equal values stay equal.
Case nudged(const Case& test, double nudge) {
  const Case listed = spelled_out(test, most_listed_values);
  double reach = 0;
  with_mapped_values(listed, [&](double value, const FloatFormat& /*format*/) {
    reach = std::isfinite(value) ? std::max(reach, std::abs(value)) : reach;
    return value;
  });
  return with_mapped_values(listed, [&](double value, const FloatFormat& format) {
    const double moved = value * (1 + nudge * (2 + value / reach) / 2);
    return std::abs(moved) <= format.largest ? moved : value;
  });
}

}  // namespace

double value_of(const Numeral& numeral) { return std::strtod(numeral.decimal.c_str(), nullptr); }

Experiment with_values(const ExperimentRunner& lab, const Experiment& like, const Values& terms,
                       const Values& others) {
  return like.with(with_values(like.test, lab.signature(), terms, others));
}

Experiment with_terms(const ExperimentRunner& lab, const Experiment& like, std::int64_t terms) {
  return like.with(with_terms(like.test, lab.signature(), *lab.subject().target, terms));
}

Experiment with_usual_values(const ExperimentRunner& lab, const Experiment& like) {
  Case test = like.test;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const OperandSignature& rule = lab.signature().inputs[i];
    Values& values = test.inputs[i].values = default_values(rule, test.inputs[i].dtype);
    if (rule.fan_in.factor > 0 && values.pattern == Pattern::normal) {
      const double terms = std::max(size_in(test, lab.signature(), rule.fan_in), 1.0);
      values.arguments[1] = std::ldexp(1, -std::ilogb(terms) / 2);
    }
  }
  return like.with(within_contents(std::move(test), lab.signature()));
}

Experiment with_tiny_values(const ExperimentRunner& lab, const Experiment& like) {
  return like.with(with_exponents_within(with_values(lab, like, tiny_values, tiny_values).test,
                                         -ordinary_exponent, ordinary_exponent));
}

Experiment with_usual_lines(const ExperimentRunner& lab, const Case& like) {
  const std::int64_t terms = std::max(term_count(like, lab.signature()), few_terms);
  return with_usual_values(lab, with_terms(lab, {like}, terms));
}

Experiment with_exact_values(const ExperimentRunner& lab, const Experiment& like) {
  const Signature& signature = lab.signature();
  const auto terms = static_cast<double>(term_count(like.test, signature));
  const bool adds =
      signature.combination == Combination::sum || signature.combination == Combination::products;
  const bool is_exact = (adds && !signature.has_other_steps) || is_integer(like.test.dtype());
  const bool has_powers = signature.combination == Combination::exponentials;
  Values few = {
      Pattern::sparse,
      {std::max(terms / (is_exact ? most_live_signs : live_terms), 1.0), is_exact ? -1.0 : 1.0,
       is_exact ? 1.0 : 3.0, has_powers ? std::floor(dead_exponent - std::log(terms + 1)) : 0}};
  if (line_length(like.test, like.test.inputs[signature.combined_input]) > 1) {
    few.along = {{0, 0, 1}, {-1, -1, 2}};
  }
  return with_values(
      lab, like, few,
      is_exact ? Values{Pattern::integers, {1, 2}} : Values{Pattern::choice, {0.25, 0.5, 0.75, 1}});
}

std::vector<Experiment> with_ordinary_kinds(const ExperimentRunner& lab, const Experiment& like) {
  std::vector kinds = {with_exact_values(lab, like), with_usual_values(lab, like)};
  if (is_integer(like.test.dtype())) {
    return kinds;
  }
  kinds.push_back(with_values(lab, like, plain_values, plain_values));
  kinds.push_back(with_values(lab, like, {Pattern::uniform, {-1, -0.5}}, plain_values));
  for (const Values& values : scaled_values) {
    kinds.push_back(with_values(lab, like, values, values));
  }
  kinds.push_back(with_tiny_values(lab, like));
  // With one seed, every kind would have its largest value in the same place.
  for (std::size_t i = 2; i < kinds.size(); ++i) {
    kinds[i].test.seed += i;
  }
  return kinds;
}

bool fails_with_any_values(ExperimentRunner& lab, const Experiment& like) {
  return std::ranges::any_of(with_ordinary_kinds(lab, like),
                             [&](const Experiment& probe) { return lab.fails(probe); });
}

std::optional<Experiment> with_tiny_values_listed(ExperimentRunner& lab,
                                                  const Experiment& failing) {
  const Experiment listed = largest_operand(failing.test) <= most_listed_values
                                ? failing.with(spelled_out(failing.test, most_listed_values))
                                : worst_alone(lab, failing).value_or(failing);
  const double least = std::max(format_of(failing.test.dtype()).smallest_normal(),
                                std::ldexp(1, -ordinary_exponent));
  return magnitudes_of(listed.test).least < least ? std::optional(listed) : std::nullopt;
}

std::vector<Experiment> ordinary_probes(const ExperimentRunner& lab, const Experiment& like) {
  std::vector<Experiment> probes = with_ordinary_kinds(lab, like);
  std::ranges::move(with_ordinary_kinds(lab, with_terms(lab, like, short_line)),
                    std::back_inserter(probes));
  return probes;
}

std::optional<Experiment> worst_alone(ExperimentRunner& lab, const Experiment& failing) {
  const Verdict& verdict = lab.run(failing);
  const std::vector<OperandSignature>& outputs = lab.signature().outputs;
  const auto output = std::ranges::find(outputs, is_of_values(verdict) ? verdict.worst->output : "",
                                        &OperandSignature::name);
  if (output == outputs.end()) {
    return std::nullopt;
  }
  for (const Case& slice : slices_through(failing.test, lab.signature(), output - outputs.begin(),
                                          verdict.worst->position, most_listed_values)) {
    // A slice that cuts through the element's terms may fail too, but with another exact value.
    const Verdict& own = lab.run(failing.with(slice));
    if (is_of_values(own) && own.worst->exact.hex == verdict.worst->exact.hex) {
      return failing.with(slice);
    }
  }
  return std::nullopt;
}

std::optional<ElementValues> read_worst_with(ExperimentRunner& lab, const Experiment& failing,
                                             const Case& other) {
  const Element& worst = *lab.run(failing).worst;
  const Experiment moved = failing.with(lab.confined(other));
  const std::optional<Element>& element =
      lab.run(moved.with(&Conditions::watched, std::optional(Watched{worst.output, worst.index})))
          .worst;
  return element ? std::optional(ElementValues{value_of(element->got), value_of(element->exact)})
                 : std::nullopt;
}

bool needs_its_special_value(ExperimentRunner& lab, const Experiment& failing) {
  const std::optional<Experiment> alone =
      lab.line(without_special_values(failing.test)) == lab.line(failing.test)
          ? std::nullopt
          : worst_alone(lab, failing);
  if (!alone || fails_with_any_values(lab, *alone)) {
    return false;
  }
  const auto exact_with = [&](double stand_in) {
    const Case finite = with_mapped_values(alone->test, [&](double value, const FloatFormat&) {
      return std::isfinite(value) ? value : stand_in;
    });
    return read_worst_with(lab, *alone, finite).value_or(ElementValues{}).exact;
  };
  return std::abs(exact_with(1) - exact_with(0.5)) > 0;
}

Texture texture_of(ExperimentRunner& lab, const Experiment& failing) {
  const Experiment alone = worst_alone(lab, failing).value_or(failing);
  const Element& worst = *lab.run(alone).worst;
  if (worst.tier == Tier::integer) {
    return Texture::steady;
  }
  const FloatFormat format =
      format_of(std::ranges::find(alone.test.outputs, worst.output, &Operand::name)->dtype);
  const ElementValues first = {value_of(worst.got), value_of(worst.exact)};
  // A wrong NaN or infinity counts as an error of 1, and any finite error beside it as none.
  const bool is_finite = std::isfinite(first.got - first.exact);
  const auto sample_of = [&](int step, const ElementValues& one) -> Sample {
    const double binade = std::max(binade_of(one.exact), format.smallest_normal());
    const bool is_right = one.got == one.exact || (std::isnan(one.got) && std::isnan(one.exact));
    return is_finite ? Sample{step, one.got - one.exact, binade * format.roundoff(), one.exact}
                     : Sample{step, is_right || std::isfinite(one.got - one.exact) ? 0.0 : 1, 0, 1};
  };
  const Sample start = sample_of(0, first);
  std::vector<Sample> samples;
  for (int step = -nudges; step <= nudges; ++step) {
    const std::optional<ElementValues> near =
        step == 0 ? first : read_worst_with(lab, alone, nudged(alone.test, step * nudge_step));
    if (near && std::isfinite(sample_of(step, *near).error)) {
      samples.push_back(sample_of(step, *near));
    }
  }
  // A fault may start at a threshold that shrinking has stopped at. It is then gone on one side.
  const bool is_clear = std::abs(start.error) > 2 * hidden_ulps * start.doubt;
  const auto is_left = [&](const Sample& one) {
    return !is_clear || std::abs(one.error) > one.doubt + vanished * std::abs(start.error);
  };
  samples.erase(samples.begin(), std::ranges::find_if(samples, is_left));
  samples.erase(std::find_if(samples.rbegin(), samples.rend(), is_left).base(), samples.end());
  if (!is_smooth(samples, start)) {
    return Texture::noisy;
  }
  const bool has_one_sign =
      std::ranges::all_of(samples, [&](const Sample& one) { return one.error * start.error > 0; });
  return samples.size() > 1 && (is_clear || has_one_sign) ? Texture::steady : Texture::unclear;
}

}  // namespace ulpfuzz
