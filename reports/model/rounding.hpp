// Roundings to a narrow format that a kernel makes beyond its budget.
#pragma once

#include <ulpfuzz/budget.hpp>
#include <ulpfuzz/dtype.hpp>

namespace ulpfuzz {

/// The keys `steps` and `narrow` of a budget.
struct Rounding {
  double steps = 0;
  Narrow narrow = Narrow::tf32;

  /// The error that they allow, as a share of an element's scale.
  [[nodiscard]] double share(Dtype output) const;

  [[nodiscard]] Rounding times(double factor) const { return {steps * factor, narrow}; }
};

/// Of two fits to one target, which differ in their format at most as TF32 and f16 do.
Rounding widest_of(const Rounding& a, const Rounding& b);

/// Adds the roundings to those of the budget. If there are any, it also lifts the fixed limits,
/// which would override them.
Budget with_roundings(Budget budget, const Rounding& rounding, Dtype output);

}  // namespace ulpfuzz
