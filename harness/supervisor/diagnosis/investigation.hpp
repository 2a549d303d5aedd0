// From one failure to its simplest case and its cause, a turn at a time.
#pragma once

#include "generators/mutate/shrinker.hpp"
#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

class Investigation {
 public:
  /// Whether a simpler failure is still of this fault, and not of one that is known already. It may
  /// run experiments.
  using IsSameFault = std::function<bool(const Failure&)>;

  Investigation(ExperimentRunner& lab, Failure failure, IsSameFault is_same_fault);

  /// True once there is nothing more to try, or its own time is used up.
  bool take_turn(Clock::time_point deadline);

  [[nodiscard]] const Failure& simplest() const { return simplest_; }
  [[nodiscard]] const Diagnosis& diagnosis() const { return diagnosis_; }

 private:
  enum class Stage { scaling, bisecting, shrinking, explaining, done };

  void scale_down();
  void bisect();
  void shrink_once();
  void explain();
  Diagnosis by_size();
  [[nodiscard]] std::optional<Shape> wrong_position() const;

  ExperimentRunner& lab_;
  Failure start_;  ///< Of the stage.
  Failure simplest_;
  IsSameFault is_same_fault_;
  Stage stage_ = Stage::scaling;
  std::optional<Shrinker> shrinker_;
  std::optional<Case> candidate_;
  Diagnosis diagnosis_;
  bool stays_gross_ = false;
  int steps_ = 0;
  double seconds_ = 0;  ///< In the stage.
};

}  // namespace ulpfuzz
