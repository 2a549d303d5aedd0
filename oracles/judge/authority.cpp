#include "oracles/judge/authority.hpp"

#include <ranges>

#include "oracles/evaluate/reader.hpp"
#include "oracles/judge/apart.hpp"
#include "oracles/judge/describe.hpp"
#include "oracles/judge/excuse.hpp"
#include "oracles/judge/screen.hpp"

namespace ulpfuzz {
namespace {

/// Rounds towards zero, so that the value stays in its binade and within the finite range.
Extended truncated(const Multi& value) { return mpfr_get_ld(value.backend().data(), MPFR_RNDZ); }

Truth<Extended> truth_of(const Expected<Multi>& expected, const FloatFormat& compute) {
  Truth<Extended> truth = truth_at<Extended>(expected, 0, compute);
  const Multi& exact = expected.exact[0];
  truth.exact = truncated(exact);
  truth.residue = is_finite(exact) ? truncated(exact - truth.exact) : 0;
  if (expected.alternative.empty() || expected.alternative[0] == exact) {
    truth.alternative = truth.exact;
  }
  if (!is_finite(truth.residue) || magnitude(truth.exact) == std::numeric_limits<Extended>::max()) {
    truth = {.exact = truth.exact * infinity, .alternative = truth.alternative};
  }
  return truth;
}

/// An element of the wrong class still shows what a finite one would have been allowed.
Assessment ruling_on(const Rule& rule, double got, const Truth<Extended>& truth, Reading reading) {
  Assessment assessment = rule.assess(got, truth, reading);
  if (assessment.wrong_class) {
    assessment.allowed = rule.assess(truth.exact == 0 ? 1 : 0, truth, reading).allowed;
  }
  return assessment;
}

Assessment ruling_on(const Rule& rule, const Suspect& suspect, const Expected<Multi>& answer) {
  const double got = decode(rule.output(), suspect.bits);
  Truth<Extended> truth = truth_of(answer, rule.compute());
  if (answer.has_the_screens_scale) {
    truth.scale = suspect.truth.scale;
    truth.narrow_scale = suspect.truth.narrow_scale;
    truth.terms = suspect.truth.terms;
  }
  if (answer.is_rounded && rule.output().width < 64 &&
      even_at_a_tie(rule.output(), static_cast<double>(truth.exact)) == suspect.truth.exact) {
    truth.exact = truth.alternative = suspect.truth.exact;
    truth.residue = 0;
  }
  if (suspect.excused && is_excused_at(answer, 0, rule.budget())) {
    truth = with_usable_scale(truth, answer, 0, rule.compute());
    if (is_permitted(rule, got, truth, answer, 0)) {
      return {};
    }
  }
  return ruling_on(rule, got, truth, Reading::literal);
}

/// In a small case the elements often share a line, and so their work. In a large one they hardly
/// do.
std::vector<Expected<Multi>> answers_for(const Oracle& oracle, const Problem& problem,
                                         std::span<const std::int64_t> indices) {
  constexpr std::int64_t least_elements = 1 << 22;
  const Formula<Multi>& formula = oracle.formula<Multi>();
  const std::int64_t terms = oracle.graph_of ? 0 : formula.cost(problem.test, indices.back());
  if (largest_operand(problem.test) < least_elements || terms > most_terms_on_one_core) {
    return formula.evaluate_some(problem, indices);
  }
  std::vector<Expected<Multi>> answers(indices.size());
  for_each_apart(problem, std::ssize(indices), terms, [&](const Problem& own, std::int64_t i, int) {
    answers[i] = std::move(formula.evaluate_some(own, indices.subspan(i, 1)).front());
  });
  return answers;
}

}  // namespace

Authority::Authority(const Op& op, const Problem& problem, const Budget& budget,
                     const std::vector<Suspect>& suspects)
    : op_(op), problem_(problem) {
  for (int output = 0; output < std::ssize(problem.test.outputs); ++output) {
    const Dtype dtype = problem.test.outputs[output].dtype;
    const Oracle& oracle = op.oracle(problem.test.outputs[output]);
    const Rule rule(budget, dtype);
    std::map<std::int64_t, const Suspect*> asked;
    for (const Suspect& suspect : suspects) {
      if (suspect.output != output) {
        continue;
      }
      Ruling& ruling = rulings_[{output, suspect.index}];
      ruling.exact = suspect.truth.exact;
      if (is_integer(dtype)) {
        ruling.tier = Tier::integer;
        ruling.assessment = assess_integer(wrap_integer(dtype, suspect.bits),
                                           static_cast<std::int64_t>(suspect.truth.exact));
        continue;
      }
      const double got = decode(rule.output(), suspect.bits);
      ruling.assessment = ruling_on(rule, got, suspect.truth, Reading::lenient);
      if (!suspect.is_random &&
          oracle.any_formula().cost(problem.test, suspect.index) <= most_authority_terms) {
        asked[suspect.index] = &suspect;
      }
    }
    if (asked.empty()) {
      continue;
    }
    std::vector<std::int64_t> indices(asked.size());
    std::ranges::copy(std::views::keys(asked), indices.begin());
    const std::vector<Expected<Multi>> answers = answers_for(oracle, problem, indices);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Suspect& suspect = *asked[indices[i]];
      const Assessment assessment = ruling_on(rule, suspect, answers[i]);
      // Only the screen knows what an excused element of a graph may be, so its finding stands.
      if (!assessment.right || !suspect.excused || !answers[i].has_the_screens_scale) {
        rulings_[{output, indices[i]}] = {assessment, answers[i].exact[0], Tier::multiprecision};
      }
    }
  }
}

const Assessment& Authority::assessment(const Suspect& suspect) const {
  return rulings_.at({suspect.output, suspect.index}).assessment;
}

Element Authority::element(const Suspect& suspect) const {
  const Ruling& ruling = rulings_.at({suspect.output, suspect.index});
  const Operand& output = problem_.test.outputs[suspect.output];
  const Shape position = coordinates_of(output.shape, suspect.index);
  const std::int64_t terms = op_.oracle(output).any_formula().work(problem_.test, suspect.index);
  return {
      .output = output.name,
      .index = suspect.index,
      .position = position,
      .inputs = inputs_behind(op_, problem_, output, suspect.index, terms),
      .terms = terms,
      .got = numeral_of_bits(output.dtype, suspect.bits),
      .exact = is_integer(output.dtype)
                   ? numeral_of_bits(output.dtype, static_cast<std::int64_t>(suspect.truth.exact))
                   : numeral_of(ruling.exact),
      .allowed = ruling.assessment.allowed,
      .errors = ruling.assessment.errors,
      .tier = ruling.tier};
}

}  // namespace ulpfuzz
