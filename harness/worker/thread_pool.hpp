// The worker's threads.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/util/executor.hpp"

namespace ulpfuzz {

/// The caller is thread 0, so a single task costs no switch. Unlike OpenMP's, these threads sleep
/// when idle, carry exceptions back, and can be interrupted.
class ThreadPool final : public Executor {
 public:
  /// 0 threads means one for each core that the process may use.
  ThreadPool(int threads, const std::atomic<bool>& cancelled);
  ~ThreadPool() override;

  [[nodiscard]] int threads() const override { return static_cast<int>(helpers_.size()) + 1; }
  void for_each(std::int64_t count, const Task& task) override { for_each_beside(count, task, {}); }
  /// The caller does its `own` work before it takes any task.
  void for_each_beside(std::int64_t count, const Task& task, const std::function<void()>& own);
  void check() const override;

 private:
  void serve(int thread);
  void take_tasks(int thread, const std::function<void()>& first = {});

  const std::atomic<bool>& cancelled_;
  std::atomic<bool> failed_ = false;
  std::atomic<std::int64_t> next_ = 0;
  std::int64_t count_ = 0;
  const Task* task_ = nullptr;

  std::mutex mutex_;
  std::condition_variable work_offered_;
  std::condition_variable work_done_;
  std::int64_t openings_ = 0;  ///< How many more helpers may join the current work.
  int busy_ = 0;
  bool closing_ = false;
  std::exception_ptr error_;
  std::vector<std::jthread> helpers_;
};

}  // namespace ulpfuzz
