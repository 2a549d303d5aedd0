// ulpfuzz-worker, which the supervisor starts unless a plugin needs Python. It is not for users.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "harness/worker/worker.hpp"

namespace {

/// A bad_alloc whose message gives the size. From the size, the supervisor can tell a passing
/// shortage from a request that no machine could meet.
class SizedBadAlloc : public std::bad_alloc {
 public:
  explicit SizedBadAlloc(std::size_t bytes) {
    std::snprintf(text_.data(), text_.size(), "std::bad_alloc: tried to allocate %zu bytes", bytes);
  }

  [[nodiscard]] const char* what() const noexcept override { return text_.data(); }

 private:
  std::array<char, 80> text_{};
};

}  // namespace

// These replace the standard library's in every plugin.
void* operator new(std::size_t bytes) {
  void* const memory = std::malloc(bytes == 0 ? 1 : bytes);
  if (memory == nullptr) {
    throw SizedBadAlloc(bytes);
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

// NOLINTNEXTLINE(bugprone-exception-escape): the supervisor reports a worker that cannot start.
int main(int count, char** words) {
  return ulpfuzz::run_worker_program({words + 1, words + count});
}
