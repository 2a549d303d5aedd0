#include "oracles/judge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "oracles/judge/authority.hpp"
#include "oracles/judge/screen.hpp"
#include "oracles/judge/survey.hpp"

namespace ulpfuzz {
namespace {

struct Charge {
  Symptom symptom;
  Suspect suspect;
};

/// The gravest fault that the screen is sure of.
std::optional<Charge> charge_of(const Tally& tally, const Case& test, const Standard& standard) {
  if (tally.first_poisoned) {
    const bool distinct = has_distinct_poison(test.outputs[tally.first_poisoned->output].dtype);
    if (distinct || (standard.follows_poison && 2 * tally.poisoned > tally.counts.wrong)) {
      return Charge{Symptom::unwritten, *tally.first_poisoned};
    }
  }
  if (tally.first_wrong_class) {
    return Charge{Symptom::non_finite, *tally.first_wrong_class};
  }
  if (tally.worst_inaccurate) {
    return Charge{Symptom::inaccurate, *tally.worst_inaccurate};
  }
  return std::nullopt;
}

/// The holders of the records that this case would set for the run.
std::vector<Suspect> new_record_holders(const Tally& tally, const Standard& standard) {
  std::vector<Suspect> holders;
  for (const Records* records : {&tally.records, &tally.doubtful_records}) {
    for (std::size_t i = 0; i < error_measures.size(); ++i) {
      const auto measure = error_measures[i];
      const std::optional<Suspect>& holder = records->holders[i];
      if (holder && holder->errors.*measure > standard.records.value_or(Errors{}).*measure) {
        holders.push_back(*holder);
      }
    }
  }
  if (holders.empty() && !standard.records && tally.first && tally.counts.excused == 0) {
    holders.push_back(*tally.first);
  }
  return holders;
}

std::string evidence_of(const Charge& charge, const Element& element, const Tally& tally) {
  const Symptom symptom = charge.symptom;
  const std::string name = fmt::format("{}[{}]", element.output, fmt::join(element.position, ","));
  const std::int64_t elements = tally.counts.elements;
  if (symptom == Symptom::unwritten) {
    return fmt::format("{} of {} elements were never written; the first is number {}, {}",
                       tally.poisoned, elements, element.index, name);
  }
  std::string text =
      fmt::format("{} is {} but should be {}", name, element.got.decimal, element.exact.decimal);
  if (symptom == Symptom::inaccurate && element.tier != Tier::integer) {
    text += fmt::format(": {:.4g} ULP off, {:.4g} times the budget", element.errors.ulp,
                        element.errors.budget_used);
  }
  if (charge.suspect.excused && !is_nan(charge.suspect.truth.exact)) {
    text += "; an overflow is allowed here, but would not give this value";
  }
  return text + fmt::format("; {} of {} elements are wrong, the first is number {}",
                            std::max<std::int64_t>(tally.counts.wrong, 1), elements,
                            std::min(tally.first_wrong, element.index));
}

Verdict oracle_fault(std::string_view what, std::int64_t index) {
  return Verdict::skip(
      std::string(own_fault),
      fmt::format("{} at element {}; please report this case to ulpfuzz", what, index));
}

/// A random output can be wrong as a whole, with no wrong element.
Verdict with_biases(Verdict verdict, const Tally& tally, const Case& test) {
  for (const auto& [output, bias] : tally.biases) {
    if (const std::optional<Bias::Excess> excess = bias.excess()) {
      verdict.outcome = Outcome::fail;
      verdict.worst.reset();
      verdict.errors.budget_used = excess->times;
      verdict.detail = fmt::format("{} {}: {:.3g} times what chance explains",
                                   test.outputs[output].name, excess->fault, excess->times);
    }
  }
  return verdict;
}

Verdict judge_once(const Problem& problem, const Standard& standard, Outputs& outputs) {
  const Op& op = find_op(problem.test.op);
  Tally tally = screen(op, problem, standard, outputs);
  if (tally.disagreement) {
    return oracle_fault("the screens of the device and the host disagree", *tally.disagreement);
  }
  if (tally.bad_scale) {
    return oracle_fault("the error scale is not finite", tally.bad_scale->index);
  }
  std::optional<Charge> charge = charge_of(tally, problem.test, standard);
  std::vector<Suspect> suspects = new_record_holders(tally, standard);
  if (charge) {
    suspects.push_back(charge->suspect);
  } else {
    suspects.insert(suspects.end(), tally.marginal.begin(), tally.marginal.end());
  }
  const Authority authority(op, problem, standard.budget, suspects);
  if (charge && charge->symptom != Symptom::unwritten &&
      authority.assessment(charge->suspect).right) {
    return oracle_fault("the screen and the authority disagree", charge->suspect.index);
  }

  // The screen's figures stand only where they are below the records, so no report shows them.
  Verdict verdict;
  const Errors screened = largest_of(tally.records.errors, tally.doubtful_records.errors);
  for (const auto measure : error_measures) {
    verdict.errors.*measure =
        std::min(screened.*measure, standard.records.value_or(Errors{}).*measure);
  }
  for (const Suspect& suspect : suspects) {
    verdict.errors = largest_of(verdict.errors, authority.assessment(suspect).errors);
  }
  const auto worst = std::ranges::max_element(suspects, {}, [&](const Suspect& suspect) {
    const Assessment& assessment = authority.assessment(suspect);
    return std::pair(!assessment.right, assessment.errors.budget_used);
  });
  if (!charge && worst != suspects.end() && !authority.assessment(*worst).right) {
    const bool wrong_class = authority.assessment(*worst).wrong_class;
    charge = Charge{wrong_class ? Symptom::non_finite : Symptom::inaccurate, *worst};
  }

  verdict.counts = tally.counts;
  verdict.sharp_outputs = tally.sharp_outputs;
  verdict.blind_outputs = tally.blind_outputs & ~tally.sharp_outputs;
  if (standard.profile) {
    add_profile(verdict, op, problem, tally);
  }
  const Dtype dtype = problem.test.outputs.front().dtype;
  const double floor = is_integer(dtype) ? 1 : format_of(dtype).smallest_normal();
  verdict.relative_diff = screened.abs / std::max(tally.largest_exact, floor);
  if (charge) {
    verdict.outcome = Outcome::fail;
    verdict.symptom = charge->symptom;
    verdict.worst = authority.element(charge->suspect);
    verdict.first_wrong = std::min(tally.first_wrong, charge->suspect.index);
    verdict.detail = evidence_of(*charge, *verdict.worst, tally);
  } else if (worst != suspects.end()) {
    verdict.worst = authority.element(*worst);
  }
  return charge ? verdict : with_biases(std::move(verdict), tally, problem.test);
}

}  // namespace

Verdict judge(const Problem& problem, const Standard& standard, Outputs& outputs) {
  Problem posed = problem;
  posed.budget = standard.budget;
  posed.outputs = &outputs;
  Verdict verdict = judge_once(posed, standard, outputs);
  if (verdict.outcome == Outcome::fail && standard.budget.flush_subnormals) {
    posed.flush_inputs = true;
    if (Verdict second = judge_once(posed, standard, outputs); second.outcome == Outcome::pass) {
      return second;
    }
  }
  return verdict;
}

}  // namespace ulpfuzz
