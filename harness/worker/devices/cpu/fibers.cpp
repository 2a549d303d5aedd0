#include "harness/worker/devices/cpu/fibers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <fmt/format.h>

#include <ulpfuzz/shape.hpp>

#include "generators/values/program.hpp"
#include "harness/worker/devices/cpu/emulated_thread.hpp"
#include "harness/worker/devices/cpu/fiber_stacks.hpp"
#include "harness/worker/devices/cpu/launch_limits.hpp"
#include "harness/worker/devices/cpu/pause_schedule.hpp"
#include "harness/worker/devices/cpu/shared_memory.hpp"
#include "harness/worker/devices/launch_error.hpp"

namespace ulpfuzz {
namespace {

namespace context = boost::context;

/// A launch is split into about this many tasks, to balance the cores. A task has at least two
/// blocks, to share the cost of preparing it.
constexpr std::int64_t tasks_per_launch = 64;
constexpr std::int64_t least_blocks_per_task = 2;

/// Runs one block at a time on one core. A fiber takes thread after thread until one has to wait,
/// and only then does another fiber start: a kernel that never waits never switches.
///
/// Threads take turns in the order of their numbers XOR a random mask, which is drawn anew at each
/// wait. That keeps a wave together, and puts any two threads in either order equally often. A wave
/// runs on until it needs the others, so it gets as far ahead of them as a GPU could let it.
class BlockRunner : private ulpfuzz_thread {
 public:
  BlockRunner() : ulpfuzz_thread{} {
    size = sizeof(ulpfuzz_thread);
    shared = dynamic_shared_.data();
    barrier = [](ulpfuzz_thread* self, int line, int vote) {
      return static_cast<BlockRunner*>(self)->wait_for_block(line, vote);
    };
    exchange = [](ulpfuzz_thread* self, std::uint64_t mask, std::uint64_t word, int source) {
      return static_cast<BlockRunner*>(self)->exchange_in_wave(mask, word, source);
    };
    fail = [](ulpfuzz_thread* self, const char* reason) {
      static_cast<BlockRunner*>(self)->fail_launch(reason);
    };
    is_shared = [](ulpfuzz_thread* self, const void* address) -> std::int32_t {
      const auto& runner = *static_cast<BlockRunner*>(self);
      return runner.dynamic_shared_.holds(address) || runner.static_shared_->holds(address);
    };
    pause = [](ulpfuzz_thread* self) { static_cast<BlockRunner*>(self)->pause_thread(); };
  }

  void prepare(const ulpfuzz_launch& launch, StaticShared& static_shared, std::uint64_t seed) {
    launch_ = &launch;
    static_shared_ = &static_shared;
    pauses_.start(*this, seed);
    std::copy_n(launch.grid_size, 3, grid_size);
    std::copy_n(launch.block_size, 3, block_size);
    threads_.resize(volume(block_size));
    for (std::size_t number = 0; number < threads_.size(); ++number) {
      set_coordinates(threads_[number].place.data(), block_size, std::int64_t(number));
    }
    dynamic_shared_.resize(launch.shared_bytes);
    wave_shift_ = std::countr_zero(static_cast<unsigned>(launch.wave_width));
  }

  void check_shared() const { dynamic_shared_.check(); }

  void run(std::int64_t number, std::uint64_t seed, std::byte filling) {
    set_coordinates(block, grid_size, number);
    static_shared_->fill(filling);
    dynamic_shared_.fill(filling);
    random_ = random_word(seed, number);
    live_ = static_cast<int>(threads_.size());
    unstarted_ = live_;
    turn_ = 0;
    start_mask_ = draw_mask(turns());
    for (int first = 0; first < live_; first += launch_->wave_width) {
      const int lanes = std::min(launch_->wave_width, live_ - first);
      waves_[first >> wave_shift_] = {.live = ~0ULL >> (widest_wave - lanes)};
    }
    switch_to(idle_fiber(), caller_);
    if (live_ > 0) {
      abandon(number);
    }
  }

 private:
  using Thread = EmulatedThread;
  using Wave = EmulatedWave;

  [[nodiscard]] int turns() const { return static_cast<int>(std::bit_ceil(threads_.size())); }

  /// Returns a random number below `count`, a power of two. The generator is Knuth's MMIX LCG.
  int draw_mask(int count) {
    random_ = random_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return static_cast<int>(random_ >> 40) & (count - 1);
  }

  [[noreturn]] void abandon(std::int64_t number) {
    std::string problem = std::exchange(problem_, {});
    const bool is_stuck_at_barriers = std::exchange(barriers_differ_, false) || problem.empty();
    if (const auto returned = std::ssize(threads_) - live_;
        problem.empty() && at_barrier_ == live_) {
      problem = fmt::format(
          "{} threads wait at the barrier on line {}, which {} returned without reaching; if that "
          "is meant, launch with early_returns",
          at_barrier_, barrier_line_, returned);
    } else if (problem.empty()) {
      problem = fmt::format(
          "deadlock: {} threads wait at different barriers or shuffles, or with different masks",
          live_);
    }
    at_barrier_ = 0;
    votes_ = 0;
    ready_.clear();
    paused_.clear();
    // Overwriting a fiber drops it, where its destructor would unwind it.
    for (Thread& one : threads_) {
      std::construct_at(&one.waiting);
    }
    threads_.clear();
    idle_.clear();
    stacks_.free_all();
    throw LaunchError(is_stuck_at_barriers ? Fact::barrier_mismatch : Fact::none,
                      fmt::format("in block {}, {}", number, problem));
  }

  /// Fibers hand over to each other directly. Whoever runs next parks the one that it came from.
  void switch_to(context::fiber next, context::fiber& parking) {
    parking_ = &parking;
    context::fiber from = std::move(next).resume();
    *parking_ = std::move(from);
  }

  /// Returns the fiber to run next. That is the caller's fiber once no thread can run.
  context::fiber next_fiber() {
    if (ready_.empty() && unstarted_ == 0 && !paused_.empty()) {
      ready_.push_back(paused_.front());
      paused_.pop_front();
    }
    if (!problem_.empty() || (ready_.empty() && unstarted_ == 0)) {
      return std::move(caller_);
    }
    return ready_.empty() ? idle_fiber() : ready_fiber();
  }

  context::fiber ready_fiber() {
    become(ready_.back());
    ready_.pop_back();
    return std::move(threads_[current_].waiting);
  }

  context::fiber idle_fiber() {
    if (idle_.empty()) {
      return {std::allocator_arg, stacks_.lend(),
              [this](context::fiber&& from) -> context::fiber { serve(std::move(from)); }};
    }
    context::fiber fiber = std::move(idle_.back());
    idle_.pop_back();
    return fiber;
  }

  [[noreturn]] void serve(context::fiber from) {
    *parking_ = std::move(from);
    while (true) {
      while (ready_.empty() && unstarted_ > 0) {
        const int number = turn_++ ^ start_mask_;
        if (number >= std::ssize(threads_)) {
          continue;
        }
        --unstarted_;
        become(number);
        launch_->body(launch_->closure, this);
        retire();
      }
      context::fiber next = next_fiber();
      switch_to(std::move(next), idle_.emplace_back());
    }
  }

  void yield() {
    if (problem_.empty() && !ready_.empty() && ready_.back() == current_) {
      ready_.pop_back();
      return;
    }
    context::fiber& parking = threads_[current_].waiting;
    switch_to(next_fiber(), parking);
  }

  void become(int number) {
    current_ = number;
    std::ranges::copy(threads_[number].place, thread);
  }

  [[nodiscard]] std::uint64_t lane_bit() const {
    return 1ULL << (current_ & (launch_->wave_width - 1));
  }

  /// As on a GPU, no lane waits for one that has returned.
  void retire() {
    --live_;
    const int wave = current_ >> wave_shift_;
    waves_[wave].live &= ~lane_bit();
    for (std::uint64_t lanes = waves_[wave].arrived; lanes != 0; lanes &= lanes - 1) {
      release_lanes(wave, threads_[(wave << wave_shift_) + std::countr_zero(lanes)]);
    }
    if (launch_->early_returns != 0) {
      release_barrier(live_);
    }
  }

  int wait_for_block(int line, int vote) {
    Thread& self = threads_[current_];
    if (at_barrier_++ > 0 && line != barrier_line_) {
      barriers_differ_ = true;
      problem_ = fmt::format("threads wait at different barriers, on lines {} and {}",
                             barrier_line_, line);
    }
    barrier_line_ = line;
    votes_ += vote != 0 ? 1 : 0;
    self.at_barrier = true;
    release_barrier(launch_->early_returns != 0 ? live_ : static_cast<int>(threads_.size()));
    yield();
    return static_cast<int>(self.received);
  }

  void release_barrier(int expected) {
    if (at_barrier_ == 0 || at_barrier_ < expected) {
      return;
    }
    const int mask = draw_mask(turns());
    for (int turn = 0; turn < turns(); ++turn) {
      const int number = turn ^ mask;
      if (number < std::ssize(threads_) && std::exchange(threads_[number].at_barrier, false)) {
        threads_[number].received = votes_;
        ready_.push_back(number);
      }
    }
    at_barrier_ = 0;
    votes_ = 0;
  }

  void fail_launch(std::string reason) {
    problem_ = std::move(reason);
    yield();
  }

  /// A paused thread waits until all others have had a turn.
  void pause_thread() {
    pauses_.renew(*this);
    if (!ready_.empty() || unstarted_ > 0 || !paused_.empty()) {
      paused_.push_back(current_);
      yield();
    }
  }

  std::uint64_t exchange_in_wave(std::uint64_t mask, std::uint64_t word, int source) {
    if ((mask & lane_bit()) == 0) {
      fail_launch(
          fmt::format("lane {} of {} is not in the mask {:#x} that it gives a shuffle or a vote",
                      std::countr_zero(lane_bit()), launch_->wave_width, mask));
    }
    Thread& self = threads_[current_];
    self.mask = mask & ~0ULL >> (widest_wave - launch_->wave_width);
    self.word = word;
    self.source = source;
    Wave& wave = waves_[current_ >> wave_shift_];
    if (wave.arrived == 0) {
      wave.first_waiter = current_;
      wave.is_mixed = false;
    }
    wave.is_mixed |= !self.meets(threads_[wave.first_waiter]);
    wave.arrived |= lane_bit();
    release_lanes(current_ >> wave_shift_, self);
    yield();
    return self.received;
  }

  [[nodiscard]] bool have_met(int wave, std::uint64_t lanes, const Thread& waiter) const {
    if ((lanes & ~waves_[wave].arrived) != 0) {
      return false;
    }
    for (; waves_[wave].is_mixed && lanes != 0; lanes &= lanes - 1) {
      if (!waiter.meets(threads_[(wave << wave_shift_) + std::countr_zero(lanes)])) {
        return false;
      }
    }
    return true;
  }

  /// What a lane outside the mask holds is undefined on a GPU; here it is poison.
  void release_lanes(int wave, const Thread& waiter) {
    const std::uint64_t lanes = waiter.mask & waves_[wave].live;
    if (!have_met(wave, lanes, waiter)) {
      return;
    }
    waves_[wave].arrived &= ~lanes;
    const int first = wave << wave_shift_;
    const int order = draw_mask(launch_->wave_width);
    std::optional<std::uint64_t> ballot;
    for (int turn = 0; turn < launch_->wave_width; ++turn) {
      const int lane = turn ^ order;
      if ((lanes >> lane & 1) == 0) {
        continue;
      }
      Thread& one = threads_[first + lane];
      if (one.source == ULPFUZZ_BALLOT) {
        one.received = ballot ? *ballot : ballot.emplace(ballot_of(first, lanes));
      } else {
        const int source = one.source & (widest_wave - 1);
        one.received = (lanes >> source & 1) != 0 ? threads_[first + source].word : ~0ULL;
      }
      ready_.push_back(first + lane);
    }
  }

  [[nodiscard]] std::uint64_t ballot_of(int first, std::uint64_t lanes) const {
    std::uint64_t ballot = 0;
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      ballot |= (threads_[first + lane].word != 0 ? 1ULL : 0) << lane;
    }
    return ballot;
  }

  FiberStacks stacks_;  ///< First, so that it outlives the fibers.
  const ulpfuzz_launch* launch_ = nullptr;
  int wave_shift_ = 0;
  std::uint64_t random_ = 0;
  int start_mask_ = 0;
  int turn_ = 0;
  int unstarted_ = 0;
  int live_ = 0;
  int current_ = 0;
  std::vector<Thread> threads_;
  std::array<Wave, most_block_threads / 32> waves_;
  std::vector<int> ready_;  ///< The last is next.
  std::deque<int> paused_;  ///< The first is next.
  PauseSchedule pauses_;
  int at_barrier_ = 0;
  int barrier_line_ = 0;
  int votes_ = 0;
  std::string problem_;
  bool barriers_differ_ = false;
  context::fiber caller_;
  context::fiber* parking_ = nullptr;
  std::vector<context::fiber> idle_;
  StaticShared* static_shared_ = nullptr;
  DynamicShared dynamic_shared_;
};

}  // namespace

void run_on_fibers(const ulpfuzz_launch& launch, std::uint64_t seed, Executor& executor,
                   bool clears_shared) {
  check_limits(launch);
  const std::byte filling = clears_shared ? std::byte{0} : shared_poison;
  const std::int64_t blocks = volume(launch.grid_size);
  const std::int64_t share =
      std::max<std::int64_t>(blocks / tasks_per_launch, least_blocks_per_task);
  executor.for_each(divide_up(blocks, share), [&](std::int64_t task, int /*thread*/) {
    thread_local const auto owner = std::make_unique<BlockRunner>();
    BlockRunner& runner = *owner;
    StaticShared shared(launch);
    runner.prepare(launch, shared, random_word(~seed, task));
    for (std::int64_t block = task * share; block < std::min(blocks, (task + 1) * share); ++block) {
      executor.check();
      runner.run((seed & 1) != 0 ? block : blocks - 1 - block, seed, filling);
    }
    runner.check_shared();
  });
}

}  // namespace ulpfuzz
