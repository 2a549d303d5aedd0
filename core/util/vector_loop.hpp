// Host loops that run at the widest vectors that the processor has.
#pragma once

// Compiles a function once for each vector width and picks one at load time. Clang cannot clone
// templates, and ThreadSanitizer crashes in the resolver, so those builds get the baseline.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define ULPFUZZ_VECTOR_CLONES \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten))
#else
#define ULPFUZZ_VECTOR_CLONES
#endif

namespace ulpfuzz {

/// Calls `body` with 0 to `count` - 1. The calls must not depend on each other, and must not throw.
///
/// The loop uses a local copy of `body`, so the compiler knows that no store changes its captures.
/// The copy is made here, member by member. A copy in the caller would load wider pieces than were
/// just stored, and such a load waits for all earlier stores.
template <class Body>
ULPFUZZ_VECTOR_CLONES void vector_loop(int count, const Body& given) {
  const Body body = given;
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    body(i);
  }
}

}  // namespace ulpfuzz
