// Running out of memory is mostly no finding, and may be over by the next try. The exception is a
// request that the device could never meet.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "harness/protocol/messages.hpp"
#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {

/// Whether a message says that an allocation failed, as CUDA, its libraries or C++ word it.
bool tells_of_no_memory(std::string_view text);

/// Whether it is an error of the target whose message says so.
bool is_for_want_of_memory(const Verdict& verdict);

/// If the reply tells of a request for more than the device's whole memory, and the case is small,
/// makes the reply a failure. The size has overflowed, or was computed wrongly.
void blame_impossible_request(Reply& reply, const std::string& line,
                              const Capabilities& capabilities);

/// Which cases get a second try in a new worker. The old one may have held the memory itself.
class Retries {
 public:
  /// For the reply to a first try. If so, the clock of the second starts.
  bool grants(const std::string& target, const Reply& reply);

  /// The reply to a second try.
  void learn(const std::string& target, const Reply& reply);

 private:
  /// Second tries that are in vain become ever rarer, since each costs a worker.
  struct BackOff {
    Clock::time_point since;
    double seconds = 0;
  };

  std::map<std::string, BackOff> back_offs_;
  Clock::time_point granted_;
};

}  // namespace ulpfuzz
