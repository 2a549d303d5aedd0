// How work is spread over cores.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>

namespace ulpfuzz {

/// Thrown to cancel work that is no longer wanted.
class Interrupted : public std::exception {};

class Executor {
 public:
  using Task = std::function<void(std::int64_t task, int thread)>;

  virtual ~Executor() = default;

  [[nodiscard]] virtual int threads() const = 0;

  /// Runs tasks 0 to `count` - 1 in any order, and rethrows the first exception. Does not nest.
  virtual void for_each(std::int64_t count, const Task& task) = 0;

  /// Throws Interrupted if the work should stop. Long tasks call it now and then.
  virtual void check() const = 0;
};

}  // namespace ulpfuzz
