#include "harness/worker/timing/contender.hpp"

#include <algorithm>
#include <utility>

namespace ulpfuzz {
namespace {

constexpr int warm_up_calls = 3;
constexpr std::int64_t most_samples = 1000;
constexpr double most_patience_seconds = 0.2;

/// Judging takes hundreds of times as long as a call, so of outputs that all differ only the first
/// two are judged, and then the last.
constexpr int most_judged_early = 2;

constexpr std::string_view repeated =
    "given other values at the same addresses, it repeated its result: ";

}  // namespace

Contender::Contender(const Workbench& bench, Stage& stage, const LoadedTarget& target, Case test,
                     Entrant entrant, int number, double seconds)
    : bench_(bench),
      stage_(stage),
      test_(std::move(test)),
      target_(target.info),
      entrant_(std::move(entrant)),
      number_(number),
      allowed_seconds_(seconds),
      invocation_(target, test_, bench) {}

void Contender::warm_up() {
  bench_.flight.entrant = number_;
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
    stage_.spoil(invocation_.outputs());
    const Lap lap = bench_.device.last_lap();
    host_seconds = std::min(host_seconds, lap.host_seconds);
    // A first call that is slow on the host may only be compiling.
    if (lap.seconds - (i == 0 ? lap.host_seconds : 0) > allowed_seconds_ / warm_up_calls) {
      break;
    }
  }
  patience_seconds_ = std::clamp(4 * host_seconds, least_patience_seconds, most_patience_seconds);
}

bool Contender::can_go_on() const {
  return !is_out_ && series_.size() < most_samples &&
         (series_.size() == 0 || spent_seconds_ < allowed_seconds_);
}

void Contender::take_sample() { sample(most_judged_early); }

void Contender::end_sampling() {
  if (!is_out_ && entrant_.judge && !has_failed() && !is_last_judged_) {
    sample(most_judged_early + 1);
  }
}

bool Contender::needs_recheck() const {
  return !is_out_ && entrant_.judge && !has_failed() && series_.size() > 1;
}

// Other faults that the decoy meets are left to the cases that have such values.
void Contender::recheck() {
  if (const std::optional<std::uint64_t> checksum = call(false);
      checksum && checksum == last_checksum_) {
    Verdict verdict =
        stage_.judge_outputs(test_, invocation_.outputs(), *checksum, entrant_.budget);
    if (verdict.outcome == Outcome::fail) {
      verdict.detail.insert(0, repeated);
      verdict.worst.reset();
      take(verdict);
    }
  }
}

void Contender::release() {
  bench_.flight.entrant = number_;
  invocation_.release();
}

std::optional<std::uint64_t> Contender::call(bool timed) {
  bench_.executor.check();
  bench_.flight.entrant = number_;
  stage_.hand_over(entrant_.target, invocation_);
  stage_.reset(test_, target_.own_outputs, workspace_);
  bench_.device.use_stream(target_.default_stream ? StreamKind::default_stream
                                                  : StreamKind::non_blocking);
  if (timed) {
    bench_.device.hold_next_call(patience_seconds_);
  }
  const std::optional<Verdict> trouble = invocation_.run();
  bench_.device.use_stream(StreamKind::non_blocking);
  workspace_ = bench_.arena.workspace_sizes();
  // Even a call that went wrong is inspected, or the next target would get its damaged inputs.
  const Stage::Aftermath aftermath =
      stage_.inspect(trouble ? std::vector<Buffer>() : invocation_.outputs(), target_.overwrites);
  is_out_ = trouble.has_value();
  if (std::optional<Verdict> fault = is_out_ ? trouble : aftermath.damage) {
    if (stage_.cast() == Cast::decoy && fault->outcome == Outcome::fail) {
      fault->detail += "; that was in an untimed call, with other values than the case's";
    }
    take(*fault);
  }
  return is_out_ ? std::nullopt : std::optional(aftermath.checksum);
}

void Contender::sample(int most_judged) {
  const Clock::time_point start = Clock::now();
  const std::optional<std::uint64_t> checksum = call(true);
  spent_seconds_ += seconds_since(start);
  if (!checksum) {
    return;
  }
  const Lap lap = bench_.device.last_lap();
  repeatable_ = repeatable_ && last_checksum_.value_or(*checksum) == *checksum;
  last_checksum_ = checksum;
  is_last_judged_ = examine(*checksum, most_judged);
  series_.add(lap, is_last_judged_);
  stage_.spoil(invocation_.outputs());
}

bool Contender::examine(std::uint64_t checksum, int most_judged) {
  const Verdict* const known = stage_.recall(checksum, entrant_.budget);
  if (!entrant_.judge || (known == nullptr && (has_failed() || judgements_ >= most_judged))) {
    return false;
  }
  judgements_ += known == nullptr ? 1 : 0;
  Verdict verdict = known != nullptr ? *known
                                     : stage_.judge_outputs(test_, invocation_.outputs(), checksum,
                                                            entrant_.budget);
  if (verdict.outcome == Outcome::fail && verdict.symptom != Symptom::unwritten &&
      checksum == decoy_checksum_) {
    verdict.detail.insert(0, repeated);
  }
  take(verdict);
  return true;
}

// The first failure stands, and until there is one, the first skip.
void Contender::take(const Verdict& verdict) {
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

Measurement Contender::measurement(double idle_joining_seconds) const {
  Measurement measurement{
      verdict_.value_or(Verdict::skip(std::string(not_judged), "--judge does not name it")),
      series_.sampling(idle_joining_seconds)};
  Verdict& verdict = measurement.verdict;
  if (verdict.outcome == Outcome::pass && !repeatable_ && entrant_.budget.deterministic) {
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
