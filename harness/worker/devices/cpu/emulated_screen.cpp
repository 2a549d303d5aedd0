#include "harness/worker/devices/cpu/emulated_screen.hpp"

#include <dlfcn.h>

#include "core/util/errors.hpp"
#include "harness/worker/devices/cpu/fibers.hpp"

namespace ulpfuzz {
namespace {

struct ScreenCall {
  void (*entry)(const screens::Arguments*, const screens::EmulatedThread*);
  const screens::Arguments* arguments;
};

void run_screen_thread(const void* closure, ulpfuzz_thread* thread) {
  const screens::EmulatedThread emulated{thread, static_cast<int>(thread->thread[0]),
                                         thread->block[0],
                                         [](void* self) {
                                           auto* const own = static_cast<ulpfuzz_thread*>(self);
                                           own->barrier(own, 0, 0);
                                         },
                                         [](void* self, screens::Word word, int lane) {
                                           auto* const own = static_cast<ulpfuzz_thread*>(self);
                                           return own->exchange(own, ~0U, word, lane);
                                         }};
  const auto& call = *static_cast<const ScreenCall*>(closure);
  call.entry(call.arguments, &emulated);
}

}  // namespace

ScreenKernel emulated_screen(const std::string& library, Executor& executor) {
  void* const opened = dlopen(library.c_str(), RTLD_NOW);
  if (opened == nullptr) {
    throw Unavailable(dlerror());
  }
  const std::shared_ptr<void> owner(opened, dlclose);
  const auto entry = reinterpret_cast<decltype(ScreenCall::entry)>(dlsym(opened, "screen"));
  return [owner, entry, &executor](const screens::Arguments& arguments, std::int64_t blocks) {
    const ScreenCall call{entry, &arguments};
    run_on_fibers({.size = sizeof(ulpfuzz_launch),
                   .grid_size = {static_cast<std::uint32_t>(blocks), 1, 1},
                   .block_size = {screens::block_threads, 1, 1},
                   .wave_width = screens::warp_threads,
                   .body = run_screen_thread,
                   .closure = &call},
                  0, executor, false);
  };
}

}  // namespace ulpfuzz
