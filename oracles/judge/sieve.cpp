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

/// `sift_finite<true>` for the usual stretch, in which nothing is retained: it stores nothing, and
/// checks ranges only on the maxima. Elements get the least units of their tile, and are counted as
/// weak only if it is the same with the most.
template <bool units_vary>
ULPFUZZ_VECTOR_CLONES std::optional<Sifted> skim_finite(const Rule& rule, const Sieve::Arrays& in,
                                                        double zero_scale, Sieve::Bounds units,
                                                        const Errors& records, int count) {
  const double tiny = rule.compute().smallest_normal();
  const double least_normal = rule.output().smallest_normal();
  const double epsilon = rule.output().epsilon();
  const double roundoff = rule.compute().roundoff();
  const double least_noise = units.least * roundoff;
  const double most_noise = units.most * roundoff;
  const double share = smaller(records.budget_used, 1);
  const double rounding = rule.budget().ulps * epsilon;
  std::int64_t cleared = 0;
  std::int64_t weak = 0;
  std::int64_t weak_at_most = 0;
  std::uint64_t largest = 0;
  std::uint64_t largest_scale = 0;
  for (int i = 0; i < count; ++i) {
    const double size = std::abs(in.exact[i]);
    const double error = std::abs(in.got[i] - in.exact[i]);
    const double floored = in.scale[i] < tiny ? tiny : in.scale[i];
    const double scale = in.scale[i] == 0 ? zero_scale : floored;
    const double base = size < least_normal ? least_normal : size;
    const double below = binade_of(size * (1 - Rule::binade_doubt));
    const double binade = below < least_normal ? least_normal : below;
    const double noise = least_noise * scale;

    double limit = share * (rounding * binade + noise);
    limit = smaller(limit, records.ulp * epsilon * binade);
    limit = smaller(limit, records.rel * base);
    limit = smaller(limit, records.abs);
    limit = smaller(limit, epsilon / 2 * binade + records.units_used * roundoff * floored);
    cleared += is(error <= limit);
    weak += is(noise > base);
    weak_at_most += units_vary ? is(most_noise * scale > base) : 0;
    largest = std::max(largest, bits_of(size));
    largest_scale = std::max(largest_scale, bits_of(floored));
  }
  const bool is_calm = cleared == count && largest <= bits_of(rule.output().largest) &&
                       largest_scale < f64_infinity && (!units_vary || weak == weak_at_most);
  return is_calm ? std::optional(Sifted{0, weak, from_bits(largest)}) : std::nullopt;
}

/// An element is surely wrong if it is off by this many times what the budget allows. That covers
/// the doubt about its binade, and the screen's own error.
constexpr double surely_wrong = 2.5;

ULPFUZZ_VECTOR_CLONES std::int64_t sift_wrong(const Rule rule, const Sieve::Arrays in,
                                              double zero_scale, const Errors records,
                                              std::int64_t with_nan, int count,
                                              std::int64_t* retained) {
  const double tiny = rule.compute().smallest_normal();
  const double roundoff = rule.compute().roundoff();
  const double largest = rule.output().largest;
  std::int64_t wrong = 0;
  for (int i = 0; i < count; ++i) {
    const double size = std::abs(in.exact[i]);
    const double error = std::abs(in.got[i] - in.exact[i]);
    const double floored = in.scale[i] < tiny ? tiny : in.scale[i];
    const double scale = in.scale[i] == 0 ? zero_scale : floored;
    const double ulp = rule.spacing(size * (1 - Rule::binade_doubt));
    const double allowed = rule.budget().ulps * ulp + in.units[i] * roundoff * scale;

    double limit = smaller(records.budget_used * allowed, records.ulp * ulp);
    limit = smaller(limit, records.rel * rule.relative_base(size));
    limit = smaller(limit, records.abs);
    const double larger = size < std::abs(in.got[i]) ? std::abs(in.got[i]) : size;
    const double unit = roundoff * (scale == 0 && larger > tiny ? larger : floored);
    limit = smaller(limit, ulp / 2 + records.units_used * unit);
    const std::int64_t is_off = is(error > surely_wrong * allowed + roundoff * scale) &
                                is(error <= limit) & is(std::abs(in.got[i]) < largest);
    const std::int64_t counts = retained[i] & is(size <= largest) & is(scale < infinite) &
                                (is_off | (with_nan & is(std::isnan(in.got[i]))));
    retained[i] ^= counts;
    wrong += counts;
  }
  return wrong;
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

/// Of counts, which are ordered as their bits are.
ULPFUZZ_VECTOR_CLONES Sieve::Bounds bounds_of(const Tile<double>& terms) {
  std::uint64_t least = f64_infinity;
  std::uint64_t most = 0;
  for (const double count : terms.span()) {
    least = std::min(least, bits_of(std::abs(count)));
    most = std::max(most, bits_of(std::abs(count)));
  }
  return {from_bits(least), from_bits(most)};
}

/// Without the margin, an element that only ties would be retained.
Errors bars_of(Errors records) {
  for (const auto measure : error_measures) {
    records.*measure *= 1 + 0x1p-48;
  }
  return records;
}

/// `Rule::units` of every element, under a budget that grows.
Tile<double> units_of(const Rule& rule, const Tile<double>& terms) {
  const Budget& budget = rule.budget();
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
    : rule_(rule), expected_(expected), plain_(rule.is_plain()) {
  point_at(got);
}

Sieve::Sieve(const Rule& rule, const Tile<double>& got, const Expected<long double>& expected)
    : rule_(rule),
      rounded_{.exact = rounded(expected.exact),
               .scale = rounded(expected.scale),
               .terms = rounded(expected.terms),
               .carried = rounded(expected.carried),
               .narrow_scale = rounded(expected.narrow_scale),
               .exact_at_zero_scale = expected.exact_at_zero_scale},
      expected_(rounded_),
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
  point_at(got);
}

void Sieve::point_at(const Tile<double>& got) {
  arrays_ = {.got = got.data(), .exact = expected_.exact.data()};
  arrays_.scale = or_filled(expected_.scale, 0);
  const bool floors = !expected_.scale.empty() && !expected_.exact_at_zero_scale;
  zero_scale_ = floors ? rule_.compute().smallest_normal() : 0;
  const bool grows = !expected_.terms.empty() && rule_.budget().growth != Growth::none;
  const auto [least, most] = grows ? bounds_of(expected_.terms) : Bounds{1, 1};
  unit_bounds_.least = rule_.units(least);
  unit_bounds_.most = most == least ? unit_bounds_.least : rule_.units(most);
}

void Sieve::point_at_the_rest() {
  units_ = unit_bounds_.least == unit_bounds_.most
               ? Tile<double>(expected_.exact.size(), unit_bounds_.least)
               : units_of(rule_, expected_.terms);
  arrays_.units = units_.data();
  // The plain loop reads neither of these.
  arrays_.residue = plain_ ? arrays_.exact : or_filled(residue_, 0);
  arrays_.carried = plain_ ? arrays_.exact : or_filled(expected_.carried, 1);
  arrays_.narrow_scale =
      expected_.narrow_scale.empty() ? arrays_.scale : expected_.narrow_scale.data();
}

const double* Sieve::or_filled(const Tile<double>& tile, double value) {
  return tile.empty() ? defaults_.emplace_back(expected_.exact.size(), value).data() : tile.data();
}

std::optional<Sifted> Sieve::skim(int first, int count, const Errors& records) const {
  if (!plain_ || rule_.budget().signed_zeros) {
    return std::nullopt;
  }
  const Arrays in = {
      .got = arrays_.got + first, .exact = arrays_.exact + first, .scale = arrays_.scale + first};
  return unit_bounds_.least == unit_bounds_.most
             ? skim_finite<false>(rule_, in, zero_scale_, unit_bounds_, bars_of(records), count)
             : skim_finite<true>(rule_, in, zero_scale_, unit_bounds_, bars_of(records), count);
}

Sieve::Arrays Sieve::from(int first) const {
  return {arrays_.got + first,         arrays_.exact + first,   arrays_.residue + first,
          arrays_.scale + first,       arrays_.carried + first, arrays_.units + first,
          arrays_.narrow_scale + first};
}

std::int64_t Sieve::count_wrong(int first, int count, const Errors& records, bool with_nan,
                                std::int64_t* retained) const {
  if (!plain_ || rule_.budget().flush_subnormals || !expected_.alternative.empty()) {
    return 0;
  }
  return sift_wrong(rule_, from(first), zero_scale_, bars_of(records), is(with_nan), count,
                    retained);
}

Sifted Sieve::sift(int first, int count, const Errors& records, std::int64_t* retained) {
  if (units_.empty()) {
    point_at_the_rest();
  }
  const Errors bars = bars_of(records);
  const Arrays in = from(first);
  Sifted sifted = plain_ ? sift_finite<true>(rule_, in, zero_scale_, bars, count, retained)
                         : sift_finite<false>(rule_, in, zero_scale_, bars, count, retained);
  if (sifted.retained > 0) {
    sifted.special = sifted.retained - sift_specials(rule_, in, count, retained);
    sifted.retained -= sifted.special;
  }
  return sifted;
}

}  // namespace ulpfuzz
