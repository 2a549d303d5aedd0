#include "oracles/judge/survey.hpp"

#include <cmath>

namespace ulpfuzz {
namespace {

/// The first input's value at each element of the first output, if they have the same shape.
std::vector<double> abscissae_of(const std::vector<Suspect>& elements, const Op& op,
                                 const Problem& problem) {
  const Case& test = problem.test;
  std::vector<double> values(elements.size());
  if (test.inputs.front().shape == test.outputs.front().shape &&
      op.signature.outputs.front().shape == ShapeRule::broadcast &&
      op.signature.inputs.front().dimensions == op.signature.outputs.front().dimensions &&
      !is_integer(test.inputs.front().dtype)) {
    std::vector<std::int64_t> indices(elements.size());
    std::ranges::transform(elements, indices.begin(), &Suspect::index);
    problem.inputs.read(0, indices, values.data());
  } else {
    std::ranges::transform(elements, values.begin(),
                           [](const Suspect& one) { return static_cast<double>(one.truth.exact); });
  }
  return values;
}

Point point_of(double at, const Errors& errors) {
  return {at, errors.ulp, errors.units_used, errors.budget_used};
}

}  // namespace

void add_profile(Verdict& verdict, const Op& op, const Problem& problem, const Tally& tally) {
  const Case& test = problem.test;
  Profile& profile = verdict.profile;
  std::vector<Suspect> elements = tally.surveyed;
  for (const Suspect& element : elements) {
    profile.count(element.errors.ulp);
  }
  for (const Records* records : {&tally.records, &tally.doubtful_records}) {
    for (const std::optional<Suspect>& holder : records->holders) {
      if (holder) {
        elements.push_back(*holder);
      }
    }
  }
  verdict.error_map = ErrorMap::of(element_count(test.outputs.front().shape));
  verdict.error_map.merge(tally.wrong_places);
  std::erase_if(elements, [](const Suspect& one) { return !std::isfinite(one.errors.units_used); });
  for (const Suspect& element : elements) {
    const auto length = op.signature.combination == Combination::none
                            ? static_cast<double>(element_count(test.outputs[element.output].shape))
                            : static_cast<double>(element.truth.terms);
    profile.offer_length(point_of(length, element.errors));
  }
  std::erase_if(elements, [](const Suspect& one) { return one.output != 0; });
  const std::vector<double> abscissae = abscissae_of(elements, op, problem);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    profile.offer_input(point_of(abscissae[i], elements[i].errors));
    verdict.error_map.add(elements[i].index, 0, elements[i].errors.budget_used);
  }
}

}  // namespace ulpfuzz
