#include "reports/model/rounding.hpp"

#include <algorithm>

#include <ulpfuzz/float_format.hpp>

namespace ulpfuzz {

double Rounding::share(Dtype output) const {
  // In the order of `Narrow`. TF32 has the fraction of f16.
  const std::array dtypes = {is_integer(output) ? Dtype::f32 : output,
                             Dtype::f16,
                             Dtype::f16,
                             Dtype::bf16,
                             Dtype::f8e4m3,
                             Dtype::f8e5m2};
  return std::max(steps, 0.0) * format_of(dtypes.at(static_cast<std::size_t>(narrow))).roundoff();
}

Rounding widest_of(const Rounding& a, const Rounding& b) {
  return {std::max(a.steps, b.steps), std::max(a.narrow, b.narrow)};
}

Budget with_roundings(Budget budget, const Rounding& rounding, Dtype output) {
  if (rounding.steps > 0) {
    const double own = Rounding{budget.steps, budget.narrow}.share(output);
    budget.steps = rounding.steps * (1 + own / rounding.share(output));
    budget.narrow = rounding.narrow;
    budget.max_ulp = budget.max_rel = budget.max_abs = Budget().max_ulp;
  }
  return budget;
}

}  // namespace ulpfuzz
