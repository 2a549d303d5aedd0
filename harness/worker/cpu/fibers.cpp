#include "harness/worker/cpu/fibers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <stdexcept>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <fmt/format.h>

#include <ulpfuzz/shape.hpp>

namespace ulpfuzz {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_bytes = std::size_t{128} << 10;
constexpr int most_block_threads = 1024;
constexpr int widest_wave = 64;
constexpr std::int64_t most_shared_bytes = std::int64_t{48} << 10;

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
class BlockRunner : private ulpfuzz_thread {
 public:
  BlockRunner() : ulpfuzz_thread{} {
    size = sizeof(ulpfuzz_thread);
    shared = shared_memory_.data();
    barrier = [](ulpfuzz_thread* self) { static_cast<BlockRunner*>(self)->wait_for_block(); };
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
    wave_shift_ = std::countr_zero(static_cast<unsigned>(launch.wave_width));
  }

  void run(std::int64_t number) {
    set_coordinates(block, grid_size, number);
    std::fill_n(shared_memory_.begin(), launch_->shared_bytes, std::byte{0xff});
    unstarted_ = 0;
    live_ = static_cast<int>(threads_.size());
    for (int first = 0; first < live_; first += launch_->wave_width) {
      const int lanes = std::min(launch_->wave_width, live_ - first);
      waves_[first >> wave_shift_] = {.live = ~0ULL >> (widest_wave - lanes)};
    }
    while (!ready_.empty() || unstarted_ < std::ssize(threads_)) {
      resume(ready_.empty() ? idle_fiber() : ready_fiber());
    }
    if (live_ > 0) {
      at_barrier_.clear();
      threads_.clear();
      throw std::runtime_error(
          fmt::format("deadlock: {} threads of block {} wait at different barriers or shuffles",
                      live_, number));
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
  };

  struct Wave {
    std::uint64_t live = 0;
    std::uint64_t arrived = 0;
  };

  /// A fiber that comes back is parked with the thread that waits on it, or is idle again.
  void resume(context::fiber fiber) {
    fiber = std::move(fiber).resume();
    (current_ < 0 ? idle_.emplace_back() : threads_[current_].waiting) = std::move(fiber);
  }

  context::fiber ready_fiber() {
    become(ready_.front());
    ready_.pop_front();
    return std::move(threads_[current_].waiting);
  }

  context::fiber idle_fiber() {
    if (idle_.empty()) {
      return {
          std::allocator_arg, context::protected_fixedsize_stack(stack_bytes),
          [this](context::fiber&& scheduler) -> context::fiber { serve(std::move(scheduler)); }};
    }
    context::fiber fiber = std::move(idle_.back());
    idle_.pop_back();
    return fiber;
  }

  [[noreturn]] void serve(context::fiber scheduler) {
    scheduler_ = std::move(scheduler);
    while (true) {
      while (ready_.empty() && unstarted_ < std::ssize(threads_)) {
        become(unstarted_++);
        launch_->body(launch_->closure, this);
        retire();
      }
      current_ = -1;
      yield();
    }
  }

  void yield() {
    context::fiber scheduler = std::move(scheduler_).resume();
    scheduler_ = std::move(scheduler);
  }

  void become(int number) {
    current_ = number;
    std::ranges::copy(threads_[number].place, thread);
  }

  [[nodiscard]] std::uint64_t lane_bit() const {
    return 1ULL << (current_ & (launch_->wave_width - 1));
  }

  /// As on a GPU, nobody waits for a thread that has returned.
  void retire() {
    --live_;
    const int wave = current_ >> wave_shift_;
    waves_[wave].live &= ~lane_bit();
    for (std::uint64_t lanes = waves_[wave].arrived; lanes != 0; lanes &= lanes - 1) {
      release_lanes(wave, threads_[(wave << wave_shift_) + std::countr_zero(lanes)].mask);
    }
    release_barrier();
  }

  void wait_for_block() {
    at_barrier_.push_back(current_);
    release_barrier();
    yield();
  }

  void release_barrier() {
    if (!at_barrier_.empty() && std::ssize(at_barrier_) == live_) {
      ready_.insert(ready_.end(), at_barrier_.begin(), at_barrier_.end());
      at_barrier_.clear();
    }
  }

  std::uint64_t exchange_in_wave(std::uint64_t mask, std::uint64_t word, int source) {
    Thread& self = threads_[current_];
    self.mask = mask | lane_bit();
    self.word = word;
    self.source = source;
    waves_[current_ >> wave_shift_].arrived |= lane_bit();
    release_lanes(current_ >> wave_shift_, self.mask);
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
    for (std::uint64_t left = lanes; left != 0; left &= left - 1) {
      const int number = first + std::countr_zero(left);
      const int source = threads_[number].source & (widest_wave - 1);
      threads_[number].received =
          (lanes >> source & 1) != 0 ? threads_[first + source].word : ~0ULL;
      ready_.push_back(number);
    }
  }

  const ulpfuzz_launch* launch_ = nullptr;
  int wave_shift_ = 0;
  int unstarted_ = 0;
  int live_ = 0;
  int current_ = -1;
  std::vector<Thread> threads_;
  std::array<Wave, most_block_threads / 32> waves_;
  std::deque<int> ready_;
  std::vector<int> at_barrier_;
  context::fiber scheduler_;
  std::vector<context::fiber> idle_;
  alignas(64) std::array<std::byte, most_shared_bytes> shared_memory_;
};

}  // namespace

void run_on_fibers(const ulpfuzz_launch& launch, Executor& executor) {
  check_limits(launch);
  const std::int64_t blocks = volume(launch.grid_size);
  const std::int64_t share = std::max<std::int64_t>(blocks / 64, 2);
  executor.for_each(divide_up(blocks, share), [&](std::int64_t task, int /*thread*/) {
    thread_local const auto runner = std::make_unique<BlockRunner>();
    runner->prepare(launch);
    for (std::int64_t block = task * share; block < std::min(blocks, (task + 1) * share); ++block) {
      executor.check();
      runner->run(block);
    }
  });
}

}  // namespace ulpfuzz
