// Decides which cause of rounding, if any, a failure can have.
#include "core/case/attributes.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/causes.hpp"

namespace ulpfuzz {
namespace {

/// A misplaced eps is a small error, and no rounding.
bool depends_on_eps(ExperimentRunner& lab, const Case& failing) {
  Case test =
      with_plain_values(with_terms(failing, lab.signature(), lab.domain(), 16), lab.signature());
  Attribute* const eps = find_attribute(test, lab.signature(), AttributeKind::epsilon);
  if (eps == nullptr) {
    return false;
  }
  eps->real = 0.5;
  const bool fails_with_large = lab.fails_grossly(test);
  eps->real = 0x1p-80;
  return fails_with_large && lab.passes(test);
}

/// The result is not finite because an input has too few bits to stay above 0.
Explanation by_lost_input(ExperimentRunner& lab, const Failure& failure) {
  if (failure.verdict.symptom != Symptom::non_finite ||
      lab.line(with_subnormals_raised(failure.test)) == lab.line(failure.test)) {
    return std::nullopt;
  }
  const Explanation answer = by_few_bits(lab, failure);
  return answer && with_no_input_lost(lab, failure, static_cast<int>(answer->size)) ? answer
                                                                                    : std::nullopt;
}

}  // namespace

Explanation by_range_of_accumulator(ExperimentRunner& lab, const Failure& failure) {
  if (!leaves_range_of_half(lab, failure)) {
    return std::nullopt;
  }
  // The probes of moments are not exact, so other faults can make them drift.
  if (takes_moments(lab.signature()) &&
      (is_structural(lab, failure.test) || depends_on_eps(lab, failure.test) ||
       by_cancelling_mean(lab, failure))) {
    return std::nullopt;
  }
  return by_drift(lab, failure);
}

Explanation by_rounding(ExperimentRunner& lab, const Failure& failure) {
  if (failure.verdict.symptom > Symptom::non_finite || is_integer(failure.test.outputs[0].dtype) ||
      is_structural(lab, failure.test)) {
    return std::nullopt;
  }
  if (depends_on_eps(lab, failure.test)) {
    return Diagnosis{.sentence = "the error grows with eps, and vanishes with it"};
  }
  // Ordinary values have a mean too, so where moments cancel they tell nothing of other rounding.
  if (const Explanation of_mean = by_cancelling_mean(lab, failure)) {
    return could_cancel(lab, failure) ? of_mean : std::nullopt;
  }
  Explanation answer;
  if (is_of_rounding_size(lab, failure)) {
    answer = by_drift(lab, failure);
    answer = answer ? answer : by_few_bits(lab, failure);
  } else {
    answer = by_lost_input(lab, failure);
  }
  return answer || !could_cancel(lab, failure) ? answer : by_cancelling_result(lab, failure);
}

}  // namespace ulpfuzz
