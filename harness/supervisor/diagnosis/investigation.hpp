// From one failure to its simplest case, its cause and a realistic case, a turn at a time.
#pragma once

#include "generators/mutate/shrinker.hpp"
#include "harness/supervisor/diagnosis/experiment_runner.hpp"

namespace ulpfuzz {

class Investigation {
 public:
  /// Whether another failure is still of this fault, and not of one that was found earlier. It may
  /// run experiments.
  using IsSameFault = std::function<bool(const Experiment&)>;

  /// `severity` stands until the first turn has ranked the failure. If the `diagnosis` is given, it
  /// only looks for the cases to show.
  Investigation(ExperimentRunner& lab, Experiment failing, Severity severity,
                IsSameFault is_same_fault, std::optional<Diagnosis> diagnosis = {});

  /// True once there is nothing more to try, or its own time is used up.
  bool take_turn(Clock::time_point deadline);

  /// As it fails under the target's own budget.
  [[nodiscard]] const Failure& simplest() const { return shown_; }
  [[nodiscard]] const Diagnosis& diagnosis() const { return diagnosis_; }
  [[nodiscard]] Severity severity() const { return severity_; }
  /// That of the failure that it began with, before any cause was known.
  [[nodiscard]] Severity first_severity() const { return first_severity_; }
  [[nodiscard]] const Harm& harm() const { return harm_; }
  [[nodiscard]] const std::optional<Remedy>& remedy() const { return remedy_; }

 private:
  enum class Stage { scaling, bisecting, shrinking, escalating, explaining, measuring, done };

  void scale_down();
  void bisect();
  void shrink_once();
  void escalate();
  void explain();
  void measure();
  bool move_to(const Experiment& other);
  void show(const Experiment& failing);
  Diagnosis by_size();

  ExperimentRunner& lab_;
  Experiment start_;  ///< Of the stage.
  Experiment simplest_;
  Failure shown_;
  IsSameFault is_same_fault_;
  bool is_diagnosed_;
  Diagnosis diagnosis_;
  Stage stage_ = Stage::scaling;
  std::optional<Shrinker> shrinker_;
  std::optional<Case> candidate_;
  std::vector<Case> met_;  ///< The failures that it started from.
  Severity severity_;
  Severity first_severity_;
  Harm harm_;
  std::optional<Remedy> remedy_;
  int steps_ = 0;
  double stage_began_;
};

}  // namespace ulpfuzz
