// An executor for work that is already one task of another.
#pragma once

#include "core/util/executor.hpp"

namespace ulpfuzz {

/// Runs every task on the calling thread, which is thread number `thread` of `outer`.
class SerialExecutor final : public Executor {
 public:
  SerialExecutor(const Executor& outer, int thread) : outer_(outer), thread_(thread) {}

  [[nodiscard]] int threads() const override { return outer_.threads(); }

  void for_each(std::int64_t count, const Task& task) override {
    for (std::int64_t number = 0; number < count; ++number) {
      task(number, thread_);
    }
  }

  void check() const override { outer_.check(); }

 private:
  const Executor& outer_;
  int thread_;
};

}  // namespace ulpfuzz
