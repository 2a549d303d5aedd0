// A target that takes anything, and the cases planned for it.
#pragma once

#include <string>
#include <vector>

#include "../../core/tests/sample_signatures.hpp"
#include "generators/cases/plan.hpp"

namespace ulpfuzz {

inline constexpr Domain widest = {.several_axes = true,
                                  .strides = true,
                                  .negative_strides = true,
                                  .offsets = true,
                                  .empty = true,
                                  .in_place = true};
inline constexpr std::int64_t two_31 = 1LL << 31;
inline constexpr std::int64_t two_32 = 1LL << 32;

inline const Signature& op(std::string_view name) {
  return find_signature(sample_signatures(), name);
}

inline TargetInfo target_of(const Signature& signature, const Domain& domain) {
  TargetInfo target{.name = signature.name + "/any", .op = signature.name, .domain = domain};
  for (const Dtype dtype : all_dtypes) {
    if (signature.takes_integers || !is_integer(dtype)) {
      target.typings.push_back(
          typing_of(default_case(signature, dtype, smallest_shape(signature))));
    }
  }
  return target;
}

inline std::vector<Case> planned(const std::string& name, Dtype dtype, int count,
                                 Case (Plan::*kind)(std::int64_t) const = &Plan::ordinary) {
  const TargetInfo target = target_of(op(name), widest);
  const Plan plan(target, op(name), dtype, 1);
  std::vector<Case> cases;
  cases.reserve(count);
  for (int i = 0; i < count; ++i) {
    cases.push_back((plan.*kind)(i));
  }
  return cases;
}

}  // namespace ulpfuzz
