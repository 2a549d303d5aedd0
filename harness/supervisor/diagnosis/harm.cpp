#include "harness/supervisor/diagnosis/harm.hpp"

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/probes.hpp"
#include "harness/supervisor/diagnosis/severity.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"

namespace ulpfuzz {
namespace {

/// Large enough to be like a layer of a model, and small enough to judge in milliseconds.
constexpr std::int64_t realistic_effort = 1 << 16;
/// Extents grow by one of these, which keeps their remainders after whole tiles.
constexpr std::array<std::int64_t, 4> growths = {1024, 256, 32, 8};

/// The line behind each element grows first, and then the other extents, from the last.
Case enlarged(const ExperimentRunner& lab, Case test) {
  const Signature& signature = lab.signature();
  const auto terms_with = [&](std::int64_t place) {
    return term_count(with_extent(test, signature, static_cast<int>(place), growths[0]), signature);
  };
  Shape places = tiled_places(test, signature);
  std::ranges::sort(places, std::greater(),
                    [&](std::int64_t place) { return std::pair(terms_with(place), place); });
  for (const std::int64_t place : places) {
    const std::int64_t extent = extents_of(test, signature)[place];
    for (const std::int64_t growth : growths) {
      Case larger = with_extent(test, signature, static_cast<int>(place), extent + growth);
      if (effort_of(larger, signature) <= realistic_effort &&
          is_runnable(larger, signature, *lab.subject().target)) {
        test = std::move(larger);
        break;
      }
    }
  }
  return test;
}

Showing showing_of(ExperimentRunner& lab, const Experiment& experiment) {
  const Verdict& verdict = lab.run(experiment);
  return {lab.line(experiment.test), verdict.outcome, verdict.errors, verdict.relative_diff,
          verdict.detail};
}

}  // namespace

Harm measure_harm(ExperimentRunner& lab, const Experiment& simplest, const std::vector<Case>& met,
                  Severity severity, const std::function<bool(const Experiment&)>& is_same_fault) {
  if (!is_of_values(lab.run(simplest))) {
    return {};
  }
  const bool is_bare = extents_of(simplest.test, lab.signature()).empty();
  const Experiment large = {
      enlarged(lab, is_bare ? with_terms(lab, simplest, 1).test : simplest.test)};
  std::vector candidates = {with_usual_values(lab, large)};
  for (const Case& failure : met) {
    Case& test = candidates.emplace_back(large).test;
    for (std::size_t i = 0; i < test.inputs.size(); ++i) {
      test.inputs[i].values = failure.inputs[i].values;
    }
  }
  for (const double mean : {large_mean / 10, large_mean}) {
    candidates.push_back(
        with_values(lab, large, {Pattern::normal, {mean, 1}}, {Pattern::normal, {0, 1}}));
  }
  candidates.push_back(large);
  candidates.push_back({met.back()});
  const auto hurts = std::ranges::find_if(candidates, [&](const Experiment& one) {
    const Experiment tolerant = simplest.with(one.test);
    return !is_big(one.test, lab.signature()) && is_of_values(lab.run(tolerant)) &&
           severity_of(lab, tolerant) <= severity && is_same_fault(tolerant);
  });
  const Experiment& shown = hurts == candidates.end() ? candidates.front() : *hurts;
  if (is_big(shown.test, lab.signature()) || lab.run(shown).outcome == Outcome::skipped) {
    return {};
  }
  Experiment own = shown.with(&Conditions::of_reference, true);
  own.test.variant.clear();
  const bool has_own_run = lab.passes(own) || is_of_values(lab.run(own));
  return {showing_of(lab, shown), has_own_run ? std::optional(showing_of(lab, own)) : std::nullopt};
}

}  // namespace ulpfuzz
