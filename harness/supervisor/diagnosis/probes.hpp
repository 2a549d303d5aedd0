// Probes: cases like a failing one, but with values or lengths that show what kind of error it has.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

/// Between these sizes, not even the square or the exponential of a value leaves the range of f16.
inline constexpr double least_moderate = 0x1p-7;
inline constexpr double most_moderate = 8;

/// Full significands of one sign and a moderate size: every rounding shows, and nothing cancels.
inline const Values plain_values = {Pattern::uniform, {0.5, 1}};

/// The case with these values for its terms and for its other floating-point inputs.
Experiment with_values(const ExperimentRunner& lab, const Experiment& like, const Values& terms,
                       const Values& others);

/// The case with about so many terms for each element, and enough elements for statistics.
Experiment with_terms(const ExperimentRunner& lab, const Experiment& like, std::int64_t terms);

/// The case with values as in a real model: normal, and scaled down for weights.
Experiment with_usual_values(const ExperimentRunner& lab, const Experiment& like);

/// Many lines of the same length as the case's, with those values. They show what a typical result
/// is.
Experiment with_usual_lines(const ExperimentRunner& lab, const Case& like);

/// The case with values that no rounding can hurt, and among which a lost term is a gross error.
Experiment with_exact_values(const ExperimentRunner& lab, const Experiment& like);

/// The case with ordinary values of several kinds, at which a fault of logic is likely to show.
std::vector<Experiment> with_ordinary_kinds(const ExperimentRunner& lab, const Experiment& like);

/// Those, and the same at a short length, where one wrong term counts the most.
std::vector<Experiment> ordinary_probes(const ExperimentRunner& lab, const Experiment& like);

/// The values behind the worst element, listed in a case of their own, if that fails too.
std::optional<Experiment> worst_alone(ExperimentRunner& lab, const Experiment& failing);

/// Any large random input holds a few tiny values, which only a list lets an experiment change. If
/// the failure has some, this lists its values, or those behind its worst element.
std::optional<Experiment> with_tiny_values_listed(ExperimentRunner& lab, const Experiment& failing);

struct ElementValues {
  double got = 0;
  double exact = 0;
};

/// What a failure's worst element comes to in another case of the same shape. None for an integer.
std::optional<ElementValues> read_worst_with(ExperimentRunner& lab, const Experiment& failing,
                                             const Case& other);

/// What becomes of an error when the inputs move by a few percent.
enum class Texture {
  steady,    ///< It stays, as the error of a wrong formula does.
  noisy,     ///< It changes at random, as rounding errors do.
  isolated,  ///< It vanishes.
};

Texture texture_of(ExperimentRunner& lab, const Experiment& failing);

double value_of(const Numeral& numeral);

}  // namespace ulpfuzz
