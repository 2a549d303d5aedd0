// CUDA's atomics for a kernel that the host compiler builds. Include kernel.hpp instead.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include <ulpfuzz/host_intrinsics.hpp>
#include <ulpfuzz/host_kernel.hpp>

namespace ulpfuzz::detail {

/// Where an atomic is called. The compiler checks the alignment of other accesses.
struct AtomicCall {
  AtomicCall(const char* in = __builtin_FILE(), unsigned at = __builtin_LINE())
      : file(in), line(at) {}

  template <class T>
  void check_alignment(const T* address) const {
    if (reinterpret_cast<std::uintptr_t>(address) % sizeof(T) != 0) {
      fault_on_alignment(file, line, address);
    }
  }

  const char* file;
  unsigned line;
};

/// Returns the old value. Blocks run on several cores, so this is truly atomic.
template <class T, class Change>
T atomically(T* address, const AtomicCall& call, const Change& change) {
  using Word = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  call.check_alignment(address);
  auto* const place = reinterpret_cast<Word*>(address);
  Word word = __atomic_load_n(place, __ATOMIC_SEQ_CST);
  while (!__atomic_compare_exchange_n(place, &word, same_bits<Word>(change(same_bits<T>(word))),
                                      true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
  }
  return same_bits<T>(word);
}

/// Half, bf16 and double keep their subnormals in any memory.
template <class T>
T atomic_add(T* address, const T& value, const AtomicCall& call) {
  return atomically(address, call, [&](const T& old) -> T { return old + value; });
}

/// In global memory, PTX's atom.add.f32 flushes subnormal inputs and results to a zero of their
/// sign. In shared memory it keeps them.
inline float atomic_add(float* address, float value, const AtomicCall& call) {
  const auto flushed = [address](float x) {
    return std::fpclassify(x) == FP_SUBNORMAL && !is_shared(address) ? std::copysign(0.0F, x) : x;
  };
  return atomically(address, call,
                    [&](float old) { return flushed(flushed(old) + flushed(value)); });
}

template <class Vector>
void check_vector_atomic(const Vector* address, const AtomicCall& call) {
  call.check_alignment(address);
  if (is_shared(address)) {
    fail_launch(call.file, call.line, "atomicAdd takes a float2 or float4 only in global memory");
  }
}

/// A vector is atomic only element by element.
inline float2 atomic_add(float2* address, const float2& value, const AtomicCall& call) {
  check_vector_atomic(address, call);
  return {atomic_add(&address->x, value.x, call), atomic_add(&address->y, value.y, call)};
}

inline float4 atomic_add(float4* address, const float4& value, const AtomicCall& call) {
  check_vector_atomic(address, call);
  return {atomic_add(&address->x, value.x, call), atomic_add(&address->y, value.y, call),
          atomic_add(&address->z, value.z, call), atomic_add(&address->w, value.w, call)};
}

template <class T>
T atomic_swap_if(T* address, T expected, T value, const AtomicCall& call) {
  call.check_alignment(address);
  __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return expected;
}

ULPFUZZ_UNINSTRUMENTED inline void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

}  // namespace ulpfuzz::detail

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): CUDA chose the names.

#define ULPFUZZ_ATOMIC(name, result)                                                \
  template <class T>                                                                \
  T name(T* address, const std::remove_cv_t<T>& value,                              \
         const ulpfuzz::detail::AtomicCall& call = {}) {                            \
    return ulpfuzz::detail::atomically(                                             \
        address, call, [&]([[maybe_unused]] const T& old) -> T { return result; }); \
  }
#define ULPFUZZ_ATOMICS(scope)                                                            \
  template <class T>                                                                      \
  T atomicAdd##scope(T* address, const std::remove_cv_t<T>& value,                        \
                     const ulpfuzz::detail::AtomicCall& call = {}) {                      \
    return ulpfuzz::detail::atomic_add(address, value, call);                             \
  }                                                                                       \
  template <class T>                                                                      \
  T atomicCAS##scope(T* address, std::remove_cv_t<T> expected, std::remove_cv_t<T> value, \
                     const ulpfuzz::detail::AtomicCall& call = {}) {                      \
    return ulpfuzz::detail::atomic_swap_if(address, expected, value, call);               \
  }                                                                                       \
  ULPFUZZ_ATOMIC(atomicSub##scope, old - value)                                           \
  ULPFUZZ_ATOMIC(atomicExch##scope, value)                                                \
  ULPFUZZ_ATOMIC(atomicMin##scope, value < old ? value : old)                             \
  ULPFUZZ_ATOMIC(atomicMax##scope, value > old ? value : old)                             \
  ULPFUZZ_ATOMIC(atomicAnd##scope, (old & value))                                         \
  ULPFUZZ_ATOMIC(atomicOr##scope, old | value)                                            \
  ULPFUZZ_ATOMIC(atomicXor##scope, old ^ value)                                           \
  ULPFUZZ_ATOMIC(atomicInc##scope, old >= value ? 0 : old + 1)                            \
  ULPFUZZ_ATOMIC(atomicDec##scope, old == 0 || old > value ? value : old - 1)
ULPFUZZ_ATOMICS()
ULPFUZZ_ATOMICS(_block)
ULPFUZZ_ATOMICS(_system)
#undef ULPFUZZ_ATOMICS
#undef ULPFUZZ_ATOMIC

// A fence makes the compiler read memory again, so a loop may poll with one. The volatile read
// lets the cpu device pause that loop.
inline void __threadfence_block() {
  static volatile int polled = 0;
  __asm__ volatile("" : : "r"(polled) : "memory");
}
inline void __threadfence() {
  __threadfence_block();
  ulpfuzz::detail::fence();
}
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned /*nanoseconds*/) { __threadfence_block(); }

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
