// Checks on a kernel that the host compiler builds. Include plugin.hpp or kernel.hpp instead.
//
// The compiler inserts the checks under -fsanitize, and calls the handlers in this file when one
// fails. So a plugin needs no sanitizer library. docs/cpu.md gives the flags.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <ulpfuzz/abi.h>

// Keeps the calls of host_interleaving.hpp out of a function.
#ifndef ULPFUZZ_INTERLEAVE
#define ULPFUZZ_UNINSTRUMENTED
#elif __has_attribute(disable_sanitizer_instrumentation)
#define ULPFUZZ_UNINSTRUMENTED __attribute__((disable_sanitizer_instrumentation))
#else
#define ULPFUZZ_UNINSTRUMENTED __attribute__((no_sanitize("thread", "undefined")))
#endif

// Defines a function that only the compiler's inserted code calls.
#define ULPFUZZ_HANDLER \
  extern "C" __attribute__((visibility("hidden"), used)) ULPFUZZ_UNINSTRUMENTED inline

namespace ulpfuzz::detail {

/// The GPU thread that this core is running. It is null whenever the core is outside a kernel.
__attribute__((visibility("hidden"))) inline thread_local ulpfuzz_thread* running = nullptr;

/// host_kernel.hpp's `threadIdx`, if a kernel has started on this core.
__attribute__((visibility("hidden"))) inline thread_local void* thread_index = nullptr;

/// Call this when a thread starts or resumes, since other threads have run on this core.
ULPFUZZ_UNINSTRUMENTED inline void enter_kernel(ulpfuzz_thread* self) {
  running = self;
  __builtin_memcpy(thread_index, self->thread, sizeof self->thread);
}

/// The data of every check starts with this.
struct SourceLine {
  const char* file;
  std::uint32_t line;
  std::uint32_t column;
};

/// Ends the process, as a misaligned access ends a GPU's context.
[[noreturn]] inline void fault_on_alignment(const char* file, unsigned line, const void* address) {
  std::fprintf(stderr, "%s:%u: misaligned address %p\n", file, line, address);
  std::abort();
}

/// Fails the launch. Outside a kernel it does nothing: that code also runs on the host beside a
/// GPU.
ULPFUZZ_UNINSTRUMENTED inline void fail_launch(const char* file, unsigned line, const char* what) {
  ulpfuzz_thread* const self = running;
  if (self != nullptr && self->size >= sizeof *self) {
    running = nullptr;
    char reason[1024];
    std::snprintf(reason, sizeof reason, "%s:%u: %s", file, line, what);
    self->fail(self, reason);
  }
}

}  // namespace ulpfuzz::detail

/// -fsanitize=alignment
ULPFUZZ_HANDLER void __ubsan_handle_type_mismatch_v1_abort(void* check, void* address) {
  const auto& place = *static_cast<const ulpfuzz::detail::SourceLine*>(check);
  ulpfuzz::detail::fault_on_alignment(place.file, place.line, address);
}

/// -fsanitize=object-size
ULPFUZZ_HANDLER void __ubsan_handle_type_mismatch_v1(void* check, void* /*address*/) {
  const auto& place = *static_cast<const ulpfuzz::detail::SourceLine*>(check);
  ulpfuzz::detail::fail_launch(place.file, place.line,
                               "this access is past the end of a shared, local or constant array");
}

/// -fsanitize=shift-exponent. PTX clamps the count and the host wraps it, so neither a pass nor a
/// wrong result would say anything about a GPU.
ULPFUZZ_HANDLER void __ubsan_handle_shift_out_of_bounds(void* check, void* /*value*/, void* count) {
  struct Type {
    std::uint16_t kind;
    std::uint16_t info;  ///< Twice the binary logarithm of the width, plus 1 if it is signed.
  };
  struct Shift {
    ulpfuzz::detail::SourceLine place;
    const Type* value;
  };
  const Shift& shift = *static_cast<const Shift*>(check);
  char what[256];
  std::snprintf(what, sizeof what,
                "shifting a %d-bit integer by %d is undefined in C++, and the host gives another "
                "result than a GPU; shift a wider type, or handle this count separately",
                1 << shift.value->info / 2,
                static_cast<int>(reinterpret_cast<std::intptr_t>(count)));
  ulpfuzz::detail::fail_launch(shift.place.file, shift.place.line, what);
}
