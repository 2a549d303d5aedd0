#include "oracles/judge/sieve.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "oracles/numbers/functions.hpp"

namespace ulpfuzz {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();

/// Masks as numbers, since `&&` would be a branch.
std::int64_t is(bool condition) { return condition ? 1 : 0; }

double smaller(double a, double b) { return b < a ? b : a; }

/// Clears finite elements. Limits are multiplied out, since dividing costs far more. `plain`
/// leaves out caps, steps and residues.
template <bool plain>
ULPFUZZ_VECTOR_CLONES Sifted sift_finite(const Rule rule, const Sieve::Arrays in, double zero_scale,
                                         const Errors records, int count, std::int64_t* retained) {
  const double tiny = rule.compute().smallest_normal();
  const double roundoff = rule.compute().roundoff();
  const double share = smaller(records.budget_used, 1);
  const double smallest = rule.budget().signed_zeros ? 0 : -1;
  std::int64_t cleared = 0;
  std::int64_t weak = 0;
  std::int64_t largest = 0;
  for (int i = 0; i < count; ++i) {
    const double size = std::abs(in.exact[i]);
    const double error = std::abs((in.got[i] - in.exact[i]) - (plain ? 0 : in.residue[i]));
    const double floored = in.scale[i] < tiny ? tiny : in.scale[i];
    const double scale = in.scale[i] == 0 ? zero_scale : floored;
    const double ulp = rule.spacing(size * (1 - Rule::binade_doubt));
    const double base = rule.relative_base(size);
    const double noise = plain ? in.units[i] * roundoff * scale
                               : rule.noise(scale, in.narrow_scale[i], in.carried[i], in.units[i]);
    const double uncapped = rule.budget().ulps * ulp + noise;

    double limit = share * (plain ? uncapped : rule.capped(uncapped, ulp, size));
    limit = smaller(limit, records.ulp * ulp);
    limit = smaller(limit, records.rel * base);
    limit = smaller(limit, records.abs);
    limit = smaller(limit, ulp / 2 + records.units_used * roundoff * floored);
    const std::int64_t in_range = is(size <= rule.output().largest);
    const std::int64_t calm =
        is(error <= limit) & in_range & is(size > smallest) & is(scale < infinite);
    retained[i] = calm ^ 1;
    cleared += calm;
    weak += in_range & is(noise > base);
    // Magnitudes are ordered as their bits are, and an integer maximum vectorises.
    largest = std::max(largest, static_cast<std::int64_t>(bits_of(size)) & -in_range);
  }
  return {count - cleared, weak, from_bits(largest)};
}

/// Clears the elements that are rightly NaN or infinite, and gives how many are still retained.
ULPFUZZ_VECTOR_CLONES std::int64_t sift_specials(const Rule& rule, const Sieve::Arrays in,
                                                 int count, std::int64_t* retained) {
  const auto beyond = rule.beyond<double>();
  const double overflow = rule.output().width == 8 ? rule.output().largest : infinite;
  std::int64_t left = 0;
  for (int i = 0; i < count; ++i) {
    const double got = in.got[i];
    const double exact = in.exact[i];
    const std::int64_t overflows =
        (is(exact >= beyond) & is(got >= overflow)) | (is(exact <= -beyond) & is(got <= -overflow));
    retained[i] &= (overflows | (is(got != got) & is(exact != exact))) ^ 1;
    left += retained[i];
  }
  return left;
}

/// `Rule::units` of every element.
Tile<double> units_of(const Rule& rule, const Tile<double>& terms, int size) {
  const double common = terms.empty() ? 1 : terms[0];
  const Budget& budget = rule.budget();
  if (budget.growth == Growth::none || !any_of(terms, [=](double n) { return n != common; })) {
    return {size, rule.units(common)};
  }
  const auto units = [slack = budget.slack](auto growth, const Tile<double>& argument) {
    return elementwise([=](double n) { return smaller(slack + growth(n), Rule::most_units); },
                       argument);
  };
  if (budget.growth == Growth::linear) {
    return units([](double n) { return 2 * n; }, terms);
  }
  if (budget.growth == Growth::sqrt) {
    return units([](double n) { return std::sqrt(n); }, terms);
  }
  return units([](double log) { return log < 0 ? 0 : log * std::numbers::log2e; },
               function_of(Function::log, terms));
}

/// Intel's x87 unit takes hundreds of cycles for any operation on NaN or an infinity, so those
/// are converted by their bits.
double rounded(const long double& value) {
  if constexpr (std::numeric_limits<long double>::digits == 64) {
    struct {
      std::uint64_t significand;
      std::uint16_t sign_and_exponent;
    } parts{};
    std::memcpy(&parts, &value, sizeof parts);
    if ((parts.sign_and_exponent & 0x7fffU) == 0x7fffU) {
      const std::uint64_t sign = std::uint64_t{parts.sign_and_exponent} >> 15 << 63;
      return from_bits(sign | (parts.significand << 1 == 0 ? f64_infinity : f64_nan));
    }
  }
  return static_cast<double>(value);
}

Tile<double> rounded(const Tile<long double>& tile) {
  Tile<double> result(tile.size());
  for (int i = 0; i < tile.size(); ++i) {
    result[i] = rounded(tile[i]);
  }
  return result;
}

}  // namespace

Sieve::Sieve(const Rule& rule, const Tile<double>& got, const Expected<double>& expected)
    : rule_(rule), plain_(rule.is_plain()) {
  point_at(got, expected);
}

Sieve::Sieve(const Rule& rule, const Tile<double>& got, const Expected<long double>& expected)
    : rule_(rule),
      rounded_{.exact = rounded(expected.exact),
               .scale = rounded(expected.scale),
               .terms = rounded(expected.terms),
               .carried = rounded(expected.carried),
               .narrow_scale = rounded(expected.narrow_scale),
               .exact_at_zero_scale = expected.exact_at_zero_scale},
      residue_(got.size()) {
  // Near the bottom of double's range, residues and limits would be rounded themselves.
  constexpr double least_resolved = 0x1p-900;
  for (int i = 0; i < got.size(); ++i) {
    const double exact = rounded_.exact[i];
    if (std::isfinite(exact) && std::abs(exact) >= least_resolved) {
      residue_[i] = static_cast<double>(expected.exact[i] - exact);
    } else {
      residue_[i] = exact == 0 && got[i] == 0 && expected.exact[i] == 0 ? 0 : from_bits(f64_nan);
    }
  }
  point_at(got, rounded_);
}

void Sieve::point_at(const Tile<double>& got, const Expected<double>& expected) {
  const int size = got.size();
  units_ = units_of(rule_, expected.terms, size);
  arrays_ = {.got = got.data(), .exact = expected.exact.data(), .units = units_.data()};
  arrays_.scale = or_filled(expected.scale, size, 0);
  // The plain loop reads neither of these.
  arrays_.residue = plain_ ? arrays_.exact : or_filled(residue_, size, 0);
  arrays_.carried = plain_ ? arrays_.exact : or_filled(expected.carried, size, 1);
  arrays_.narrow_scale =
      expected.narrow_scale.empty() ? arrays_.scale : expected.narrow_scale.data();
  const bool floors = !expected.scale.empty() && !expected.exact_at_zero_scale;
  zero_scale_ = floors ? rule_.compute().smallest_normal() : 0;
}

const double* Sieve::or_filled(const Tile<double>& tile, int size, double value) {
  return tile.empty() ? defaults_.emplace_back(size, value).data() : tile.data();
}

Sifted Sieve::sift(int first, int count, const Errors& records, std::int64_t* retained) const {
  Errors bars = records;
  for (const auto measure : error_measures) {
    bars.*measure *= 1 + 0x1p-48;  // or an element that only ties would be retained
  }
  const Arrays in = {arrays_.got + first,         arrays_.exact + first,   arrays_.residue + first,
                     arrays_.scale + first,       arrays_.carried + first, arrays_.units + first,
                     arrays_.narrow_scale + first};
  Sifted sifted = plain_ ? sift_finite<true>(rule_, in, zero_scale_, bars, count, retained)
                         : sift_finite<false>(rule_, in, zero_scale_, bars, count, retained);
  if (sifted.retained > 0) {
    sifted.retained = sift_specials(rule_, in, count, retained);
  }
  return sifted;
}

}  // namespace ulpfuzz
