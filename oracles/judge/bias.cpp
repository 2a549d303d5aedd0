#include "oracles/judge/bias.hpp"

namespace ulpfuzz {
namespace {

/// A sound kernel passes each bound, but for a chance of 2 / e^this, which is 2e-13.
constexpr double log_odds = 30;
/// A kernel may have as few as 8 random bits, as noise in bf16 does. That shifts each chance.
constexpr double granularity = 0x1p-7;

double sign_of(double x) { return x > 0 ? 1 : (x < 0 ? -1 : 0); }

}  // namespace

void Bias::add(Contrast contrast, double term, double variance, double slack) {
  Sum& sum = sums_.at(contrast);
  sum = {sum.total + term, sum.variance + variance, sum.slack + slack};
}

// Rounding to the nearest has the right mean on random values, so it needs a sum of its own.
void Bias::add_rounding(const Rule& rule, double got, double exact, double noise) {
  const double ulp = rule.spacing(std::abs(exact));
  const double residual = (got - exact) / ulp;
  const double fraction = exact / ulp - std::floor(exact / ulp);
  const double doubt = noise / ulp;
  const bool may_be_flushed =
      rule.budget().flush_subnormals && std::abs(exact) < rule.output().smallest_normal();
  if (!(std::abs(exact) < rule.output().largest && doubt < 0.25) || !std::isfinite(got) ||
      may_be_flushed) {
    return;
  }
  const double variance = fraction * (1 - fraction) + doubt + granularity;
  add(upwards, residual, variance, doubt + granularity);
  add(outwards, residual * sign_of(exact), variance, doubt + granularity);
  add(to_nearest, residual * sign_of(fraction - 0.5), variance, doubt + granularity);
}

// If both come from one distribution, either is as likely to be the larger.
void Bias::add_draws(std::span<const double> got, std::span<const double> right) {
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double term = sign_of(got[i] - right[i]);
    add(larger, term, std::abs(term), granularity);
    if (i % 2 == 1) {
      const double gap = sign_of(std::abs(got[i] - got[i - 1]) - std::abs(right[i] - right[i - 1]));
      add(further_apart, gap, std::abs(gap), 2 * granularity);
    }
  }
}

void Bias::merge(const Bias& other) {
  for (int contrast = 0; contrast < contrasts; ++contrast) {
    const Sum& sum = other.sums_.at(contrast);
    add(static_cast<Contrast>(contrast), sum.total, sum.variance, sum.slack);
  }
}

std::optional<Bias::Excess> Bias::excess() const {
  constexpr std::array<std::array<std::string_view, 2>, contrasts> faults = {{
      {"is rounded down too often", "is rounded up too often"},
      {"is rounded towards 0 too often", "is rounded away from 0 too often"},
      {"is rounded to the further neighbour too often", "is rounded to the nearest too often"},
      {"has draws that are too small", "has draws that are too large"},
      {"has neighbours that are too alike", "has neighbours that differ too much"},
  }};
  std::optional<Excess> worst;
  for (int contrast = 0; contrast < contrasts; ++contrast) {
    const auto [total, variance, slack] = sums_.at(contrast);
    const double times =
        std::abs(total) / (slack + std::sqrt(2 * variance * log_odds) + 2 * log_odds / 3);
    if (times > (worst ? worst->times : 1)) {
      worst = {faults.at(contrast).at(total > 0 ? 1 : 0), times};
    }
  }
  return worst;
}

}  // namespace ulpfuzz
