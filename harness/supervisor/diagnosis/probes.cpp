#include "harness/supervisor/diagnosis/probes.hpp"

#include <algorithm>
#include <cmath>

#include "core/case/dimensions.hpp"
#include "generators/mutate/value_changes.hpp"
#include "generators/mutate/variations.hpp"

namespace ulpfuzz {
namespace {

/// A longer list costs more to print and parse than its case takes to run.
constexpr std::int64_t most_listed_values = 2048;
/// Few terms, but no power of two, by which a division would be exact.
constexpr std::int64_t short_line = 7;
/// So few live terms that one that is lost is a gross error.
constexpr double live_terms = 3;
/// Beside the live terms, a whole line of exponents this much lower adds up to next to nothing.
constexpr double dead_exponent = -12;
/// Random signs add up to about the root of their number, and bf16 counts exactly up to 2^8.
constexpr double most_live_signs = 1 << 10;
/// Large values saturate an exponential. Small ones have a variance near the usual values of `eps`,
/// and are not yet subnormal in f16.
const std::array<Values, 3> scaled_values = {
    {{Pattern::normal, {0, 4}}, {Pattern::wide, {-10, -7, 0}}, {Pattern::wide, {-14, -11, 0}}}};

/// The inputs move by up to three such steps each way. One is two roundings of bf16, and is out of
/// step with any binary format.
constexpr double nudge_step = 1 / 131.0;
constexpr int nudges = 3;
/// An error counts as the same within this share. A smooth one changes by a few times the nudge.
constexpr double same_error_within = 1 / 3.0;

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

Experiment with_usual_lines(const ExperimentRunner& lab, const Case& like) {
  return with_usual_values(lab, with_terms(lab, {like}, term_count(like, lab.signature())));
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
  return kinds;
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

Texture texture_of(ExperimentRunner& lab, const Experiment& failing) {
  const Experiment start = worst_alone(lab, failing).value_or(failing);
  const Element& worst = *lab.run(start).worst;
  if (worst.tier == Tier::integer) {
    return Texture::steady;
  }
  const double error = value_of(worst.got) - value_of(worst.exact);
  // Either result may also be off by the rounding of the output.
  const double ulp =
      std::isfinite(error) && worst.errors.ulp > 0 ? std::abs(error) / worst.errors.ulp : 0;
  std::vector<double> errors;
  std::array<int, 2> same = {};
  int gone = 0;
  for (int step = -nudges; step <= nudges; ++step) {
    if (step == 0) {
      errors.push_back(error);
      continue;
    }
    const auto near = read_worst_with(lab, start, nudged(start.test, step * nudge_step));
    const double other = errors.emplace_back(near ? near->got - near->exact : 0);
    const auto is_near = [&](double one) {
      return std::abs(one - error) <= same_error_within * std::abs(error) + ulp;
    };
    const bool is_same =
        near && (std::isfinite(error)
                     ? is_near(other) || is_near(other * value_of(worst.exact) / near->exact)
                     : !std::isfinite(other));
    same.at(step > 0 ? 1 : 0) += is_same ? 1 : 0;
    gone += std::abs(other) <= std::max(worst.allowed, ulp) ? 1 : 0;
  }
  // An error that is a difference may change fast, but in a straight line.
  bool is_straight = true;
  for (std::size_t i = 2; i < errors.size(); ++i) {
    const double bend = errors[i] - 2 * errors[i - 1] + errors[i - 2];
    is_straight = is_straight && std::abs(bend) <= same_error_within * std::abs(error) + 2 * ulp;
  }
  // A fault may start at a threshold that shrinking has stopped at. It is then gone on one side.
  if ((is_straight && std::isfinite(error)) || same[0] + same[1] >= 2 * nudges - 1 ||
      (std::max(same[0], same[1]) == nudges && gone == nudges)) {
    return Texture::steady;
  }
  return gone == 2 * nudges ? Texture::isolated : Texture::noisy;
}

}  // namespace ulpfuzz
