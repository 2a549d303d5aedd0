// What to do when a case runs out of memory.
//
// That is usually not the target's fault: another process may hold the memory, or the worker itself
// may. So the case is retried once in a new worker, and is a skip if it runs out of memory again.
// The exception is a request that the device could never meet, which is a failure.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "harness/protocol/messages.hpp"
#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {

/// Whether a message says that an allocation failed, as CUDA, its libraries or C++ word it.
bool tells_of_no_memory(std::string_view text);

/// Whether the verdict is an error of the target, with a message that says "out of memory".
bool is_for_want_of_memory(const Verdict& verdict);

/// If the reply tells of a request for more than the device's whole memory, and the case is small,
/// makes the reply a failure. The size has overflowed, or was computed wrongly.
void blame_impossible_request(Reply& reply, const std::string& line,
                              const Capabilities& capabilities);

/// Decides which cases are retried in a new worker.
class Retries {
 public:
  /// Takes the reply to a first try, and returns whether to retry the case.
  bool grants(const std::string& target, const Reply& reply);

  /// Takes the reply to a retry, and backs off if the retry did not help.
  void learn(const std::string& target, const Reply& reply);

 private:
  /// Each retry costs a new worker, so a target's retries get rarer while they do not help.
  struct BackOff {
    Clock::time_point since;
    double seconds = 0;
  };

  std::map<std::string, BackOff> back_offs_;
  Clock::time_point granted_;
};

}  // namespace ulpfuzz
