// Lets the cpu device switch threads in the middle of a kernel. Include kernel.hpp instead.
//
// Under -fsanitize=thread the compiler calls a function before each access to memory. The functions
// here count writes and polls, and pause the thread when a count that the cpu device set runs out.
// A pause between the load and the store of `x += y` loses an update, as a GPU would. A pause in a
// loop that polls a flag lets the thread run that will set the flag.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <ulpfuzz/host_checks.hpp>

namespace ulpfuzz::detail {

ULPFUZZ_UNINSTRUMENTED inline void count_access(std::int32_t ulpfuzz_thread::* left) {
  ulpfuzz_thread* const self = running;
  if (self != nullptr && self->size >= sizeof *self && --(self->*left) < 0) {
    running = nullptr;
    self->pause(self);
    enter_kernel(self);
  }
}

ULPFUZZ_UNINSTRUMENTED inline void count_poll() {
  count_access(&ulpfuzz_thread::polls_before_pause);
}

ULPFUZZ_UNINSTRUMENTED inline void count_write() {
  count_access(&ulpfuzz_thread::writes_before_pause);
}

}  // namespace ulpfuzz::detail

// NOLINTBEGIN(bugprone-macro-parentheses)

// Defines the symbol __tsan_NAME under another C++ name. GCC declares these functions for itself,
// with types that need not match what it calls them with.
#define ULPFUZZ_HOOK(Result, name, ...)                                        \
  ULPFUZZ_HANDLER Result ulpfuzz_##name(__VA_ARGS__) __asm__("__tsan_" #name); \
  ULPFUZZ_HANDLER Result ulpfuzz_##name(__VA_ARGS__)

// Only a volatile read can poll: nvcc may move any other out of a loop.
#define ULPFUZZ_ACCESS(kind, bytes)                                                        \
  ULPFUZZ_HOOK(void, kind##read##bytes, void*) {}                                          \
  ULPFUZZ_HOOK(void, kind##write##bytes, void*) { ulpfuzz::detail::count_write(); }        \
  ULPFUZZ_HOOK(void, kind##volatile_read##bytes, void*) { ulpfuzz::detail::count_poll(); } \
  ULPFUZZ_HOOK(void, kind##volatile_write##bytes, void*) { ulpfuzz::detail::count_write(); }
#define ULPFUZZ_ACCESSES(bytes) ULPFUZZ_ACCESS(, bytes) ULPFUZZ_ACCESS(unaligned_, bytes)
ULPFUZZ_ACCESSES(1)
ULPFUZZ_ACCESSES(2)
ULPFUZZ_ACCESSES(4)
ULPFUZZ_ACCESSES(8)
ULPFUZZ_ACCESSES(16)
#undef ULPFUZZ_ACCESSES
#undef ULPFUZZ_ACCESS

ULPFUZZ_HOOK(void, read_range, void*, std::ptrdiff_t) {}
ULPFUZZ_HOOK(void, write_range, void*, std::ptrdiff_t) { ulpfuzz::detail::count_write(); }

// The compiler replaces atomic operations with these calls. Each counts as a poll.
#define ULPFUZZ_UPDATE(bits, name, builtin)                                                     \
  ULPFUZZ_HOOK(std::uint##bits##_t, atomic##bits##_##name, volatile void* place,                \
               std::uint##bits##_t value, int) {                                                \
    ulpfuzz::detail::count_poll();                                                              \
    return builtin(static_cast<volatile std::uint##bits##_t*>(place), value, __ATOMIC_SEQ_CST); \
  }
#define ULPFUZZ_COMPARE(bits, name)                                                                \
  ULPFUZZ_HOOK(bool, atomic##bits##_compare_exchange_##name, volatile void* place, void* expected, \
               std::uint##bits##_t value, int, int) {                                              \
    auto& old = *static_cast<std::uint##bits##_t*>(expected);                                      \
    const auto wanted = old;                                                                       \
    old = ulpfuzz_atomic##bits##_compare_exchange_val(place, wanted, value, 0, 0);                 \
    return old == wanted;                                                                          \
  }
#define ULPFUZZ_ATOMICS(bits)                                                                      \
  ULPFUZZ_HOOK(std::uint##bits##_t, atomic##bits##_load, const volatile void* place, int) {        \
    ulpfuzz::detail::count_poll();                                                                 \
    return __atomic_load_n(static_cast<const volatile std::uint##bits##_t*>(place),                \
                           __ATOMIC_SEQ_CST);                                                      \
  }                                                                                                \
  ULPFUZZ_HOOK(void, atomic##bits##_store, volatile void* place, std::uint##bits##_t value, int) { \
    __atomic_store_n(static_cast<volatile std::uint##bits##_t*>(place), value, __ATOMIC_SEQ_CST);  \
  }                                                                                                \
  ULPFUZZ_HOOK(std::uint##bits##_t, atomic##bits##_compare_exchange_val, volatile void* place,     \
               std::uint##bits##_t expected, std::uint##bits##_t value, int, int) {                \
    ulpfuzz::detail::count_poll();                                                                 \
    return __sync_val_compare_and_swap(static_cast<volatile std::uint##bits##_t*>(place),          \
                                       expected, value);                                           \
  }                                                                                                \
  ULPFUZZ_COMPARE(bits, strong)                                                                    \
  ULPFUZZ_COMPARE(bits, weak)                                                                      \
  ULPFUZZ_UPDATE(bits, exchange, __atomic_exchange_n)                                              \
  ULPFUZZ_UPDATE(bits, fetch_add, __atomic_fetch_add)                                              \
  ULPFUZZ_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                              \
  ULPFUZZ_UPDATE(bits, fetch_and, __atomic_fetch_and)                                              \
  ULPFUZZ_UPDATE(bits, fetch_or, __atomic_fetch_or)                                                \
  ULPFUZZ_UPDATE(bits, fetch_xor, __atomic_fetch_xor)
ULPFUZZ_ATOMICS(8)
ULPFUZZ_ATOMICS(16)
ULPFUZZ_ATOMICS(32)
ULPFUZZ_ATOMICS(64)
#undef ULPFUZZ_ATOMICS
#undef ULPFUZZ_COMPARE
#undef ULPFUZZ_UPDATE

ULPFUZZ_HOOK(void, atomic_thread_fence, int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
ULPFUZZ_HOOK(void, atomic_signal_fence, int) {}

// Clang replaces the C library's functions with these.
ULPFUZZ_HOOK(void*, memcpy, void* to, const void* from, std::size_t bytes) {
  return std::memcpy(to, from, bytes);
}
ULPFUZZ_HOOK(void*, memmove, void* to, const void* from, std::size_t bytes) {
  return std::memmove(to, from, bytes);
}
ULPFUZZ_HOOK(void*, memset, void* to, int value, std::size_t bytes) {
  return std::memset(to, value, bytes);
}

// The compiler calls these too, and the cpu device has no use for them.
ULPFUZZ_HOOK(void, init, void) {}
ULPFUZZ_HOOK(void, func_entry, void*) {}
ULPFUZZ_HOOK(void, func_exit, void) {}
ULPFUZZ_HOOK(void, vptr_read, void*) {}
ULPFUZZ_HOOK(void, vptr_update, void*, void*) {}
#undef ULPFUZZ_HOOK

// NOLINTEND(bugprone-macro-parentheses)
