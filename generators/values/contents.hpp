// Keeps generated values within what an op declares that its inputs hold.
//
// A `probability` lies from 0 to 1. A formula's `positive` input is above 0, up to and including
// infinity. Neither holds NaN. The built-in ops, such as log, are defined for every value, so there
// `positive` only says which values are usual. Masks and labels have generators of their own.
//
// Only the choice of pattern changes. What a pattern means, and so a stored case, never does.
#pragma once

#include <vector>

#include "core/case/case.hpp"
#include "core/shape/box.hpp"

namespace ulpfuzz {

/// The values that each input of an op may be given.
class Contents {
 public:
  explicit Contents(const Signature& signature);

  /// Whether the case's values are within bounds under every seed.
  [[nodiscard]] bool hold_in(const Case& test) const;

  /// Also allows the values of this case. A user's own case line may break the declaration, and
  /// must still be shrunk and diagnosed.
  void admit(const Case& test);

 private:
  std::vector<ValueRange> ranges_;
  std::vector<Coding> codings_;
  bool may_poison_;
};

/// Gives each input that could break its declaration the most similar pattern that cannot.
Case within_contents(Case test, const Signature& signature);

/// The bit patterns that an input may hold in a dtype of up to 32 bits. They are consecutive.
Range bit_patterns_of(const Signature& signature, int input, Dtype dtype);

}  // namespace ulpfuzz
