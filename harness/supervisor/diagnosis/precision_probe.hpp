// What the measurements of precision share.
#pragma once

#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

/// Runs the target on cases of the failure's op and attributes, with values of their own.
class PrecisionProbe {
 public:
  PrecisionProbe(ExperimentRunner& lab, const Failure& failure);

 protected:
  [[nodiscard]] Case sized(std::int64_t terms) const;

  /// The largest error rises with the number of lines too. So there are as many as with `few`
  /// terms, if that is cheap and there is room.
  Case lengthened(std::int64_t few, std::int64_t terms, const Values& values);

  bool drifts(const Case& test);

  bool is_of_the_formula(const Case& test);

  int bits_lost_in(const Case& test);

  /// The power of n by which the error grows from `n` to 16 times that, over the scale.
  std::optional<double> growth_from(std::int64_t n);

  static std::string growth_words(const Diagnosis& diagnosis);

  static inline const Values ones = {Pattern::constant, {1}};
  static inline const Values plain = {Pattern::uniform, {0.5, 1}};
  /// A million of these add up within the range of f16.
  static inline const Values small = {Pattern::uniform, {0, 0x1p-4}};

  ExperimentRunner& lab_;
  const Signature& signature_;
  const Failure& failure_;
  std::int64_t terms_;

 private:
  /// Terms that are scaled by no power of two round in another way. A wrong count, or a part that
  /// is left out, costs them the same share of the result.
  bool keeps_its_share(const Case& test);

  /// An error that vanishes as the terms draw together is of the formula, such as a maximum that
  /// was not carried from one tile to the next. Rounding stays.
  bool needs_a_spread(const Case& test);
};

}  // namespace ulpfuzz
