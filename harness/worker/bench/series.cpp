#include "harness/worker/bench/series.hpp"

#include <algorithm>

namespace ulpfuzz {
namespace {

/// The time to join idle streams varies by less than this, and every kernel takes longer. So a
/// longer join means that the target has work on another stream.
constexpr double joining_jitter_seconds = 2e-6;

}  // namespace

std::vector<Series::Entry> Series::usual_entries() const {
  const auto waited = [](const Entry& entry) { return entry.lap.waited; };
  const bool usually_waits = 2 * std::ranges::count_if(entries_, waited) > size();
  std::vector<Entry> usual = entries_;
  std::erase_if(usual, [&](const Entry& entry) { return waited(entry) != usually_waits; });
  return usual;
}

double Series::joining_seconds() const {
  std::vector<double> seconds;
  for (const Entry& entry : usual_entries()) {
    seconds.push_back(entry.lap.joining_seconds);
  }
  return statistics_of(seconds).median;
}

Sampling Series::sampling(double idle_joining_seconds) const {
  const std::vector<Entry> entries = usual_entries();
  const bool waits = !entries.empty() && entries.front().lap.waited;
  // If the call waited, the joining time includes the host's delay, so `waits` is the caveat.
  const bool strays = joining_seconds() > idle_joining_seconds + joining_jitter_seconds;
  Sampling sampling;
  std::vector<double> host_seconds;
  for (const auto& [lap, judged] : entries) {
    const double elsewhere = std::max(lap.joining_seconds - idle_joining_seconds, 0.0);
    sampling.samples.push_back(lap.seconds + (strays ? elsewhere : 0));
    sampling.judged_samples += judged ? 1 : 0;
    host_seconds.push_back(lap.host_seconds);
  }
  sampling.host_seconds = statistics_of(host_seconds).median;
  if (waits || strays) {
    sampling.caveats.push_back(waits ? Caveat::waits : Caveat::other_streams);
  }
  return sampling;
}

}  // namespace ulpfuzz
