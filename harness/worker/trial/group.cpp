#include "harness/worker/trial/group.hpp"

#include <algorithm>
#include <deque>

#include "core/util/serial_executor.hpp"
#include "generators/values/contents.hpp"
#include "harness/worker/trial/aliases.hpp"
#include "harness/worker/trial/copied_outputs.hpp"
#include "harness/worker/trial/inspection.hpp"
#include "harness/worker/trial/invocation.hpp"
#include "harness/worker/trial/operands.hpp"
#include "harness/worker/trial/stream_check.hpp"
#include "harness/worker/trial/trial.hpp"
#include "oracles/judge.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

/// One case of a group.
struct Member {
  Member(const WorkerContext& shared, Arena::Regions& regions, const LoadedTarget& target,
         const Case& own)
      : test(own),
        inputs(own),
        arena(shared.device, shared.arena.limit(), &regions),
        context{shared.device,        arena,           shared.heap,
                shared.executor,      shared.screener, shared.worker_status,
                shared.compiled_forms},
        invocation(target, own, context),
        aliases(target.info, own) {
    arena.measure(own, target.info.domain.alignment);
  }

  /// The case has to run alone.
  void drop(std::optional<Verdict> trouble = std::nullopt) {
    if (!is_dropped && trouble && trouble->outcome == Outcome::fail &&
        !invocation.wants_another_call()) {
      failure = std::move(trouble);
    }
    is_dropped = true;
  }

  const Case& test;
  CaseInputs inputs;
  Arena arena;
  WorkerContext context;
  Invocation invocation;
  AliasCheck aliases;
  std::vector<Buffer> outputs;  ///< Of the last call.
  std::uint64_t checksum = 0;   ///< Of the first call.
  bool is_dropped = false;
  std::optional<Verdict> failure;
  // Only the thread that judges the case uses these.
  std::optional<CopiedOutputs> copied;
  Verdict verdict;
  std::optional<CopiedOutputs> differing;  ///< Of the second call, if that gave other bits.
};

using Members = std::vector<Member*>;
using Results = std::vector<CallInspection::Result>;

class Group {
 public:
  Group(const WorkerContext& context, ThreadPool& pool, const LoadedTarget& target,
        const TrialOptions& order, std::size_t blocks_for_a_call)
      : context_(context), device_(context.device), pool_(pool), target_(target), order_(order) {
    outcome_.blocks_for_a_call = blocks_for_a_call;
  }

  GroupOutcome run(std::span<const Case> cases, Arena::Regions& regions) {
    const Clock::time_point start = Clock::now();
    members_.resize(cases.size());
    pool_.for_each(std::ssize(cases), [&](std::int64_t i, int /*thread*/) {
      members_[i] = std::make_unique<Member>(context_, regions, target_, cases[i]);
    });
    for (const auto& member : members_) {
      if (member->invocation.offer()) {
        member->drop();
      }
    }
    call_first();
    const auto judge_one = [this](std::int64_t i, int thread) {
      judge_member(*members_[i], thread);
    };
    const auto call_again = [this] {
      call_second();
      check_caches();
      check_streams();
    };
    // The cpu device needs the pool's threads itself.
    if (device_.has_streams()) {
      pool_.for_each_beside(std::ssize(members_), judge_one, call_again);
    } else {
      call_again();
      pool_.for_each(std::ssize(members_), judge_one);
    }
    if (std::ranges::any_of(members_, [](const auto& one) { return one->differing.has_value(); })) {
      pool_.for_each(std::ssize(members_),
                     [this](std::int64_t i, int thread) { judge_second(*members_[i], thread); });
    }
    return outcome(seconds_since(start));
  }

  /// Frees what the target has returned. The device must still work.
  void release() {
    device_.end_stall();
    device_.synchronise();
    context_.heap.close();
    device_.use_stream(StreamKind::non_blocking);
    if (called_ != nullptr) {
      called_->invocation.release();
    }
    context_.heap.trim();
  }

 private:
  [[nodiscard]] Members remaining(bool with_more_calls = false) const {
    Members some;
    for (const auto& member : members_) {
      if (!member->is_dropped && (!with_more_calls || gets_more_calls(member->test))) {
        some.push_back(member.get());
      }
    }
    return some;
  }

  void place(Member& member, const CaseInputs& inputs, Round round) const {
    member.arena.place_operands(member.test, inputs.sources(), round, target_.info.own_outputs);
  }

  /// Fills the buffers of some cases, and opens the heap for `calls` calls on each.
  void lay_out(const Members& some, Round round, const Delivery& delivery, std::size_t calls = 1) {
    const Dtype dtype = some.front()->test.outputs.front().dtype;
    device_.use_stream(delivery.stream);
    buffers_ =
        context_.heap.prepare(dtype, round, outcome_.blocks_for_a_call * calls * some.size());
    if (delivery.late_seconds > 0) {
      device_.fill(std::exchange(buffers_, {}));
    }
    for (Member* member : some) {
      place(*member, member->inputs, round);
      buffers_.insert(buffers_.end(), member->arena.buffers().begin(),
                      member->arena.buffers().end());
    }
    if (delivery.late_seconds > 0) {
      delay_operands(device_, buffers_, delivery.late_seconds);
    } else {
      device_.fill(buffers_);
      device_.synchronise();
    }
    context_.heap.open(dtype, round, context_.arena.limit());
  }

  /// Returns a verdict if the call failed or was skipped.
  std::optional<Verdict> call(Member& member) {
    called_ = &member;
    std::optional<Verdict> trouble = member.invocation.start();
    member.outputs = trouble ? std::vector<Buffer>() : member.invocation.outputs();
    member.aliases.add_call(member.outputs, member.arena.buffers(), true);
    outcome_.regions_for_a_case =
        std::max(outcome_.regions_for_a_case, member.arena.buffers().size());
    return trouble;
  }

  void call_each(const Members& some) {
    for (Member* member : some) {
      if (std::optional<Verdict> trouble = call(*member)) {
        member->drop(std::move(trouble));
      }
    }
  }

  /// The heap does not know which case has damaged one of its blocks.
  void finish_calls(const Members& some, bool damage_counts = true) {
    some.back()->invocation.wait();
    const std::optional<Verdict> damage = context_.heap.close();
    // A heap that is full has given out memory without fences.
    if ((damage && damage_counts) || context_.heap.free_regions() == 0) {
      some.back()->drop(damage_counts ? damage : std::nullopt);
      std::ranges::for_each(some, [](Member* member) { member->drop(); });
    }
    pool_.check();
  }

  Results inspect(const Members& some, bool will_be_judged = false) {
    buffers_.clear();
    std::vector<CallInspection> calls;
    calls.reserve(some.size());
    for (const Member* member : some) {
      calls.emplace_back(target_.info, member->test, member->arena, member->outputs, will_be_judged,
                         buffers_);
    }
    const std::vector<Inspection> found = device_.inspect(buffers_);
    Results results;
    results.reserve(some.size());
    for (const CallInspection& one : calls) {
      results.push_back(one.result(buffers_, found));
    }
    return results;
  }

  void expect_first_result(const Members& some, const Results& results) {
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (results[i].damage || results[i].checksum != some[i]->checksum) {
        some[i]->drop(results[i].damage);
      }
    }
  }

  void call_first() {
    const Members some = remaining();
    if (some.empty()) {
      return;
    }
    lay_out(some, Round::against_upper_fence, ordinary_delivery(target_.info.default_stream));
    call_each(some);
    outcome_.blocks_for_a_call = divide_up(context_.heap.allocations(), some.size());
    finish_calls(some);
    const Results results = inspect(some, true);
    for (std::size_t i = 0; i < some.size(); ++i) {
      Member& member = *some[i];
      member.checksum = results[i].checksum;
      if (results[i].damage) {
        member.drop(results[i].damage);
      } else if (!member.is_dropped) {
        member.copied.emplace(member.test, member.outputs, results[i].copies, device_);
      }
    }
  }

  Verdict judged(const Member& member, Outputs& outputs, int thread) const {
    SerialExecutor executor(pool_, thread);
    return judge({member.test, member.inputs, executor},
                 {.budget = order_.budget, .records = order_.records, .profile = order_.profile},
                 outputs);
  }

  void judge_member(Member& member, int thread) const {
    if (member.copied) {
      member.verdict = judged(member, *member.copied, thread);
    }
  }

  /// A race may not show again when the case runs alone.
  void judge_second(Member& member, int thread) const {
    if (member.differing) {
      Verdict second = judged(member, *member.differing, thread);
      mark_unrepeatable(second, order_);
      if (second.outcome == Outcome::fail) {
        member.failure = std::move(second);
      }
    }
  }

  void call_second() {
    const Members some = remaining();
    if (some.empty()) {
      return;
    }
    lay_out(some, Round::against_lower_fence, ordinary_delivery(target_.info.default_stream));
    const Clock::time_point start = Clock::now();
    call_each(some);
    host_seconds_ = seconds_since(start) / static_cast<double>(some.size());
    some.back()->invocation.wait();
    target_seconds_ = seconds_since(start) / static_cast<double>(some.size());
    finish_calls(some);
    const Results results = inspect(some);
    for (std::size_t i = 0; i < some.size(); ++i) {
      Member& member = *some[i];
      if (!member.is_dropped && !results[i].damage && results[i].checksum != member.checksum) {
        const std::vector<const void*> none(member.outputs.size());
        member.differing.emplace(member.test, member.outputs, none, device_);
      }
    }
    expect_first_result(some, results);
  }

  /// A cache may hold only the last call, so the call with other values comes right after one with
  /// the case's own. As in a `Trial`, no other fault with those values counts.
  void check_caches() {
    const Members some = remaining(true);
    if (some.empty()) {
      return;
    }
    const Signature signature =
        within_contract(find_op(some.front()->test.op).signature, target_.info);
    std::deque<Case> others;
    std::deque<CaseInputs> inputs;
    lay_out(some, Round::against_lower_fence, ordinary_delivery(target_.info.default_stream), 2);
    for (Member* member : some) {
      if (std::optional<Verdict> trouble = call(*member)) {
        member->drop(std::move(trouble));
      }
      place(*member,
            inputs.emplace_back(others.emplace_back(with_other_values(member->test, signature))),
            Round::against_lower_fence);
      device_.fill(member->arena.buffers());
      call(*member);
    }
    finish_calls(some, false);
    const Results results = inspect(some);
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (results[i].checksum == some[i]->checksum) {
        some[i]->drop();
      }
    }
  }

  void check_streams() {
    const Members some = remaining(true);
    if (some.empty() || !device_.has_streams()) {
      return;
    }
    lay_out(some, Round::against_lower_fence,
            late_delivery(target_.info.default_stream,
                          host_seconds_ * static_cast<double>(some.size())));
    for (Member* member : some) {
      const bool is_late = device_.is_held_back();
      outcome_.waits_for_its_stream = outcome_.waits_for_its_stream || !is_late;
      if (!is_late || call(*member)) {
        member->outputs.clear();
        member->drop();
      }
    }
    // Only a `Trial` can tell why a result differs now. The first inspection lets the stream go on.
    const auto expect_the_same = [&] {
      Results results = inspect(some);
      std::ranges::for_each(
          results, [](auto& one) { one.checksum ^= std::exchange(one.damage, {}) ? 1 : 0; });
      expect_first_result(some, results);
    };
    some.back()->invocation.wait(expect_the_same);
    finish_calls(some);
    expect_the_same();
  }

  GroupOutcome outcome(double seconds) {
    for (const auto& member : members_) {
      GroupOutcome::OfCase& own = outcome_.cases.emplace_back();
      Verdict& verdict = member->verdict;
      if (verdict.outcome == Outcome::fail) {
        member->failure = verdict;
      }
      verdict.unfenced = member->invocation.is_unfenced();
      verdict.target_seconds = target_seconds_;
      verdict.total_seconds = seconds / static_cast<double>(members_.size());
      own.failure = std::move(member->failure);
      if (!member->is_dropped && verdict.outcome == Outcome::pass && !member->aliases.failure()) {
        own.pass = std::move(verdict);
      }
    }
    return std::move(outcome_);
  }

  const WorkerContext& context_;
  Device& device_;
  ThreadPool& pool_;
  const LoadedTarget& target_;
  const TrialOptions& order_;
  std::vector<std::unique_ptr<Member>> members_;
  std::vector<Buffer> buffers_;
  Member* called_ = nullptr;
  double host_seconds_ = 0;    ///< Of one call, on average.
  double target_seconds_ = 0;  ///< The same, until the device is done.
  GroupOutcome outcome_;
};

}  // namespace

GroupOutcome run_group(const WorkerContext& context, ThreadPool& pool, Arena::Regions& regions,
                       const LoadedTarget& target, std::span<const Case> cases,
                       const TrialOptions& order, std::size_t blocks_for_a_call) {
  Group group(context, pool, target, order, blocks_for_a_call);
  GroupOutcome outcome;
  try {
    outcome = group.run(cases, regions);
  } catch (const DeviceFault&) {
    throw;
  } catch (...) {
    group.release();
    throw;
  }
  group.release();
  return outcome;
}

}  // namespace ulpfuzz
