#include "harness/worker/trial.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "harness/worker/dump.hpp"
#include "harness/worker/invocation.hpp"
#include "oracles/judge.hpp"

namespace ulpfuzz {
namespace {

std::string place_of_slot(const Buffer& buffer, std::int64_t slot) {
  const View& view = buffer.view;
  const std::int64_t width = bytes_of(view.dtype);
  if (slot < view.lowest) {
    return fmt::format("{} bytes before its start", (view.lowest - slot) * width);
  }
  if (slot >= view.lowest + view.span) {
    return fmt::format("{} bytes past its end", (slot - view.lowest - view.span) * width);
  }
  return fmt::format("in a gap between its strides, at offset {}", slot - view.origin);
}

std::optional<Verdict> damage_in(const Buffer& buffer, const Inspection& found) {
  if (found.canaries.count > 0) {
    return Verdict::failure(
        Symptom::out_of_bounds,
        fmt::format("{} places outside {} were written; the first lies {}", found.canaries.count,
                    buffer.name, place_of_slot(buffer, std::int64_t(found.canaries.first_slot))));
  }
  if (found.inputs.count > 0) {
    return Verdict::failure(
        Symptom::input_modified,
        fmt::format("{} elements of the input {} were changed; the first is number {}",
                    found.inputs.count, buffer.name,
                    buffer.view.index_in(std::int64_t(found.inputs.first_slot))));
  }
  return std::nullopt;
}

class Trial {
 public:
  Trial(const Workbench& bench, const LoadedTarget& target, const Case& test, const Order& order)
      : bench_(bench),
        test_(test),
        order_(order),
        alignment_(target.info.domain.alignment),
        inputs_(test),
        problem_{test, inputs_, bench.executor},
        invocation_(*target.entry, test, bench.device, bench.arena, bench.flight) {}

  Verdict run() {
    if (std::optional<Verdict> refusal = admit()) {
      return *refusal;
    }
    if (!order_.dump.empty()) {
      dump_problem(order_.dump, problem_, inputs_);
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
      return *trouble;
    }
    return checksum_ == first_checksum ? first : with_second_result(first);
  }

  [[nodiscard]] double target_seconds() const { return std::isfinite(seconds_) ? seconds_ : 0; }
  [[nodiscard]] bool lost_device() const { return lost_device_; }

 private:
  std::optional<Verdict> admit() {
    const std::int64_t bytes = bench_.arena.bytes_for(test_, alignment_);
    if (bytes > bench_.arena.limit()) {
      return Verdict::too_large(bytes, bench_.arena.limit());
    }
    return invocation_.offer();
  }

  /// Gives a verdict if the call itself went wrong.
  std::optional<Verdict> call(Round round) {
    bench_.arena.lay_out(test_, inputs_.sources(), alignment_, round);
    bench_.device.synchronise();
    std::optional<Verdict> trouble;
    try {
      trouble = invocation_.run();
    } catch (const DeviceFault& fault) {
      lost_device_ = true;
      return Verdict::failure(fault.symptom(), fault.what());
    }
    bench_.executor.check();
    if (trouble) {
      return trouble;
    }
    seconds_ = std::min(seconds_, invocation_.seconds());
    if (!order_.dump.empty()) {
      DeviceOutputs outputs(test_, bench_.arena, bench_.device);
      dump_outputs(order_.dump, problem_, outputs);
    }
    return inspect();
  }

  std::optional<Verdict> inspect() {
    const std::span<const Buffer> buffers = bench_.arena.buffers();
    const std::vector<Inspection> found = bench_.device.inspect(buffers);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (std::optional<Verdict> damage = damage_in(buffers[i], found[i])) {
        return damage;
      }
    }
    checksum_ = 0;
    for (const Operand& output : test_.outputs) {
      const Buffer& buffer = bench_.arena.buffer_of(test_, output);
      checksum_ = random_word(checksum_, found[&buffer - buffers.data()].checksum);
    }
    return std::nullopt;
  }

  Verdict judged(bool follows_poison) {
    if (!order_.judge) {
      return {};
    }
    DeviceOutputs outputs(test_, bench_.arena, bench_.device);
    return judge(problem_, {order_.budget, order_.records, follows_poison}, outputs);
  }

  /// Where the poison is also a possible result, only the second call tells.
  [[nodiscard]] bool may_be_unwritten(const Verdict& verdict) const {
    const auto ambiguous = [](const Operand& output) { return !has_distinct_poison(output.dtype); };
    return verdict.outcome == Outcome::fail && std::ranges::any_of(test_.outputs, ambiguous);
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

  const Workbench& bench_;
  const Case& test_;
  const Order& order_;
  std::int64_t alignment_;
  CaseInputs inputs_;
  Problem problem_;
  Invocation invocation_;
  std::uint64_t checksum_ = 0;
  double seconds_ = std::numeric_limits<double>::infinity();
  bool lost_device_ = false;
};

}  // namespace

Reply run_trial(const Workbench& bench, const LoadedTarget& target, const Case& test,
                const Order& order) {
  const Clock::time_point start = Clock::now();
  Trial trial(bench, target, test, order);
  Verdict verdict;
  try {
    verdict = trial.run();
  } catch (const std::bad_alloc&) {
    verdict =
        Verdict::skip(std::string(no_room), "the device has less free than when the run began");
  }
  if (!trial.lost_device()) {
    bench.arena.trim();
  }
  verdict.target_seconds = trial.target_seconds();
  verdict.total_seconds = seconds_since(start);
  return {verdict, trial.lost_device()};
}

}  // namespace ulpfuzz
