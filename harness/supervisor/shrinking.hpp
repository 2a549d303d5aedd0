// Shrinks findings a step at a time, so that fuzzing can go on in between.
#pragma once

#include <list>

#include "generators/cases/shrinker.hpp"
#include "harness/supervisor/recorder.hpp"

namespace ulpfuzz {

class Shrinking {
 public:
  Shrinking(Rig& rig, Recorder& recorder) : rig_(rig), recorder_(recorder) {}

  void add(const Subject& subject, const Finding& finding, const Case& failing);

  [[nodiscard]] bool is_done() const { return jobs_.empty(); }

  /// Tries one candidate, for the finding that has had the least time.
  void step(Clock::time_point deadline);

 private:
  struct Job {
    Subject subject;
    std::string id;
    Shrinker shrinker;
    int steps = 0;
    double seconds = 0;
  };

  /// False once the job has nothing more to try.
  bool advance(Job& job, Clock::time_point deadline);

  Rig& rig_;
  Recorder& recorder_;
  std::list<Job> jobs_;
};

}  // namespace ulpfuzz
