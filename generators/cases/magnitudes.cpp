#include "generators/cases/magnitudes.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include <ulpfuzz/float_format.hpp>

namespace ulpfuzz {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();

Values wide(std::int64_t low, std::int64_t high, double sign) {
  return {Pattern::wide, {static_cast<double>(low), static_cast<double>(high), sign}};
}

int lowest_exponent(const FloatFormat& format) {
  return format.min_exponent - format.fraction_bits;
}

double power_between(Draw& draw, int low, int high) {
  return power_of_two(draw.between(low, high));
}

/// Full significands over a few binades, or all of them.
Values binades(Draw& draw, const FloatFormat& format, double sign) {
  const int low = lowest_exponent(format);
  const int high = format.max_exponent;
  const std::int64_t anywhere = draw.between(low, high - 2);
  const std::int64_t moderate = draw.between(std::max(low, -30), std::min(high - 2, 30));
  return draw.weighted<Values>({{6, wide(low, high, sign)},
                                {4, wide(anywhere, anywhere + 2, sign)},
                                {6, wide(moderate, moderate + 2, sign)},
                                {5, wide(std::max(low, -12), std::min(high, 6), sign)},
                                {4, wide(low, format.min_exponent + 1, sign)},
                                {3, wide(high - 1, high, sign)},
                                {3, wide(high / 2 - 1, high / 2 + 1, sign)},
                                {2, wide(low / 2 - 1, format.min_exponent / 2 + 1, sign)}});
}

/// Where exp overflows, turns subnormal or vanishes: in the dtype, or in f32.
Values limits_of_exp(Draw& draw, const FloatFormat& own) {
  const FloatFormat format = draw.percent(50) ? own : format_of(Dtype::f32);
  const int exponent = draw.one_of({format.max_exponent + 1, -format.max_exponent - 1,
                                    format.min_exponent, lowest_exponent(format) - 1});
  const double limit = std::round(exponent * std::numbers::ln2);
  return {Pattern::uniform, {limit - 2, limit + 2}};
}

Values special_values(Draw& draw, const FloatFormat& format) {
  const double tiny = format.smallest_normal();
  std::vector<double> values = {0, -0.0, 1, -1, 2, -2, 0.5, inf, -inf, std::nan("")};
  if (draw.percent(60)) {
    values.insert(values.end(), {format.largest, -format.largest, tiny, -tiny,
                                 tiny * format.epsilon(), -tiny * format.epsilon()});
  }
  return {Pattern::choice, values};
}

Values ties(Draw& draw) {
  const double constant = draw.one_of({1.0, 1.0, 0.1, 0.0, -0.0, -1.0, 3.0, -7.5});
  return draw.weighted<Values>({{3, {Pattern::constant, {constant}}},
                                {1, {Pattern::choice, {0, -0.0}}},
                                {1, {Pattern::choice, {-1, -0.0, 0, 1}}},
                                {1, {Pattern::choice, {-3, -2}}},
                                {3, {Pattern::integers, {-8, 8}}}});
}

Values any_reals(Draw& draw, const FloatFormat& format, bool positive) {
  enum class Kind { unit, scaled, binades, exp_limits, offset, near_one, bits, specials, ties };
  const int signs = positive ? 0 : 1;
  const auto kind = draw.weighted<Kind>({{25, Kind::unit},
                                         {15, Kind::scaled},
                                         {25, Kind::binades},
                                         {7 * signs, Kind::exp_limits},
                                         {6, Kind::offset},
                                         {4, Kind::near_one},
                                         {6 * signs, Kind::bits},
                                         {5 * signs, Kind::specials},
                                         {8 * signs, Kind::ties}});
  const double sign = positive ? 1 : draw.one_of({-1.0, 1.0});
  switch (kind) {
    case Kind::unit:
    case Kind::scaled: {
      const double size = kind == Kind::unit ? 1 : power_between(draw, -8, 8);
      return draw.weighted<Values>({{2 * signs, {Pattern::normal, {0, size}}},
                                    {signs, {Pattern::uniform, {-size, size}}},
                                    {1, {Pattern::uniform, {0, size}}}});
    }
    case Kind::binades:
      return binades(draw, format, !positive && draw.percent(60) ? 0 : sign);
    case Kind::exp_limits:
      return limits_of_exp(draw, format);
    case Kind::offset: {
      const double mean = draw.one_of({1e1, 1e2, 1e3, 1e4, 1e5, 1e6});
      return {Pattern::normal, {sign * std::min(mean, format.largest / 2), 1}};
    }
    case Kind::near_one:
      return {Pattern::normal, {sign, power_between(draw, -format.fraction_bits, -2)}};
    case Kind::bits:
      return {Pattern::bits, {}};
    case Kind::specials:
      return special_values(draw, format);
    case Kind::ties:
      break;
  }
  return ties(draw);
}

Values any_probabilities(Draw& draw, const FloatFormat& format) {
  const double gap = power_between(draw, -format.fraction_bits, -1);
  return draw.weighted<Values>({{8, {Pattern::uniform, {0, 1}}},
                                {3, {Pattern::uniform, {0, gap}}},
                                {3, {Pattern::uniform, {1 - gap, 1}}},
                                {4, wide(lowest_exponent(format), -1, 1)},
                                {2, {Pattern::choice, {0, 0.5, 1}}}});
}

Values any_integers(Draw& draw, Dtype dtype) {
  const bool is_unsigned = dtype == Dtype::u8;
  const int bits = 8 * bytes_of(dtype) - (is_unsigned ? 0 : 1);
  // Literals stop at 2^53, so the top of i64 comes from `wide`.
  const double high = power_of_two(std::min(bits, 53)) - 1;
  const double low = is_unsigned ? 0 : -high - (bits < 53 ? 1 : 0);
  return draw.weighted<Values>(
      {{8, {Pattern::bits, {}}},
       {4, {Pattern::integers, {is_unsigned ? 0.0 : -4.0, 4}}},
       {2, {Pattern::choice, {low, low + 1, 0, 1, high - 1, high}}},
       {3, wide(0, bits, is_unsigned ? 1 : 0)},
       {is_unsigned ? 0 : 2, wide(0, bits, -1)},
       // Neighbours that a double cannot tell apart, and those beside a tie in f32 or bf16.
       {bits > 53 ? 2 : 0, {Pattern::nudged, {0x1p60}}},
       {bits > 53 ? 2 : 0,
        {Pattern::nudged, {0x1.000001p60, -0x1.000003p55, 0x1.01p61, -0x1.03p57}}},
       {1, {Pattern::constant, {1}}},
       {1, {Pattern::constant, {low}}}});
}

}  // namespace

Values any_magnitudes(Draw& draw, Dtype dtype, Content content) {
  if (is_integer(dtype)) {
    return any_integers(draw, dtype);
  }
  if (content == Content::probability) {
    return any_probabilities(draw, format_of(dtype));
  }
  return any_reals(draw, format_of(dtype), content == Content::positive && draw.percent(65));
}

Values plain_magnitudes(Draw& draw, Dtype dtype, Content content) {
  if (is_integer(dtype)) {
    return {Pattern::bits, {}};
  }
  if (content != Content::real) {
    return {Pattern::uniform, {0, content == Content::probability ? 1.0 : 4.0}};
  }
  return draw.one_of<Values>({{Pattern::normal, {0, 1}}, {Pattern::uniform, {-2, 2}}});
}

}  // namespace ulpfuzz
