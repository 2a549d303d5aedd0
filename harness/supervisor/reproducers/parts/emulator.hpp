// The cpu device of a reproducer: a minimal form of harness/worker/devices/cpu/fibers.cpp.
#pragma once

#include <link.h>
#include <ucontext.h>

#include "declarations.hpp"

namespace reproducer {

// @
// Runs a kernel on one core, one block at a time. Each GPU thread is a fiber, which runs until it
// has to wait at a barrier, a shuffle or a vote.
struct Fiber : ulpfuzz_thread {
  enum State { ready, at_barrier, at_exchange, done } state;
  std::uint64_t mask;     // The lanes that take part in the exchange.
  std::uint64_t brought;  // The word or vote that this thread contributes.
  std::uint64_t answer;   // What the barrier or exchange returns to this thread.
  int source;             // The lane to read from, or the line of the barrier.
  ucontext_t context;
};

constexpr std::size_t most_block_threads = 1024;
constexpr std::size_t stack_bytes = 640 << 10;  // CUDA allows 512 KiB of local memory.
constexpr std::int64_t most_shared_bytes = 256 << 10;
constexpr int polls_between_pauses = 16;  // So that a spinning thread lets the others run.

ucontext_t scheduler;
Fiber* running;
ulpfuzz_thread seen;  // A copy of the running thread. A kernel keeps one pointer to this.
const ulpfuzz_launch* kernel;
bool interleaves = false;  // Lets the other threads run before each write, as a GPU may.

// Static shared memory is thread-local storage.
bool is_shared(const void* address) {
  const auto holds_it = [](dl_phdr_info* module, std::size_t, void* place) {
    for (int i = 0; i < module->dlpi_phnum; ++i) {
      const auto offset = std::uintptr_t(place) - std::uintptr_t(module->dlpi_tls_data);
      if (module->dlpi_phdr[i].p_type == PT_TLS && offset < module->dlpi_phdr[i].p_memsz) {
        return 1;
      }
    }
    return 0;
  };
  return std::uintptr_t(address) - std::uintptr_t(seen.shared) <
             std::uintptr_t(kernel->shared_bytes) ||
         dl_iterate_phdr(holds_it, const_cast<void*>(address));
}

std::uint64_t suspend(Fiber::State state, std::uint64_t mask, std::uint64_t brought, int source) {
  Fiber& self = *running;
  std::tie(self.state, self.mask, self.brought, self.source) =
      std::tuple(state, mask, brought, source);
  swapcontext(&self.context, &scheduler);
  return self.answer;
}

// Wakes the threads whose exchange or barrier is complete. Returns false if there are none.
bool release(std::vector<Fiber>& fibers) {
  const int wave = kernel->wave_width, count = int(fibers.size());
  std::vector<Fiber*> met;
  for (int i = 0; i < count; ++i) {
    Fiber& one = fibers[i];
    bool all_here = one.state == Fiber::at_exchange;
    std::uint64_t ballot = 0, taken = one.brought;
    for (int lane = 0, j = i - i % wave; all_here && lane < wave && j < count; ++lane, ++j) {
      if (!(one.mask >> lane & 1) || fibers[j].state == Fiber::done) {
        continue;
      }
      all_here = fibers[j].state == Fiber::at_exchange && fibers[j].mask == one.mask;
      ballot |= std::uint64_t{fibers[j].brought != 0} << lane;
      taken = lane == one.source ? fibers[j].brought : taken;
    }
    one.answer = one.source == ULPFUZZ_BALLOT ? ballot : taken;
    if (all_here) {
      met.push_back(&one);
    }
  }
  if (met.empty()) {
    std::uint64_t votes = 0;
    for (Fiber& one : fibers) {
      if (one.state == Fiber::done && kernel->early_returns) {
        continue;
      }
      if (one.state != Fiber::at_barrier || (!met.empty() && one.source != met[0]->source)) {
        return false;
      }
      met.push_back(&one);
      votes += one.brought != 0;
    }
    for (Fiber* one : met) {
      one->answer = votes;
    }
  }
  for (Fiber* one : met) {
    one->state = Fiber::ready;
  }
  return !met.empty();
}

// Makes a fiber ready to run thread `i` of a block.
void prepare(Fiber& fiber, std::uint32_t i, std::uint64_t block, char* shared) {
  static char* const stacks = allocate(most_block_threads * stack_bytes);
  const std::uint32_t *grid = kernel->grid_size, *size = kernel->block_size;
  static_cast<ulpfuzz_thread&>(fiber) = {
      sizeof(ulpfuzz_thread),
      {i % size[0], i / size[0] % size[1], i / size[0] / size[1]},
      {unsigned(block % grid[0]), unsigned(block / grid[0] % grid[1]),
       unsigned(block / grid[0] / grid[1])},
      {size[0], size[1], size[2]},
      {grid[0], grid[1], grid[2]},
      shared,
      [](ulpfuzz_thread*, int line, int vote) {
        return int(suspend(Fiber::at_barrier, 0, vote, line));
      },
      [](ulpfuzz_thread*, std::uint64_t mask, std::uint64_t brought, int source) {
        return suspend(Fiber::at_exchange, mask, brought, source);
      },
      [](ulpfuzz_thread*, const char* reason) {
        std::puts(reason);
        std::exit(1);
      },
      [](ulpfuzz_thread*, const void* address) { return int(is_shared(address)); },
      [](ulpfuzz_thread*) { suspend(Fiber::ready, 0, 0, 0); },
      polls_between_pauses,
      interleaves ? 0 : INT32_MAX};
  fiber.state = Fiber::ready;
  getcontext(&fiber.context);
  fiber.context.uc_stack = {stacks + i * stack_bytes, 0, stack_bytes};
  const auto body = [] {
    kernel->body(kernel->closure, &seen);
    suspend(Fiber::done, 0, 0, 0);
  };
  makecontext(&fiber.context, body, 0);
}

// Returns false if the threads deadlock.
bool run_block(std::vector<Fiber>& fibers) {
  const auto is_ready = [](const Fiber& one) { return one.state == Fiber::ready; };
  const auto is_done = [](const Fiber& one) { return one.state == Fiber::done; };
  do {
    for (Fiber& one : fibers) {
      if (is_ready(one)) {
        running = &one;
        seen = one;
        swapcontext(&scheduler, &one.context);
      }
    }
  } while (release(fibers) || std::any_of(fibers.begin(), fibers.end(), is_ready));
  return std::all_of(fibers.begin(), fibers.end(), is_done);
}

// Returns an error message, or null.
const char* launch(void*, const ulpfuzz_launch* request) {
  kernel = request;
  const std::uint32_t *grid = kernel->grid_size, *size = kernel->block_size;
  const std::uint64_t blocks = std::uint64_t{grid[0]} * grid[1] * grid[2];
  const std::uint64_t threads = std::uint64_t{size[0]} * size[1] * size[2];
  if (!blocks || !threads || threads > most_block_threads || grid[0] >> 31 || grid[1] >> 16 ||
      grid[2] >> 16) {
    return "invalid configuration argument";
  }
  if (kernel->shared_bytes > most_shared_bytes) {
    return "too much shared memory";
  }
  static char* const shared = allocate(most_shared_bytes);
  std::vector<Fiber> fibers(threads);
  for (std::uint64_t block = 0; block < blocks; ++block) {
    std::memset(shared, poison, kernel->shared_bytes);
    for (std::uint32_t i = 0; i < threads; ++i) {
      prepare(fibers[i], i, block, shared);
    }
    if (!run_block(fibers)) {
      return "the threads of a block wait for each other in different places";
    }
  }
  return nullptr;
}

// @end

}  // namespace reproducer
