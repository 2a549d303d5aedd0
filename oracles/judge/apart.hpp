// Spreads the work on a few separate elements over the cores.
#pragma once

#include "core/util/serial_executor.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// A formula shares an element of more terms among the cores by itself.
inline constexpr std::int64_t most_terms_on_one_core = 1 << 14;

/// Calls `work(problem, number, thread)` for `count` elements, of which the costliest has `terms`.
template <class Work>
void for_each_apart(const Problem& problem, std::int64_t count, std::int64_t terms, Work work) {
  if (terms > most_terms_on_one_core) {
    for (std::int64_t number = 0; number < count; ++number) {
      work(problem, number, 0);
    }
    return;
  }
  problem.executor.for_each(count, [&](std::int64_t number, int thread) {
    SerialExecutor executor(problem.executor, thread);
    work(problem.on(executor), number, thread);
  });
}

}  // namespace ulpfuzz
