// The progress bar of a fuzz run: how much is done, and what is running now.
#pragma once

#include "harness/supervisor/campaign/track.hpp"

namespace ulpfuzz {

class ProgressLine {
 public:
  /// `seconds` is the length of a timed run.
  ProgressLine(Console& console, Clock::time_point started, std::optional<double> seconds)
      : console_(console), started_(started), seconds_(seconds) {}

  void set_activity(std::string text) { activity_ = std::move(text); }

  /// Names a case that may take long, by its shape.
  void set_activity(const TargetDtype& subject, const Case& test);

  /// Draws the line if the console is due for it.
  void show(const std::vector<Track>& tracks, const Recorder& recorder) const;

 private:
  Console& console_;
  Clock::time_point started_;
  std::optional<double> seconds_;
  std::string activity_;
};

}  // namespace ulpfuzz
