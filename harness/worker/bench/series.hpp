// Turns the timer's laps into samples.
#pragma once

#include <vector>

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// However cheap a call is, a busy host may take this long to queue it.
inline constexpr double least_patience_seconds = 0.01;

/// The laps of one target on one case.
class Series {
 public:
  void add(const Lap& lap, bool judged) { entries_.push_back({lap, judged}); }

  [[nodiscard]] std::int64_t size() const { return std::ssize(entries_); }

  /// The median of `Lap::joining_seconds`.
  [[nodiscard]] double joining_seconds() const;

  /// `idle_joining_seconds` is what joining the streams takes when none has work.
  [[nodiscard]] Sampling sampling(double idle_joining_seconds = 0) const;

 private:
  struct Entry {
    Lap lap;
    bool judged;
  };

  /// A target either waits for the device in its call or does not. Returns the laps that agree with
  /// the majority on that. The others come from delays on the host.
  [[nodiscard]] std::vector<Entry> usual_entries() const;

  std::vector<Entry> entries_;
};

}  // namespace ulpfuzz
