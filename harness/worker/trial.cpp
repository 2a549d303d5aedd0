#include "harness/worker/trial.hpp"

#include <algorithm>

#include "generators/values/contents.hpp"
#include "harness/worker/dump.hpp"
#include "harness/worker/invocation.hpp"
#include "oracles/judge.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

/// The seed picks an eighth of the small cases for the checks that cost more. 0, which shrinking
/// tends to, is among those picked.
bool gets_more_checks(const Case& test) {
  return test.seed % 8 == 0 && largest_operand(test) <= 1 << 16;
}

class Trial {
 public:
  Trial(const Workbench& bench, const LoadedTarget& target, const Case& test, const Order& order)
      : bench_(bench),
        target_(target.info),
        test_(test),
        order_(order),
        inputs_(test),
        problem_{test, inputs_, bench.executor},
        invocation_(target, test, bench, order.schedule) {
    if (order.punctual) {
      invocation_.use_default_stream();
    }
    if (order.cleared == Cleared::shared) {
      invocation_.clear_shared_memory();
    }
  }

  Verdict run() {
    if (std::optional<Verdict> refusal = admit()) {
      return *refusal;
    }
    if (!order_.dump.empty()) {
      dump_problem(order_.dump, problem_, inputs_);
    }
    if (order_.oracle_only) {
      return Verdict::skip("only the oracle ran", first_values(problem_));
    }

    if (std::optional<Verdict> trouble = call(Round::against_upper_fence)) {
      return *trouble;
    }
    const std::uint64_t first_checksum = checksum_;
    Verdict first = judged(false);
    if (first.outcome != Outcome::pass && !may_be_unwritten(first)) {
      return first;
    }

    if (std::optional<Verdict> trouble = call(Round::against_lower_fence)) {
      // An error may yet be taken for want of memory, which must not hide a wrong result.
      const bool is_slight =
          trouble->outcome == Outcome::skipped || trouble->symptom == Symptom::error;
      return is_slight && first.outcome == Outcome::fail ? first : *trouble;
    }
    const Verdict verdict = checksum_ == first_checksum ? first : with_second_result(first);
    const bool goes_on =
        verdict.outcome == Outcome::pass && order_.judge && gets_more_checks(test_);
    return goes_on ? with_third_call(verdict) : verdict;
  }

  /// Gives back what the case took, and adds what was seen besides the verdict.
  Reply finish(Verdict verdict) {
    if (!lost_device_) {
      invocation_.release();
      bench_.arena.trim();
      bench_.heap.trim();
    }
    if (verdict.outcome == Outcome::fail && verdict.symptom == Symptom::unwritten &&
        !invocation_.remark().empty()) {
      verdict.detail += "; " + invocation_.remark();
    }
    if (verdict.outcome == Outcome::fail && were_inputs_late_) {
      verdict.detail += "; that was with inputs that arrived late on the call's stream";
    }
    verdict.unfenced = invocation_.is_unfenced();
    if (!seconds_.empty()) {
      verdict.target_seconds = std::ranges::min(seconds_);
      verdict.warm_up_seconds = seconds_.front() - verdict.target_seconds;
    }
    return {std::move(verdict), lost_device_};
  }

 private:
  std::optional<Verdict> admit() {
    const std::int64_t bytes = bench_.arena.bytes_for(test_, target_.domain.alignment);
    // The oracle alone needs no room, but would take hours over a case that no device holds.
    const std::int64_t limit =
        std::max(bench_.arena.limit(), order_.oracle_only ? std::int64_t{1} << 40 : 0);
    if (bytes > limit) {
      return Verdict::too_large(bytes, limit);
    }
    return order_.oracle_only ? std::nullopt : invocation_.offer();
  }

  /// Gives a verdict if the call itself went wrong.
  std::optional<Verdict> invoke(const CaseInputs& inputs, Round round) {
    invocation_.release();
    try {
      bench_.arena.lay_out(test_, inputs.sources(), target_.domain.alignment, round,
                           target_.own_outputs, order_.cleared);
    } catch (const std::bad_alloc&) {
      return Verdict::skip(std::string(no_room),
                           "the device has less free than when the run began");
    }
    if (round == Round::against_lower_fence && invocation_.keeps_to_stream() && !order_.punctual &&
        gets_more_checks(test_)) {
      bench_.arena.delay_inputs();
      were_inputs_late_ = true;
    } else {
      bench_.device.synchronise();
    }
    bench_.heap.open(test_.outputs.front().dtype, round, bench_.arena.room(), order_.cleared);
    std::optional<Verdict> trouble;
    try {
      trouble = invocation_.run();
    } catch (const DeviceFault& fault) {
      lost_device_ = true;
      return Verdict::failure(fault.symptom(), fault.what());
    }
    const std::optional<Verdict> damage = bench_.heap.close();
    bench_.executor.check();
    if (!trouble) {
      seconds_.push_back(invocation_.seconds());
      outputs_ = invocation_.outputs();
    }
    return trouble ? trouble : damage;
  }

  std::optional<Verdict> call(Round round) {
    if (std::optional<Verdict> trouble = invoke(inputs_, round)) {
      return trouble;
    }
    if (!order_.dump.empty()) {
      DeviceOutputs outputs(outputs_, bench_.device);
      dump_outputs(order_.dump, problem_, outputs);
    }
    // A later result is mostly the same as the first, and is then not read.
    return inspect(order_.judge && round == Round::against_upper_fence);
  }

  /// A target's own outputs have no canaries, and are there only for their checksums.
  std::optional<Verdict> inspect(bool will_be_judged) {
    std::vector<Buffer> buffers(bench_.arena.buffers().begin(), bench_.arena.buffers().end());
    const std::size_t guarded = buffers.size();
    if (target_.own_outputs) {
      buffers.insert(buffers.end(), outputs_.begin(), outputs_.end());
    }
    const auto place_of = [&](const Buffer& output) {
      return std::ranges::find(buffers, output.name, &Buffer::name) - buffers.begin();
    };
    for (const Buffer& output : outputs_) {
      buffers[place_of(output)].wanted = will_be_judged;
    }
    const std::vector<Inspection> found = bench_.device.inspect(buffers);
    for (std::size_t i = 0; i < guarded; ++i) {
      if (std::optional<Verdict> damage = damage_in(buffers[i], found[i])) {
        return damage;
      }
    }
    checksum_ = 0;
    copies_.clear();
    for (const Buffer& output : outputs_) {
      checksum_ = random_word(checksum_, found[place_of(output)].checksum);
      copies_.push_back(found[place_of(output)].copy);
    }
    return std::nullopt;
  }

  Verdict judged(bool follows_poison) {
    if (!order_.judge) {
      return {};
    }
    DeviceOutputs outputs(outputs_, bench_.device, copies_);
    return judge(problem_, {order_.budget, order_.records, follows_poison, order_.profile},
                 outputs);
  }

  /// Where the poison is also a possible result, only the second call tells.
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
    verdict.repeatable = false;
    if (verdict.outcome == Outcome::pass && order_.judge && order_.budget.deterministic) {
      verdict.outcome = Outcome::fail;
      verdict.symptom = Symptom::nondeterministic;
      verdict.detail = "two calls on the same inputs gave different bits, each within the budget";
    }
    return verdict;
  }

  /// Calls with other values at the same addresses. That shows a result which was kept from an
  /// earlier call, and shows it again in a replay. Other faults that these values meet are left to
  /// the cases that have such values, unless they end the worker.
  Verdict with_third_call(Verdict verdict) {
    const std::uint64_t earlier_checksum = checksum_;
    const Case other = with_other_values(test_);
    const CaseInputs inputs(other);
    if (std::optional<Verdict> trouble = invoke(inputs, Round::against_lower_fence)) {
      return lost_device_ ? *trouble : verdict;
    }
    if (inspect(false) || checksum_ != earlier_checksum) {
      return verdict;
    }
    DeviceOutputs outputs(outputs_, bench_.device);
    if (const Verdict third = judge({other, inputs, bench_.executor}, {order_.budget}, outputs);
        third.outcome == Outcome::fail) {
      verdict.outcome = Outcome::fail;
      verdict.symptom = third.symptom;
      verdict.worst.reset();
      verdict.detail =
          "given other values at the same addresses, it repeated its result: " + third.detail;
    }
    return verdict;
  }

  const Workbench& bench_;
  const TargetInfo& target_;
  const Case& test_;
  const Order& order_;
  CaseInputs inputs_;
  Problem problem_;
  Invocation invocation_;
  std::vector<Buffer> outputs_;
  std::vector<const void*> copies_;  ///< Of each output, from the last inspection.
  std::uint64_t checksum_ = 0;
  std::vector<double> seconds_;  ///< Of each call.
  bool were_inputs_late_ = false;
  bool lost_device_ = false;
};

}  // namespace

Case with_other_values(Case test) {
  const Signature& signature = find_op(test.op).signature;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    test.inputs[i].values = default_values(signature.inputs[i], test.inputs[i].dtype);
  }
  test.seed = ~test.seed;
  return within_contents(std::move(test), signature);
}

Reply run_trial(const Workbench& bench, const LoadedTarget& target, const Case& test,
                const Order& order) {
  const Clock::time_point start = Clock::now();
  Trial trial(bench, target, test, order);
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
