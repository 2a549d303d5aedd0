#include "reports/model/benchmarks.hpp"

#include <algorithm>
#include <cmath>

namespace ulpfuzz {
namespace {

constexpr std::size_t fewest_settled_samples = 10;
constexpr double settled_share = 0.005;
/// A few ticks of a GPU's event timer, which counts in steps of 32 ns.
constexpr double settled_seconds = 1e-7;

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

double ratio(double amount, double per) { return per > 0 ? amount / per : 0; }

/// Returns the shortest time that is physically possible. The cache starts cold, but up to one
/// cache's worth of the output may never reach the memory.
double least_seconds(const Benchmark& benchmark, const Limits& limits) {
  const double rate = limits.flops_per_second / (bytes_of(benchmark.dtype) > 1 ? 2 : 1);
  return std::max(
      ratio(static_cast<double>(benchmark.bytes - limits.cache_bytes), limits.bytes_per_second),
      ratio(static_cast<double>(benchmark.flops), rate));
}

void derive_rates(Benchmark& benchmark, const Calibration& calibration) {
  Sampling& sampling = benchmark.sampling;
  benchmark.seconds = statistics_of(sampling.samples);
  const double median = benchmark.seconds.median;
  benchmark.bytes_per_second = ratio(static_cast<double>(benchmark.bytes), median);
  benchmark.flops_per_second = ratio(static_cast<double>(benchmark.flops), median);
  benchmark.copy_share = ratio(benchmark.bytes_per_second, calibration.copy_bytes_per_second);
  if (median < least_seconds(benchmark, calibration.limits)) {
    sampling.caveats.push_back(Caveat::too_fast);
  }
  if (!benchmark.seconds.settled) {
    sampling.caveats.push_back(Caveat::unsettled);
  }
  if (benchmark.verdict == Outcome::pass &&
      sampling.judged_samples < std::ssize(sampling.samples)) {
    sampling.caveats.push_back(Caveat::partly_judged);
  }
  std::ranges::sort(sampling.caveats);
}

}  // namespace

Statistics statistics_of(std::vector<double> samples) {
  if (samples.empty()) {
    return {};
  }
  std::ranges::sort(samples);
  Statistics statistics{quantile(samples, 0.5), samples.front(), quantile(samples, 0.25),
                        quantile(samples, 0.75)};
  // For normal noise the quartiles are 1.349 deviations apart, and a median's standard error is
  // 1.253 times a mean's. Unlike the deviation itself, quartiles ignore a stray slow sample.
  const double deviation = (statistics.upper_quartile - statistics.lower_quartile) / 1.349;
  statistics.noise = 1.253 * deviation / std::sqrt(static_cast<double>(samples.size()));
  statistics.settled =
      samples.size() >= fewest_settled_samples &&
      statistics.noise <= std::max(settled_share * statistics.median, settled_seconds);
  return statistics;
}

void derive_figures(std::span<Benchmark> rivals, const Calibration& calibration) {
  double best = 0;
  for (Benchmark& benchmark : rivals) {
    if (benchmark.sampling.samples.empty()) {
      continue;
    }
    derive_rates(benchmark, calibration);
    if (benchmark.verdict != Outcome::fail && (best == 0 || benchmark.seconds.median < best)) {
      best = benchmark.seconds.median;
    }
  }
  for (Benchmark& benchmark : rivals) {
    benchmark.relative_speed = ratio(best, benchmark.seconds.median);
  }
}

std::optional<std::string_view> forward_of(std::string_view op) {
  constexpr std::string_view suffix = "_grad";
  return op.ends_with(suffix) ? std::optional(op.substr(0, op.size() - suffix.size()))
                              : std::nullopt;
}

}  // namespace ulpfuzz
