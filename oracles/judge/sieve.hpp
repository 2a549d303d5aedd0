// The vector loop that clears nearly every element, so that few need the full rule.
#pragma once

#include <cstdint>

#include "oracles/judge/rule.hpp"
#include "oracles/numbers/real.hpp"
#include "oracles/numbers/tile.hpp"

namespace ulpfuzz {

template <class Real>
struct SieveInput {
  const double* got;
  const Real* exact;
  const Real* scale;
  const Real* carried;
  const Real* units;
  Real zero_scale;  ///< What a scale of 0 stands for: 0, or the floor.
};

struct Sifted {
  std::int64_t retained = 0;
  std::int64_t weak = 0;
  double largest_exact = 0;
};

/// Sets `retained[i]` unless element i is plainly right and beats none of the `records`. It may
/// retain too many, never too few. Limits are multiplied out, since dividing costs far more.
template <class Real>
ULPFUZZ_VECTOR_CLONES Sifted sieve(const Rule rule, const SieveInput<Real> in, Errors records,
                                   int count, std::int64_t* retained) {
  for (const auto measure : error_measures) {
    records.*measure *= 1 + 0x1p-48;  // or an element that only ties would be retained
  }
  const Real tiny = rule.compute().smallest_normal();
  const Real beyond = rule.beyond<Real>();
  const std::int64_t any_zero = rule.budget().signed_zeros ? 0 : 1;
  std::int64_t total = 0;
  std::int64_t weak = 0;
  std::int64_t largest = 0;
  const auto is = [](bool condition) -> std::int64_t { return condition ? 1 : 0; };
  for (int i = 0; i < count; ++i) {
    const Real got = in.got[i];
    const Real exact = in.exact[i];
    const Real size = magnitude(exact);
    const Real error = magnitude(got - exact);
    const Real floored = at_least(in.scale[i], tiny);
    const Real scale = in.scale[i] == 0 ? in.zero_scale : floored;
    const Real ulp = rule.spacing(size);
    const Real noise = rule.noise(scale, in.carried[i], in.units[i]);
    const Real allowed = rule.capped(rule.budget().ulps * ulp + noise, ulp, size);

    const std::int64_t finite = is(size < infinity);
    const std::int64_t calm =
        is(error <= allowed) & is(size <= rule.output().largest) &
        is(rule.spacing(size * (1 - Rule::binade_doubt)) == ulp) & is(error <= records.ulp * ulp) &
        is(error <= records.rel * rule.relative_base(size)) & is(error <= records.abs) &
        is(error <= records.budget_used * allowed) &
        is(error - ulp / 2 <= records.units_used * rule.compute().roundoff() * floored);
    const std::int64_t overflows =
        is(size >= beyond) & is(got * exact == infinity) & is(magnitude(got) == infinity);
    const std::int64_t same = is(got == exact) | (is(is_nan(got)) & is(is_nan(exact))) | overflows;
    const std::int64_t sound_scale = is(scale < infinity) | (finite ^ 1);
    retained[i] = ((calm | same) & sound_scale & (any_zero | is(size != 0))) ^ 1;
    total += retained[i];
    weak += finite & is(noise > size) & is(noise > rule.output().smallest_normal());
    // Magnitudes are ordered as their bits are, and an integer maximum vectorises.
    const auto bits = static_cast<std::int64_t>(bits_of(static_cast<double>(size)));
    largest = std::max(largest, size <= rule.output().largest ? bits : 0);
  }
  return {total, weak, from_bits(largest)};
}

}  // namespace ulpfuzz
