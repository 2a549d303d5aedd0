// One target in a benchmark: its calls, its samples, and the verdict on what it wrote.
#pragma once

#include "harness/worker/bench/bench_inputs.hpp"
#include "harness/worker/bench/series.hpp"
#include "harness/worker/trial/invocation.hpp"

namespace ulpfuzz {

/// The methods are called in the order of their declaration. Each may throw DeviceFault.
class TimedTarget {
 public:
  /// `number` counts from 1. Its samples may take `seconds`, not counting the judging.
  TimedTarget(const WorkerContext& context, BenchInputs& bench_inputs, const LoadedTarget& target,
              Case test, BenchTarget bench_target, int number, double seconds);

  /// Calls the target on the decoy values. Compiling, autotuning and filling caches happen here.
  void warm_up();

  /// Whether it is still running, and has time for another sample.
  [[nodiscard]] bool can_go_on() const;
  void take_sample();
  /// If the last output was not judged, takes one more sample and judges it.
  void end_sampling();

  [[nodiscard]] bool needs_recheck() const;
  /// Calls the target on the decoy values again, to find a result that it cached while being timed.
  void recheck();

  void release();

  [[nodiscard]] const Series& series() const { return series_; }
  [[nodiscard]] Measurement measurement(double idle_joining_seconds) const;

 private:
  /// Returns the checksum of the outputs, or nothing if the call produced no outputs.
  std::optional<std::uint64_t> call(bool timed);
  void sample(int most_judged);
  /// Judges the output, or recalls the verdict for its checksum. Returns false if it did neither.
  bool examine(std::uint64_t checksum, int most_judged);
  void take(const Verdict& verdict);
  [[nodiscard]] bool has_failed() const { return verdict_ && verdict_->outcome == Outcome::fail; }

  const WorkerContext& context_;
  BenchInputs& bench_inputs_;
  Case test_;
  const TargetInfo& target_;
  BenchTarget bench_target_;
  int number_;
  double allowed_seconds_;
  Invocation invocation_;

  std::vector<std::int64_t> workspace_;  ///< The sizes that the last call asked for.
  double patience_seconds_ = least_patience_seconds;
  double spent_seconds_ = 0;
  bool is_out_ = false;
  Series series_;
  std::uint64_t decoy_checksum_ = 0;
  std::optional<std::uint64_t> last_checksum_;  ///< On the real values.
  bool repeatable_ = true;
  bool is_last_judged_ = false;
  int judgements_ = 0;
  std::optional<Verdict> verdict_;
};

}  // namespace ulpfuzz
