// The cpu device of a C++ reproducer: the least that runs a kernel's host build.
#pragma once

#include <string_view>

namespace ulpfuzz {

inline constexpr std::string_view no_emulator = R"(
const char* launch(void*, const ulpfuzz_launch*) { return "this is not the cpu device"; }
)";

inline constexpr std::string_view emulator = R"(
// Runs a kernel on one core: a block at a time, each of its threads until it has to wait.
struct Fiber : ulpfuzz_thread {
  enum State { ready, at_barrier, at_exchange, done } state;
  std::uint64_t mask, brought, answer;
  int source;  // Or the barrier's line.
  ucontext_t context;
};
ucontext_t scheduler;
Fiber* running;
ulpfuzz_thread seen;  // A kernel keeps one pointer for whichever thread is running.
const ulpfuzz_launch* kernel;
bool interleaves = false;  // Lets the other threads run before each write, as a GPU may.

bool is_shared(const void* address) {  // Static shared memory is thread-local storage.
  const auto holds_it = [](dl_phdr_info* module, std::size_t, void* place) {
    for (int i = 0; i < module->dlpi_phnum; ++i) {
      const auto offset = std::uintptr_t(place) - std::uintptr_t(module->dlpi_tls_data);
      if (module->dlpi_phdr[i].p_type == PT_TLS && offset < module->dlpi_phdr[i].p_memsz) return 1;
    }
    return 0;
  };
  return std::uintptr_t(address) - std::uintptr_t(seen.shared) < std::uintptr_t(kernel->shared_bytes) ||
         dl_iterate_phdr(holds_it, const_cast<void*>(address));
}

std::uint64_t suspend(Fiber::State state, std::uint64_t mask, std::uint64_t brought, int source) {
  Fiber& self = *running;
  std::tie(self.state, self.mask, self.brought, self.source) = std::tuple(state, mask, brought, source);
  swapcontext(&self.context, &scheduler);
  return self.answer;
}

// Lets the threads go on that have met. False if there are none.
bool release(std::vector<Fiber>& fibers) {
  const int wave = kernel->wave_width, count = int(fibers.size());
  std::vector<Fiber*> met;
  for (int i = 0; i < count; ++i) {
    Fiber& one = fibers[i];
    bool all_here = one.state == Fiber::at_exchange;
    std::uint64_t ballot = 0, taken = one.brought;
    for (int lane = 0, j = i - i % wave; all_here && lane < wave && j < count; ++lane, ++j) {
      if (!(one.mask >> lane & 1) || fibers[j].state == Fiber::done) continue;
      all_here = fibers[j].state == Fiber::at_exchange && fibers[j].mask == one.mask;
      ballot |= std::uint64_t{fibers[j].brought != 0} << lane;
      if (lane == one.source) taken = fibers[j].brought;
    }
    one.answer = one.source == ULPFUZZ_BALLOT ? ballot : taken;
    if (all_here) met.push_back(&one);
  }
  if (met.empty()) {
    std::uint64_t votes = 0;
    for (Fiber& one : fibers) {
      if (one.state == Fiber::done && kernel->early_returns) continue;
      if (one.state != Fiber::at_barrier || (!met.empty() && one.source != met[0]->source)) return false;
      met.push_back(&one);
      votes += one.brought != 0;
    }
    for (Fiber* one : met) one->answer = votes;
  }
  for (Fiber* one : met) one->state = Fiber::ready;
  return !met.empty();
}

const char* launch(void*, const ulpfuzz_launch* request) {
  constexpr std::size_t stack = 640 << 10;
  kernel = request;
  const std::uint32_t *grid = kernel->grid_size, *size = kernel->block_size;
  const std::uint64_t blocks = std::uint64_t{grid[0]} * grid[1] * grid[2];
  const std::uint64_t threads = std::uint64_t{size[0]} * size[1] * size[2];
  if (!blocks || !threads || threads > 1024 || grid[0] >> 31 || grid[1] >> 16 || grid[2] >> 16) {
    return "invalid configuration argument";
  }
  static char *stacks = allocate(1024 * stack), *shared = allocate(1 << 18);
  if (kernel->shared_bytes > 1 << 18) return "too much shared memory";
  std::vector<Fiber> fibers(threads);
  for (std::uint64_t block = 0; block < blocks; ++block) {
    std::memset(shared, poison, kernel->shared_bytes);
    for (std::uint32_t i = 0; i < threads; ++i) {
      Fiber& one = fibers[i];
      static_cast<ulpfuzz_thread&>(one) = {
          sizeof(ulpfuzz_thread), {i % size[0], i / size[0] % size[1], i / size[0] / size[1]},
          {unsigned(block % grid[0]), unsigned(block / grid[0] % grid[1]), unsigned(block / grid[0] / grid[1])},
          {size[0], size[1], size[2]}, {grid[0], grid[1], grid[2]}, shared,
          [](ulpfuzz_thread*, int line, int vote) { return int(suspend(Fiber::at_barrier, 0, vote, line)); },
          [](ulpfuzz_thread*, std::uint64_t mask, std::uint64_t brought, int source) {
            return suspend(Fiber::at_exchange, mask, brought, source);
          },
          [](ulpfuzz_thread*, const char* reason) { std::exit((std::puts(reason), 1)); },
          [](ulpfuzz_thread*, const void* address) { return int(is_shared(address)); },
          [](ulpfuzz_thread*) { suspend(Fiber::ready, 0, 0, 0); },
          16, interleaves ? 0 : INT32_MAX};
      one.state = Fiber::ready;
      getcontext(&one.context);
      one.context.uc_stack = {stacks + i * stack, 0, stack};
      makecontext(&one.context, [] { kernel->body(kernel->closure, &seen), suspend(Fiber::done, 0, 0, 0); }, 0);
    }
    do {
      for (Fiber& one : fibers) {
        if (one.state != Fiber::ready) continue;
        seen = *(running = &one);
        swapcontext(&scheduler, &one.context);
      }
    } while (release(fibers) || std::any_of(fibers.begin(), fibers.end(), [](const Fiber& one) { return one.state == Fiber::ready; }));
    for (const Fiber& one : fibers) {
      if (one.state != Fiber::done) return "the threads of a block wait for each other in different places";
    }
  }
  return nullptr;
}
)";

}  // namespace ulpfuzz
