#include "harness/worker/thread_pool.hpp"

#include <algorithm>
#include <utility>

#include <sched.h>

namespace ulpfuzz {
namespace {

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
    return CPU_COUNT(&cores);
  }
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

}  // namespace

ThreadPool::ThreadPool(int threads, const std::atomic<bool>& cancelled) : cancelled_(cancelled) {
  const int wanted = threads > 0 ? threads : usable_cores();
  for (int thread = 1; thread < wanted; ++thread) {
    helpers_.emplace_back([this, thread] { serve(thread); });
  }
}

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  work_offered_.notify_all();
}

void ThreadPool::check() const {
  if (cancelled_.load(std::memory_order_relaxed) || failed_.load(std::memory_order_relaxed)) {
    throw Interrupted();
  }
}

void ThreadPool::for_each_beside(std::int64_t count, const Task& task,
                                 const std::function<void()>& own) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  next_ = 0;
  openings_ = std::clamp<std::int64_t>(count - 1, 0, std::ssize(helpers_));
  const std::int64_t helpers = openings_;
  lock.unlock();
  if (helpers == std::ssize(helpers_)) {
    work_offered_.notify_all();
  } else {
    for (std::int64_t i = 0; i < helpers; ++i) {
      work_offered_.notify_one();
    }
  }
  take_tasks(0, own);
  lock.lock();
  openings_ = 0;
  work_done_.wait(lock, [this] { return busy_ == 0; });
  failed_ = false;
  if (error_) {
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

void ThreadPool::serve(int thread) {
  std::unique_lock lock(mutex_);
  while (true) {
    work_offered_.wait(lock, [this] { return closing_ || openings_ > 0; });
    if (closing_) {
      return;
    }
    --openings_;
    ++busy_;
    lock.unlock();
    take_tasks(thread);
    lock.lock();
    --busy_;
    work_done_.notify_one();
  }
}

void ThreadPool::take_tasks(int thread, const std::function<void()>& first) {
  try {
    if (first) {
      first();
    }
    for (std::int64_t number = next_++; number < count_; number = next_++) {
      check();
      (*task_)(number, thread);
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!error_) {
      error_ = std::current_exception();
    }
    failed_ = true;
  }
}

}  // namespace ulpfuzz
