// Probes: cases like a failing one, but with values or lengths that show what kind of error it has.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

/// Between these sizes, not even the square or the exponential of a value leaves the range of f16.
inline constexpr double least_moderate = 0x1p-7;
inline constexpr double most_moderate = 8;

/// Up to so many terms, a running value errs no more than any other. With fewer, a result such as
/// x - mean(x) is often 0 or nearly so.
inline constexpr std::int64_t few_terms = 16;
/// Few terms, but no power of two, by which a division would be exact.
inline constexpr std::int64_t short_line = 7;
/// A mean that activations can have, far above their spread.
inline constexpr double large_mean = 1e4;
/// A longer list costs more to print and parse than its case takes to run.
inline constexpr std::int64_t most_listed_values = 2048;

/// Full significands of one sign and a moderate size: every rounding shows, and nothing cancels.
inline const Values plain_values = {Pattern::uniform, {0.5, 1}};

/// Ordinary values whose variance is below the usual values of `eps`.
Experiment with_tiny_values(const ExperimentRunner& lab, const Experiment& like);

/// The case with these values for its terms and for its other floating-point inputs.
Experiment with_values(const ExperimentRunner& lab, const Experiment& like, const Values& terms,
                       const Values& others);

/// The case with about so many terms for each element, and enough elements for statistics.
Experiment with_terms(const ExperimentRunner& lab, const Experiment& like, std::int64_t terms);

/// The case with values as in a real model: normal, and scaled down for weights.
Experiment with_usual_values(const ExperimentRunner& lab, const Experiment& like);

/// Many lines with those values, as long as the case's but not very short. They show what a typical
/// result is.
Experiment with_usual_lines(const ExperimentRunner& lab, const Case& like);

/// The case with values that no rounding can hurt, and among which a lost term is a gross error.
Experiment with_exact_values(const ExperimentRunner& lab, const Experiment& like);

/// The case with ordinary values of several kinds, at which a fault of logic is likely to show.
std::vector<Experiment> with_ordinary_kinds(const ExperimentRunner& lab, const Experiment& like);

/// Whether any of those fails. Another shape or layout may hold other values, which would seem to
/// cure a fault of rare ones.
bool fails_with_any_values(ExperimentRunner& lab, const Experiment& like);

/// Those, and the same at a short length, where one wrong term counts the most.
std::vector<Experiment> ordinary_probes(const ExperimentRunner& lab, const Experiment& like);

/// Whether the worst element needs NaN or an infinity in an input that the kernel is otherwise seen
/// to use rightly. No wrong formula or index explains that.
bool needs_its_special_value(ExperimentRunner& lab, const Experiment& failing);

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
  steady,   ///< It changes smoothly, as the error of a wrong formula does.
  noisy,    ///< It changes at random, as rounding errors do.
  unclear,  ///< It vanishes, or the rounding of the output hides how it changes.
};

Texture texture_of(ExperimentRunner& lab, const Experiment& failing);

/// Whether an input repeats its values along an axis, so that no single term can be changed.
inline bool broadcasts_an_input(const Case& test) {
  return std::ranges::any_of(test.inputs, [](const Operand& input) {
    return std::ranges::count(input.layout.step, 0) > 0;
  });
}

double value_of(const Numeral& numeral);

}  // namespace ulpfuzz
