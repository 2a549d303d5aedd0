#include "harness/worker/trial/trial.hpp"

#include <algorithm>
#include <array>

#include "generators/values/contents.hpp"
#include "harness/worker/trial/aliases.hpp"
#include "harness/worker/trial/dump.hpp"
#include "harness/worker/trial/inspection.hpp"
#include "harness/worker/trial/invocation.hpp"
#include "harness/worker/trial/large_inputs.hpp"
#include "harness/worker/trial/stream_check.hpp"
#include "harness/worker/trial/watch.hpp"
#include "oracles/catalogue.hpp"
#include "oracles/judge.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

/// A case with a larger operand gets no stream check, and its earlier results are not kept for the
/// alias check. Those checks cost time and memory, and small cases show the same faults.
constexpr std::int64_t most_elements_for_contract_checks = 1 << 24;

/// `--oracle-only` allocates no operands, so it may exceed the device's memory. A case larger than
/// this is still skipped, because the oracle would take hours.
constexpr std::int64_t most_bytes_for_oracle_only = std::int64_t{1} << 40;
/// An imprecise kernel may give the same bits for two results that are nearer than this.
constexpr double least_error_of_a_cache = 1.0 / 16;

/// Turns a passing verdict into a failure, and keeps its counts and errors.
Verdict failing(Verdict verdict, Symptom symptom, std::string evidence) {
  verdict.outcome = Outcome::fail;
  verdict.symptom = symptom;
  verdict.worst.reset();
  verdict.detail = std::move(evidence);
  return verdict;
}

class Trial {
 public:
  Trial(const WorkerContext& context, const LoadedTarget& target, const Case& test,
        const TrialOptions& order)
      : context_(context),
        target_(target.info),
        test_(test),
        order_(order),
        inputs_(test),
        problem_{test, inputs_, context.executor},
        invocation_(target, test, context, order.schedule),
        checks_contract_(largest_operand(test) <= most_elements_for_contract_checks),
        keeps_results_(checks_contract_ && target_.lasting_outputs),
        aliases_(target_, test) {
    if (order.cleared == Cleared::shared) {
      invocation_.clear_shared_memory();
    }
  }

  /// Each step runs only if the case has passed so far.
  Verdict run() {
    if (std::optional<Verdict> refusal = admit()) {
      return *refusal;
    }
    context_.arena.measure(test_, target_.domain.alignment);
    if (std::optional<Verdict> trouble = call(Round::against_upper_fence)) {
      return *trouble;
    }
    if (order_.watched) {
      DeviceOutputs outputs(outputs_, context_.device, copies_);
      return {.worst = watch(problem_, outputs, *order_.watched)};
    }
    Verdict verdict = judged(false);
    if (verdict.outcome == Outcome::pass || may_be_unwritten(verdict)) {
      verdict = with_second_call(verdict);
    }
    for (const auto check :
         {&Trial::with_cache_check, &Trial::with_stream_check, &Trial::with_alias_check}) {
      if (verdict.outcome == Outcome::pass && order_.judge && !lost_device_) {
        verdict = (this->*check)(verdict);
      }
    }
    return verdict;
  }

  /// Frees the case's memory, and adds the timings and the target's remark to the verdict.
  Reply finish(Verdict verdict) {
    if (!lost_device_) {
      context_.device.use_stream(StreamKind::non_blocking);
      invocation_.release();
      context_.arena.trim();
      context_.heap.trim();
    }
    if (verdict.outcome == Outcome::fail && verdict.symptom == Symptom::unwritten &&
        !invocation_.remark().empty()) {
      verdict.detail += "; " + invocation_.remark();
    }
    verdict.unfenced = invocation_.is_unfenced();
    if (!seconds_.empty()) {
      verdict.target_seconds = std::ranges::min(seconds_);
      verdict.warm_up_seconds = seconds_.front() - verdict.target_seconds;
    }
    verdict.warm_up_seconds += context_.screener.take_compile_seconds();
    return {std::move(verdict), lost_device_};
  }

 private:
  std::optional<Verdict> admit() {
    const std::int64_t bytes = context_.arena.bytes_for(test_, target_.domain.alignment);
    const std::int64_t limit =
        std::max(context_.arena.limit(), order_.oracle_only ? most_bytes_for_oracle_only : 0);
    if (bytes > limit) {
      return Verdict::too_large(bytes, limit);
    }
    if (order_.is_for_later) {
      context_.screener.compile_ahead(problem_, order_.budget);
      return Verdict::skip("it is for later", "");
    }
    if (std::optional<Verdict> refusal = order_.oracle_only ? std::nullopt : invocation_.offer()) {
      return refusal;
    }
    if (!order_.dump.empty()) {
      dump_problem(order_.dump, problem_, inputs_);
    }
    if (order_.oracle_only) {
      return Verdict::skip("only the oracle ran", first_values(problem_));
    }
    return std::nullopt;
  }

  Verdict with_second_call(const Verdict& first) {
    const std::uint64_t first_checksum = checksum_;
    if (std::optional<Verdict> trouble = call(Round::against_lower_fence)) {
      // A wrong first result outranks a skip. It also outranks an error, because the supervisor may
      // put an error down to lack of memory, and turn it into a skip.
      const bool is_slight =
          trouble->outcome == Outcome::skipped || trouble->symptom == Symptom::error;
      return is_slight && first.outcome == Outcome::fail ? first : *trouble;
    }
    right_checksums_ = {first_checksum, checksum_};
    return checksum_ == first_checksum ? first : with_second_result(first);
  }

  /// Calls the target. Returns a verdict only if the call failed or was skipped.
  std::optional<Verdict> invoke(const CaseInputs& inputs, Round round, const Delivery& delivery) {
    std::optional<Verdict> trouble = invoke_once(inputs, round, delivery);
    const bool again = !lost_device_ && invocation_.wants_another_call();
    return again ? invoke_once(inputs, round, delivery) : trouble;
  }

  std::optional<Verdict> invoke(const CaseInputs& inputs, Round round) {
    return invoke(inputs, round, ordinary_delivery(target_.default_stream));
  }

  std::optional<Verdict> invoke_once(const CaseInputs& inputs, Round round,
                                     const Delivery& delivery) {
    if (!keeps_results_) {
      invocation_.release();
    }
    context_.device.use_stream(delivery.stream);
    try {
      context_.arena.place_operands(test_, inputs.sources(), round, target_.own_outputs,
                                    order_.cleared);
      large_inputs_.fill(context_.arena.buffers());
    } catch (const std::bad_alloc&) {
      return Verdict::skip(std::string(no_room),
                           "the device has less free than when the run began");
    }
    context_.device.synchronise();
    context_.heap.open(test_.outputs.front().dtype, round, context_.arena.room(), order_.cleared);
    if (delivery.late_seconds > 0) {
      delay_operands(context_.device, context_.arena.buffers(), delivery.late_seconds);
    }
    early_checksum_.reset();
    std::optional<Verdict> trouble;
    try {
      trouble = invocation_.run([this] {
        outputs_ = invocation_.outputs();
        if (context_.device.is_stalled()) {
          const bool is_whole = !inspect(false);
          early_checksum_ = is_whole ? std::optional(checksum_) : std::nullopt;
        }
      });
    } catch (const DeviceFault& fault) {
      lost_device_ = true;
      return Verdict::failure(fault.symptom(), fault.what());
    }
    const std::optional<Verdict> damage = context_.heap.close();
    context_.executor.check();
    if (!trouble) {
      seconds_.push_back(invocation_.seconds());
      aliases_.add_call(outputs_, context_.arena.buffers(), keeps_results_);
    }
    return trouble ? trouble : damage;
  }

  std::optional<Verdict> call(Round round) {
    if (std::optional<Verdict> trouble = invoke(inputs_, round)) {
      return trouble;
    }
    if (!order_.dump.empty()) {
      DeviceOutputs outputs(outputs_, context_.device);
      dump_outputs(order_.dump, problem_, outputs);
    }
    // The second result usually has the same checksum as the first, and is then never fetched.
    return inspect(order_.judge && round == Round::against_upper_fence);
  }

  /// Returns a failure if a canary or an input has changed, and otherwise sets `checksum_`.
  std::optional<Verdict> inspect(bool will_be_judged) {
    std::vector<Buffer> buffers;
    const CallInspection call(target_, test_, context_.arena, outputs_, will_be_judged, buffers);
    CallInspection::Result result = call.result(buffers, large_inputs_.inspect(buffers));
    checksum_ = result.checksum;
    copies_ = std::move(result.copies);
    return result.damage;
  }

  Verdict judged(bool follows_poison) {
    if (!order_.judge) {
      return {};
    }
    const std::span<const Buffer> placed = context_.arena.buffers().first(test_.inputs.size());
    std::vector<Buffer> inputs(placed.begin(), placed.end());
    for (Buffer& input : inputs) {
      input.written = input.written || std::ranges::count(target_.overwrites, input.name) > 0;
    }
    DeviceOutputs outputs(outputs_, context_.device, copies_);
    return judge(problem_,
                 {order_.budget, order_.records, follows_poison, order_.profile,
                  context_.screener.for_case(test_, inputs, outputs_)},
                 outputs);
  }

  /// In a dtype whose poison is also a valid result, an unwritten element looks like a wrong value.
  /// Only the second call, which has another poison, can tell them apart.
  [[nodiscard]] bool may_be_unwritten(const Verdict& verdict) const {
    const auto ambiguous = [](const Buffer& output) {
      return output.poison && !has_distinct_poison(output.view.dtype);
    };
    return verdict.outcome == Outcome::fail && std::ranges::any_of(outputs_, ambiguous);
  }

  /// The two calls gave different bits, so the second is judged too.
  Verdict with_second_result(const Verdict& first) {
    const Verdict second = judged(true);
    const bool second_is_worse =
        second.outcome != Outcome::pass ||
        (first.outcome == Outcome::pass && second.errors.budget_used > first.errors.budget_used);
    Verdict verdict = second_is_worse ? second : first;
    verdict.errors = largest_of(first.errors, second.errors);
    mark_unrepeatable(verdict, order_);
    return verdict;
  }

  /// Calls the target with other values at the same addresses. If the output stays the same and is
  /// now wrong, the target returned a cached result. Any other fault with these values is ignored,
  /// since the case's line does not describe them, unless the fault ruins the device.
  Verdict with_third_call(Verdict verdict) {
    const std::uint64_t earlier_checksum = checksum_;
    const Case other =
        with_other_values(test_, within_contract(find_op(test_.op).signature, target_));
    // A reference that reads its integer inputs may refuse others, or give other shapes for them.
    if (Case settled = other;
        settle_operands(settled) ||
        !std::ranges::equal(settled.outputs, other.outputs, {}, &Operand::shape, &Operand::shape)) {
      return verdict;
    }
    const CaseInputs inputs(other);
    if (std::optional<Verdict> trouble = invoke(inputs, Round::against_lower_fence)) {
      return lost_device_ ? *trouble : verdict;
    }
    if (inspect(false) || checksum_ != earlier_checksum) {
      return verdict;
    }
    DeviceOutputs outputs(outputs_, context_.device);
    if (const Verdict third = judge({other, inputs, context_.executor}, {order_.budget}, outputs);
        third.outcome == Outcome::fail &&
        (third.symptom != Symptom::inaccurate || third.errors.rel > least_error_of_a_cache)) {
      return failing(
          verdict, third.symptom,
          "given other values at the same addresses, it repeated its result: " + third.detail);
    }
    return verdict;
  }

  /// Calls the target on the case's values again. Returns a failure unless the result is right.
  std::optional<Verdict> repeat(const Delivery& delivery) {
    std::optional<Verdict> trouble = invoke(inputs_, Round::against_lower_fence, delivery);
    trouble = trouble ? trouble : inspect(false);
    if (!trouble && std::ranges::count(right_checksums_, checksum_) == 0) {
      trouble = judged(false);
    }
    if (trouble && trouble->outcome != Outcome::pass) {
      return trouble->outcome == Outcome::fail ? trouble : std::nullopt;
    }
    return early_checksum_.value_or(checksum_) == checksum_ ? std::nullopt
                                                            : std::optional(unjoined_work());
  }

  // These three checks come after the values have passed, so that they cannot hide a wrong value.
  Verdict with_cache_check(const Verdict& verdict) {
    return gets_more_calls(test_) && largest_operand(test_) <= most_elements_for_other_values
               ? with_third_call(verdict)
               : verdict;
  }

  Verdict with_stream_check(const Verdict& verdict) {
    if (!gets_more_calls(test_) || !checks_contract_ || !context_.device.has_streams()) {
      return verdict;
    }
    const std::optional<Verdict> fault =
        check_streams({.on_default_stream = target_.default_stream,
                       .host_seconds = context_.device.last_lap().host_seconds,
                       .repeat = [this](const Delivery& delivery) { return repeat(delivery); },
                       .has_lost_device = [this] { return lost_device_; }});
    return fault ? failing(verdict, fault->symptom, fault->detail) : verdict;
  }

  Verdict with_alias_check(const Verdict& verdict) {
    const std::optional<Verdict> fault = aliases_.failure();
    return fault ? failing(verdict, fault->symptom, fault->detail) : verdict;
  }

  const WorkerContext& context_;
  const TargetInfo& target_;
  const Case& test_;
  const TrialOptions& order_;
  CaseInputs inputs_;
  Problem problem_;
  Invocation invocation_;
  bool checks_contract_;
  bool keeps_results_;  ///< No result is released until the case is over.
  AliasCheck aliases_;
  LargeInputs large_inputs_{context_.device};
  std::vector<Buffer> outputs_;
  std::vector<const void*> copies_;  ///< Each output's `Inspection::copy` from the last call.
  std::uint64_t checksum_ = 0;
  std::vector<double> seconds_;  ///< Of each call.
  std::array<std::uint64_t, 2> right_checksums_ = {};
  /// In a call with delayed inputs, the outputs' checksum at the moment that the call's stream
  /// finished. If the final checksum differs, work on another stream was still running.
  std::optional<std::uint64_t> early_checksum_;
  bool lost_device_ = false;
};

}  // namespace

Case with_other_values(Case test, const Signature& signature) {
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    test.inputs[i].values = default_values(signature.inputs[i], test.inputs[i].dtype);
    test.inputs[i].unused.clear();
  }
  test.seed = ~test.seed;
  return within_contents(std::move(test), signature);
}

void mark_unrepeatable(Verdict& verdict, const TrialOptions& order) {
  verdict.repeatable = false;
  if (verdict.outcome == Outcome::pass && order.judge && order.budget.deterministic) {
    verdict.outcome = Outcome::fail;
    verdict.symptom = Symptom::nondeterministic;
    verdict.detail = "two calls on the same inputs gave different bits, each within the budget";
  }
}

Reply run_trial(const WorkerContext& context, const LoadedTarget& target, const Case& test,
                const TrialOptions& order) {
  const Clock::time_point start = Clock::now();
  Trial trial(context, target, test, order);
  Verdict verdict;
  try {
    verdict = trial.run();
  } catch (const std::bad_alloc&) {
    verdict = Verdict::skip(std::string(no_room), "there was none left to judge the case in");
  } catch (const Interrupted&) {
    return {.retiring = trial.finish({}).retiring};
  }
  Reply reply = trial.finish(std::move(verdict));
  reply.verdict->total_seconds = seconds_since(start);
  return reply;
}

}  // namespace ulpfuzz
