#include "harness/worker/bench/timed_target.hpp"

#include <algorithm>
#include <utility>

namespace ulpfuzz {
namespace {

/// The first call may compile, and the next ones may still grow an allocator's cache.
constexpr int warm_up_calls = 3;

/// Bounds the size of a report if a fast target's median never settles.
constexpr std::int64_t most_samples = 1000;

/// The device is held back while a timed call queues its work; see `Device::hold_next_call`. A
/// target that waits for the device sits out the whole hold, so the hold is only a few times as
/// long as the target's quickest warm-up call.
constexpr double calls_in_patience = 4;
constexpr double most_patience_seconds = 0.2;

/// Judging takes hundreds of times as long as a call. So if a target's outputs all differ, only the
/// first two and the last are judged.
constexpr int most_judged_early = 2;

constexpr std::string_view repeated =
    "given other values at the same addresses, it repeated its result: ";

}  // namespace

TimedTarget::TimedTarget(const WorkerContext& context, BenchInputs& bench_inputs,
                         const LoadedTarget& target, Case test, BenchTarget bench_target,
                         int number, double seconds)
    : context_(context),
      bench_inputs_(bench_inputs),
      test_(std::move(test)),
      target_(target.info),
      bench_target_(std::move(bench_target)),
      number_(number),
      allowed_seconds_(seconds),
      invocation_(target, test_, context) {}

void TimedTarget::warm_up() {
  context_.worker_status.bench_target = number_;
  if (std::optional<Verdict> refusal = invocation_.offer()) {
    take(*refusal);
    is_out_ = true;
  }
  double host_seconds = most_patience_seconds;
  for (int i = 0; i < warm_up_calls && !is_out_; ++i) {
    const std::optional<std::uint64_t> checksum = call(false);
    if (!checksum) {
      return;
    }
    decoy_checksum_ = *checksum;
    bench_inputs_.spoil(invocation_.outputs());
    const Lap lap = context_.device.last_lap();
    host_seconds = std::min(host_seconds, lap.host_seconds);
    // A first call that is slow on the host may only be compiling.
    if (lap.seconds - (i == 0 ? lap.host_seconds : 0) > allowed_seconds_ / warm_up_calls) {
      break;
    }
  }
  patience_seconds_ =
      std::clamp(calls_in_patience * host_seconds, least_patience_seconds, most_patience_seconds);
}

bool TimedTarget::can_go_on() const {
  return !is_out_ && series_.size() < most_samples &&
         (series_.size() == 0 || spent_seconds_ < allowed_seconds_);
}

void TimedTarget::take_sample() { sample(most_judged_early); }

void TimedTarget::end_sampling() {
  if (!is_out_ && bench_target_.judge && !has_failed() && !is_last_judged_) {
    sample(most_judged_early + 1);
  }
}

bool TimedTarget::needs_recheck() const {
  return !is_out_ && bench_target_.judge && !has_failed() && series_.size() > 1;
}

// Only a repeated result is judged. Another wrong result on the decoy values could not be replayed
// from this case's line.
void TimedTarget::recheck() {
  if (const std::optional<std::uint64_t> checksum = call(false);
      checksum && checksum == last_checksum_) {
    Verdict verdict =
        bench_inputs_.judge_outputs(test_, invocation_.outputs(), *checksum, bench_target_.budget);
    if (verdict.outcome == Outcome::fail) {
      verdict.detail.insert(0, repeated);
      verdict.worst.reset();
      take(verdict);
    }
  }
}

void TimedTarget::release() {
  context_.worker_status.bench_target = number_;
  invocation_.release();
}

std::optional<std::uint64_t> TimedTarget::call(bool timed) {
  context_.executor.check();
  context_.worker_status.bench_target = number_;
  bench_inputs_.hand_over(bench_target_.target, invocation_);
  bench_inputs_.reset(test_, target_.own_outputs, workspace_);
  context_.device.use_stream(target_.default_stream ? StreamKind::default_stream
                                                    : StreamKind::non_blocking);
  if (timed) {
    context_.device.hold_next_call(patience_seconds_);
  }
  const std::optional<Verdict> trouble = invocation_.run();
  context_.device.use_stream(StreamKind::non_blocking);
  workspace_ = context_.arena.workspace_sizes();
  // Even a call that went wrong is inspected, or the next target would get its damaged inputs.
  const BenchInputs::Aftermath aftermath = bench_inputs_.inspect(
      trouble ? std::vector<Buffer>() : invocation_.outputs(), target_.overwrites);
  is_out_ = trouble.has_value();
  if (std::optional<Verdict> fault = is_out_ ? trouble : aftermath.damage) {
    if (bench_inputs_.shown() == InputValues::decoy && fault->outcome == Outcome::fail) {
      fault->detail += "; that was in an untimed call, with other values than the case's";
    }
    take(*fault);
  }
  return is_out_ ? std::nullopt : std::optional(aftermath.checksum);
}

void TimedTarget::sample(int most_judged) {
  const Clock::time_point start = Clock::now();
  const std::optional<std::uint64_t> checksum = call(true);
  spent_seconds_ += seconds_since(start);
  if (!checksum) {
    return;
  }
  const Lap lap = context_.device.last_lap();
  repeatable_ = repeatable_ && last_checksum_.value_or(*checksum) == *checksum;
  last_checksum_ = checksum;
  is_last_judged_ = examine(*checksum, most_judged);
  series_.add(lap, is_last_judged_);
  bench_inputs_.spoil(invocation_.outputs());
}

bool TimedTarget::examine(std::uint64_t checksum, int most_judged) {
  const Verdict* const known = bench_inputs_.recall(checksum, bench_target_.budget);
  if (!bench_target_.judge || (known == nullptr && (has_failed() || judgements_ >= most_judged))) {
    return false;
  }
  judgements_ += known == nullptr ? 1 : 0;
  Verdict verdict = known != nullptr ? *known
                                     : bench_inputs_.judge_outputs(test_, invocation_.outputs(),
                                                                   checksum, bench_target_.budget);
  if (verdict.outcome == Outcome::fail && verdict.symptom != Symptom::unwritten &&
      checksum == decoy_checksum_) {
    verdict.detail.insert(0, repeated);
  }
  take(verdict);
  return true;
}

// Keeps the first failure. Without a failure it keeps the first skip, or else the worst pass.
void TimedTarget::take(const Verdict& verdict) {
  if (has_failed() ||
      (verdict_ && verdict_->outcome == Outcome::skipped && verdict.outcome != Outcome::fail)) {
    return;
  }
  const Errors earlier = verdict_ ? verdict_->errors : Errors{};
  if (!verdict_ || verdict.outcome != Outcome::pass ||
      verdict.errors.budget_used > earlier.budget_used) {
    verdict_ = verdict;
  }
  verdict_->errors = largest_of(earlier, verdict.errors);
}

Measurement TimedTarget::measurement(double idle_joining_seconds) const {
  Measurement measurement{
      verdict_.value_or(Verdict::skip(std::string(not_judged), "--judge does not name it")),
      series_.sampling(idle_joining_seconds)};
  Verdict& verdict = measurement.verdict;
  if (verdict.outcome == Outcome::pass && !repeatable_ && bench_target_.budget.deterministic) {
    verdict.outcome = Outcome::fail;
    verdict.symptom = Symptom::nondeterministic;
    verdict.detail = "two calls on the same inputs gave different bits, each within the budget";
  }
  if (verdict.counts.unsampled > 0) {
    measurement.sampling.caveats.push_back(Caveat::sampled);
  }
  verdict.repeatable = repeatable_;
  verdict.unfenced = invocation_.is_unfenced();
  verdict.target_seconds = statistics_of(measurement.sampling.samples).median;
  verdict.total_seconds = spent_seconds_;
  return measurement;
}

}  // namespace ulpfuzz
