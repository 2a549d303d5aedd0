// Targets that compute rightly but take what is not theirs: memory, the output, the device.
// Each start of a worker, and some calls, add a line to the file `events` in the current folder.
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include <unistd.h>

#include <ulpfuzz/kernel.hpp>

namespace {

using ulpfuzz::Call;
using ulpfuzz::Target;

constexpr std::size_t mebibyte = 1 << 20;

void log_event(const std::string& kind) {
  std::ofstream("events", std::ios::app) << kind + " " + std::to_string(getpid()) + "\n";
}

int count_events(const std::string& kind) {
  std::ifstream file("events");
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    count += line.starts_with(kind + " ") ? 1 : 0;
  }
  return count;
}

void wait_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void await_event(const std::string& kind, int count) {
  for (int tries = 0; tries < 2000 && count_events(kind) < count; ++tries) {
    wait_for(0.01);
  }
}

/// After the first worker, REFUSED_STARTS more fail as they would on a GPU that is full.
int number_this_start() {
  log_event("start");
  const int number = count_events("start");
  const char* const refused = std::getenv("REFUSED_STARTS");
  if (refused != nullptr && number > 1 && number - 1 <= std::strtol(refused, nullptr, 10)) {
    std::fputs("CUDA error: out of memory\n", stderr);
    _exit(1);
  }
  return number;
}

const int start_number = number_this_start();

__global__ void maximum(const float* a, const float* b, float* out, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) {
    out[i] = a[i] > b[i] || std::isnan(a[i]) ? a[i] : b[i];
  }
}

Target target(const std::string& name, void (*vice)(std::int64_t count),
              std::int64_t max_elements = 1 << 12) {
  return {{.name = "maximum/" + name,
           .dtypes = {ulpfuzz::Dtype::f32},
           .domain = {.max_elements = max_elements, .same_shapes_only = true}},
          [vice](const Call& call) {
            const std::int64_t count = call.output().size();
            vice(count);
            ulpfuzz::launch(call, {dim3((count + 255) / 256), dim3(256)}, maximum,
                            call.input(0).data<const float>(), call.input(1).data<const float>(),
                            call.output().data<float>(), count);
          }};
}

/// A worker that is not replaced in time shows as a finding.
void hold(std::size_t bytes, std::size_t most_in_all) {
  static std::vector<std::vector<char>> held;
  if (held.size() * bytes > most_in_all) {
    throw std::runtime_error("the worker has grown too far");
  }
  held.emplace_back(bytes, 1);
}

void fill_cache(std::int64_t count) {
  static std::map<std::int64_t, int> calls;
  if (calls[count]++ == 0) {
    hold(4 * mebibyte, 600 * mebibyte);
  }
}

void leak_on_gpu(std::int64_t /*count*/) {
#ifdef __CUDACC__
  void* memory = nullptr;
  cudaMalloc(&memory, 4 * mebibyte);
  wait_for(0.002);
#endif
}

void print_a_mebibyte() { std::puts(std::string(mebibyte, 'x').c_str()); }

/// The child holds every descriptor of the worker.
void fork_a_child() {
  if (fork() == 0) {
    log_event("child");
    wait_for(600);
    _exit(0);
  }
}

[[noreturn]] void spin() {
  log_event("spin");
  while (true) {
    std::this_thread::yield();
  }
}

/// The first worker at once, and the second some cases later, once a third has started.
void crash_twice(std::int64_t /*count*/) {
  static int calls = 0;
  const bool crashes = start_number == 1 || (start_number == 2 && ++calls == 10);
  if (crashes && start_number == 2) {
    await_event("start", 3);
  }
  log_event(crashes ? "crash" : "call");
  if (crashes) {
    std::raise(SIGSEGV);
  }
}

const Target targets[] = {
    target("sound", [](std::int64_t) {}),
    target("leaks",
           [](std::int64_t count) {
             if (count % 2 == 1) {
               hold(2 * mebibyte, 900 * mebibyte);
             }
           }),
    target("tires",
           [](std::int64_t count) {
             static std::int64_t last_count = 0;
             static int calls = 0;
             calls = std::exchange(last_count, count) == count ? calls + 1 : 0;
             hold(2 * mebibyte, calls < 12 ? 900 * mebibyte : 0);
           }),
    target("short_when_timed",
           [](std::int64_t) {
             if (start_number > 1) {
               throw std::runtime_error("gemm: CUBLAS_STATUS_ALLOC_FAILED");
             }
           }),
    target("caches", fill_cache),
    target("leaks_on_gpu", leak_on_gpu),
    target("chats", [](std::int64_t count) { std::printf("%4000ld\n", count); }),
    target("floods", [](std::int64_t) { print_a_mebibyte(); }),
    target("floods_slowly",
           [](std::int64_t) {
             for (int turn = 0; turn < 8; ++turn) {
               print_a_mebibyte();
               wait_for(turn < 2 ? 0 : 0.1);
             }
           }),
    target("floods_for_ever",
           [](std::int64_t) {
             while (true) {
               print_a_mebibyte();
             }
           }),
    target("forks_and_spins",
           [](std::int64_t) {
             fork_a_child();
             spin();
           }),
    target("forks_and_crashes",
           [](std::int64_t) {
             fork_a_child();
             await_event("child", 1);
             std::raise(SIGSEGV);
           }),
    target("crashes",
           [](std::int64_t count) {
             if (count == 3) {
               std::raise(SIGSEGV);
             }
           }),
    target("crashes_twice", crash_twice),
    target("short_at_first",
           [](std::int64_t) {
             if (start_number == 1) {
               throw std::bad_alloc();
             }
           }),
    target("always_short", [](std::int64_t) { throw std::bad_alloc(); }),
    target("asks_for_too_much", [](std::int64_t count) { hold(count << 48, 0); }),
    target("says_it_is_short",
           [](std::int64_t) { throw std::runtime_error("gemm: CUBLAS_STATUS_ALLOC_FAILED"); }),
    target("aborts_when_short",
           [](std::int64_t) {
             std::fputs("kernel.cu:12: out of memory\n", stderr);
             std::abort();
           }),
    target("aborts_later",
           [](std::int64_t) {
             std::fputs("out of memory; taking the slow way\nassertion failed\n", stderr);
             std::abort();
           }),
    target("reads_out_of_bounds",
           [](std::int64_t) { throw std::runtime_error("the index is out of memory bounds"); }),
    target(
        "waits_for_a_neighbour",
        [](std::int64_t) {
          log_event("call");
          await_event("neighbour", 1);
        },
        1 << 26),
};

}  // namespace
