// The stacks of one core's fibers, which hold the local memory of GPU threads.
#pragma once

#include <cstddef>
#include <vector>

#include <boost/context/protected_fixedsize_stack.hpp>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace ulpfuzz {

/// A fiber only borrows its stack. So the fibers of a launch that failed can be dropped without
/// unwinding them, which would end the process if one waits in a call that cannot throw.
class FiberStacks {
 public:
  using Stack = boost::context::stack_context;

  /// What Boost.Context asks of a stack allocator.
  struct Loan {
    Stack stack;

    [[nodiscard]] Stack allocate() const { return stack; }
    void deallocate(Stack& /*stack*/) const noexcept {}
  };

  FiberStacks() = default;
  FiberStacks(const FiberStacks&) = delete;
  FiberStacks& operator=(const FiberStacks&) = delete;
  ~FiberStacks() { free_all(); }

  Loan lend() { return {stacks_.emplace_back(allocator_.allocate())}; }

  /// No fiber that borrowed a stack may be resumed or destroyed after this.
  void free_all() {
    for (Stack& stack : stacks_) {
#ifdef __SANITIZE_ADDRESS__
      // AddressSanitizer is not told of switches, so it cannot clean up after a fiber.
      __asan_unpoison_memory_region(static_cast<char*>(stack.sp) - stack.size, stack.size);
#endif
      allocator_.deallocate(stack);
    }
    stacks_.clear();
  }

 private:
  /// CUDA's limit for a thread.
  static constexpr std::size_t most_local_bytes = std::size_t{512} << 10;
  /// For what a GPU keeps in registers, and for the C library. Pages cost memory only once used.
  static constexpr std::size_t other_bytes = std::size_t{128} << 10;

  boost::context::protected_fixedsize_stack allocator_{most_local_bytes + other_bytes};
  std::vector<Stack> stacks_;
};

}  // namespace ulpfuzz
