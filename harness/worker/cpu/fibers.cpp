#include "harness/worker/cpu/fibers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <fmt/format.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <ulpfuzz/shape.hpp>

#include "generators/values/program.hpp"
#include "harness/worker/cpu/shared_memory.hpp"

namespace ulpfuzz {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_bytes = std::size_t{128} << 10;
constexpr int most_block_threads = 1024;
constexpr int widest_wave = 64;

/// AddressSanitizer is not told of switches, so it cannot clean up after a fiber that is unwound.
struct FiberStack : context::protected_fixedsize_stack {
  FiberStack() : context::protected_fixedsize_stack(stack_bytes) {}

#ifdef __SANITIZE_ADDRESS__
  void deallocate(context::stack_context& stack) noexcept {
    __asan_unpoison_memory_region(static_cast<char*>(stack.sp) - stack.size, stack.size);
    context::protected_fixedsize_stack::deallocate(stack);
  }
#endif
};

std::int64_t volume(const std::uint32_t* size) { return std::int64_t{size[0]} * size[1] * size[2]; }

void set_coordinates(std::uint32_t* place, const std::uint32_t* size, std::int64_t number) {
  place[0] = number % size[0];
  place[1] = number / size[0] % size[1];
  place[2] = number / size[0] / size[1];
}

void check_limits(const ulpfuzz_launch& launch) {
  const std::uint32_t* const grid = launch.grid_size;
  const std::uint32_t* const block = launch.block_size;
  const bool grid_fits = grid[0] < 1U << 31 && grid[1] <= 65535 && grid[2] <= 65535;
  const bool block_fits = block[0] <= most_block_threads && block[1] <= most_block_threads &&
                          block[2] <= 64 && volume(block) <= most_block_threads;
  if (!grid_fits || !block_fits || volume(grid) == 0 || volume(block) == 0 ||
      launch.shared_bytes < 0 || launch.shared_bytes > most_shared_bytes ||
      (launch.wave_width != 32 && launch.wave_width != widest_wave)) {
    throw std::runtime_error(fmt::format(
        "invalid launch: a grid of {}x{}x{} blocks of {}x{}x{} threads with {} shared bytes",
        grid[0], grid[1], grid[2], block[0], block[1], block[2], launch.shared_bytes));
  }
}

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
    shared = shared_memory_.data();
    barrier = [](ulpfuzz_thread* self, int line, int vote) {
      return static_cast<BlockRunner*>(self)->wait_for_block(line, vote);
    };
    exchange = [](ulpfuzz_thread* self, std::uint64_t mask, std::uint64_t word, int source) {
      return static_cast<BlockRunner*>(self)->exchange_in_wave(mask, word, source);
    };
  }

  void prepare(const ulpfuzz_launch& launch) {
    launch_ = &launch;
    std::copy_n(launch.grid_size, 3, grid_size);
    std::copy_n(launch.block_size, 3, block_size);
    threads_.resize(volume(block_size));
    for (std::size_t number = 0; number < threads_.size(); ++number) {
      set_coordinates(threads_[number].place.data(), block_size, std::int64_t(number));
    }
    shared_memory_.fill(shared_poison);
    wave_shift_ = std::countr_zero(static_cast<unsigned>(launch.wave_width));
  }

  /// Throws if a block since `prepare` wrote past its dynamic shared memory.
  void check_shared() const {
    const auto rest = std::span(shared_memory_).subspan(launch_->shared_bytes);
    if (rest.front() != shared_poison ||
        std::memcmp(rest.data(), rest.data() + 1, rest.size() - 1) != 0) {
      throw std::runtime_error(fmt::format(
          "it wrote past the {} bytes of dynamic shared memory that it was launched with",
          launch_->shared_bytes));
    }
  }

  void run(std::int64_t number, std::uint64_t seed, std::byte filling) {
    set_coordinates(block, grid_size, number);
    std::fill_n(shared_memory_.begin(), launch_->shared_bytes, filling);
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
  struct Thread {
    std::array<std::uint32_t, 3> place;
    context::fiber waiting;
    std::uint64_t mask = 0;
    std::uint64_t word = 0;
    std::uint64_t received = 0;
    int source = 0;
    bool at_barrier = false;
  };

  struct Wave {
    std::uint64_t live = 0;
    std::uint64_t arrived = 0;
  };

  [[nodiscard]] int turns() const { return static_cast<int>(std::bit_ceil(threads_.size())); }

  /// `count` is a power of two.
  int draw_mask(int count) {
    random_ = random_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return static_cast<int>(random_ >> 40) & (count - 1);
  }

  [[noreturn]] void abandon(std::int64_t number) {
    std::string problem = std::exchange(problem_, {});
    if (const auto returned = std::ssize(threads_) - live_;
        problem.empty() && at_barrier_ == live_) {
      problem = fmt::format(
          "{} threads wait at the barrier on line {}, which {} returned without reaching; if that "
          "is meant, launch with early_returns",
          at_barrier_, barrier_line_, returned);
    } else if (problem.empty()) {
      problem = fmt::format("deadlock: {} threads wait at different barriers or shuffles", live_);
    }
    at_barrier_ = 0;
    votes_ = 0;
    ready_.clear();
    threads_.clear();
    throw std::runtime_error(fmt::format("in block {}, {}", number, problem));
  }

  /// Fibers hand over to each other directly. Whoever runs next parks the one that it came from.
  void switch_to(context::fiber next, context::fiber& parking) {
    parking_ = &parking;
    context::fiber from = std::move(next).resume();
    *parking_ = std::move(from);
  }

  /// The caller's, once nothing more can run.
  context::fiber next_fiber() {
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
      return {std::allocator_arg, FiberStack(),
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
      release_lanes(wave, threads_[(wave << wave_shift_) + std::countr_zero(lanes)].mask);
    }
    if (launch_->early_returns != 0) {
      release_barrier(live_);
    }
  }

  int wait_for_block(int line, int vote) {
    Thread& self = threads_[current_];
    if (at_barrier_++ > 0 && line != barrier_line_) {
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

  std::uint64_t exchange_in_wave(std::uint64_t mask, std::uint64_t word, int source) {
    if ((mask & lane_bit()) == 0) {
      problem_ =
          fmt::format("lane {} of {} is not in the mask {:#x} that it gives a shuffle or a vote",
                      std::countr_zero(lane_bit()), launch_->wave_width, mask);
    }
    Thread& self = threads_[current_];
    self.mask = mask;
    self.word = word;
    self.source = source;
    waves_[current_ >> wave_shift_].arrived |= lane_bit();
    release_lanes(current_ >> wave_shift_, mask);
    yield();
    return self.received;
  }

  /// What a lane outside the mask holds is undefined on a GPU; here it is poison.
  void release_lanes(int wave, std::uint64_t mask) {
    const std::uint64_t lanes = mask & waves_[wave].live;
    if ((lanes & ~waves_[wave].arrived) != 0) {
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
  int at_barrier_ = 0;
  int barrier_line_ = 0;
  int votes_ = 0;
  std::string problem_;
  context::fiber caller_;
  context::fiber* parking_ = nullptr;
  std::vector<context::fiber> idle_;
  alignas(64) std::array<std::byte, most_shared_bytes + 4096> shared_memory_;
};

}  // namespace

void run_on_fibers(const ulpfuzz_launch& launch, std::uint64_t seed, Executor& executor,
                   bool clears_shared) {
  check_limits(launch);
  const std::byte filling = clears_shared ? std::byte{0} : shared_poison;
  const std::int64_t blocks = volume(launch.grid_size);
  const std::int64_t share = std::max<std::int64_t>(blocks / 64, 2);
  executor.for_each(divide_up(blocks, share), [&](std::int64_t task, int /*thread*/) {
    thread_local const auto owner = std::make_unique<BlockRunner>();
    BlockRunner& runner = *owner;
    runner.prepare(launch);
    StaticShared shared(launch);
    for (std::int64_t block = task * share; block < std::min(blocks, (task + 1) * share); ++block) {
      executor.check();
      shared.fill(filling);
      runner.run((seed & 1) != 0 ? block : blocks - 1 - block, seed, filling);
    }
    runner.check_shared();
  });
}

}  // namespace ulpfuzz
