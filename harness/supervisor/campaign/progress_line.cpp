#include "harness/supervisor/campaign/progress_line.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {

void ProgressLine::set_activity(const TargetDtype& subject, const Case& test) {
  activity_ = fmt::format("{} {} {}", subject.target->name, name_of(subject.dtype),
                          to_string(extents_of(test, *subject.signature)));
}

void ProgressLine::show(const std::vector<Track>& tracks, const Recorder& recorder) const {
  if (!console_.wants_progress()) {
    return;
  }
  double done = 0;
  double planned = 0;
  for (const Track& track : tracks) {
    done += static_cast<double>(std::min(track.next.ordinary, track.quota.ordinary) +
                                std::min(track.next.large, track.quota.large));
    planned += static_cast<double>(track.quota.ordinary + track.quota.large);
  }
  const double elapsed = seconds_since(started_);
  console_.show_progress(
      std::max(done / std::max(planned, 1.0), seconds_ ? elapsed / *seconds_ : 0),
      fmt::format("{:.0f} s, {} cases, {} findings; {}", elapsed, spell_count(recorder.cases()),
                  recorder.findings(), activity_));
}

}  // namespace ulpfuzz
