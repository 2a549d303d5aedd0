// Domains and budgets to and from their form in the C interface.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include <ulpfuzz/abi.h>
#include <ulpfuzz/budget.hpp>
#include <ulpfuzz/domain.hpp>
#include <ulpfuzz/dtype.hpp>

namespace ulpfuzz::abi {

static_assert(static_cast<int>(Dtype::f8e5m2) == ULPFUZZ_F8E5M2 &&
              static_cast<int>(Dtype::i64) == ULPFUZZ_I64);

template <class Owner>
struct Flag {
  std::uint32_t bit;
  bool Owner::* member;
};

constexpr std::array<Flag<Domain>, 8> flags_of(const Domain& /*tag*/) {
  return {{{ULPFUZZ_LAST_AXIS_ONLY, &Domain::last_axis_only},
           {ULPFUZZ_SAME_SHAPES_ONLY, &Domain::same_shapes_only},
           {ULPFUZZ_SEVERAL_AXES, &Domain::several_axes},
           {ULPFUZZ_STRIDES, &Domain::strides},
           {ULPFUZZ_NEGATIVE_STRIDES, &Domain::negative_strides},
           {ULPFUZZ_OFFSETS, &Domain::offsets},
           {ULPFUZZ_EMPTY, &Domain::empty},
           {ULPFUZZ_IN_PLACE, &Domain::in_place}}};
}

constexpr std::array<Flag<Budget>, 6> flags_of(const Budget& /*tag*/) {
  return {{{ULPFUZZ_FLUSH_SUBNORMALS, &Budget::flush_subnormals},
           {ULPFUZZ_FULL_RANGE, &Budget::full_range},
           {ULPFUZZ_SIGNED_ZEROS, &Budget::signed_zeros},
           {ULPFUZZ_DETERMINISTIC, &Budget::deterministic},
           {ULPFUZZ_FIRST_OF_TIES, &Budget::first_of_ties},
           {ULPFUZZ_STOCHASTIC, &Budget::stochastic}}};
}

template <class Owner>
std::uint32_t pack_flags(const Owner& owner) {
  std::uint32_t bits = 0;
  for (const Flag<Owner>& flag : flags_of(owner)) {
    bits |= owner.*flag.member ? flag.bit : 0;
  }
  return bits;
}

template <class Owner>
Owner with_flags(Owner owner, std::uint32_t bits) {
  for (const Flag<Owner>& flag : flags_of(owner)) {
    owner.*flag.member = (bits & flag.bit) != 0;
  }
  return owner;
}

inline ulpfuzz_domain to_c(const Domain& domain) {
  return {sizeof(ulpfuzz_domain), pack_flags(domain),  domain.min_rank, domain.max_rank,
          domain.multiple_of,     domain.max_elements, domain.alignment};
}

inline Domain from_c(const ulpfuzz_domain& domain) {
  return with_flags(Domain{.min_rank = domain.min_rank,
                           .max_rank = domain.max_rank,
                           .multiple_of = domain.multiple_of,
                           .max_elements = domain.max_elements,
                           .alignment = domain.alignment},
                    domain.flags);
}

inline ulpfuzz_budget to_c(const Budget& budget) {
  return {sizeof(ulpfuzz_budget),
          pack_flags(budget),
          static_cast<std::int32_t>(budget.growth),
          static_cast<std::int32_t>(budget.narrow),
          budget.ulps,
          budget.slack,
          budget.steps,
          budget.max_ulp,
          budget.max_rel,
          budget.max_abs};
}

inline Budget from_c(const ulpfuzz_budget& budget) {
  return with_flags(
      Budget{budget.ulps, budget.slack, static_cast<Growth>(budget.growth), budget.steps,
             static_cast<Narrow>(budget.narrow), budget.max_ulp, budget.max_rel, budget.max_abs},
      budget.flags);
}

}  // namespace ulpfuzz::abi
