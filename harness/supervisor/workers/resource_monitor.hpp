// Watches for targets that leak memory or flood their output. Each such target gets one notice.
//
// A worker reports its memory use with its replies, and any growth is charged to the target that
// just ran. Growth alone proves nothing, since caches grow too. So once a target has been charged
// enough, its recent cases are repeated (leak_check.hpp), and only growth that goes on is a leak.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "harness/supervisor/workers/leak_check.hpp"
#include "harness/supervisor/workers/shortage.hpp"

namespace ulpfuzz {

class ResourceMonitor {
 public:
  explicit ResourceMonitor(WorkerClient& client) : client_(client) {}

  [[nodiscard]] Retries& retries() { return retries_; }
  [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }

  /// Adds the notice, unless its target already has a notice of that kind.
  void note(Notice notice);

  /// Charges growth to the target, which is empty for a benchmark. Returns true if the batch should
  /// end early, for `review`.
  bool observe(const std::string& target, const std::string& line, const Reply& reply);

  /// After a batch of `cases`: notes a flood, tests a suspect, and replaces a worker that has
  /// grown.
  void review(const TrialOptions& order, std::int64_t cases, Clock::time_point deadline);

 private:
  /// The growth of one kind of memory during one target's cases, since it was last cleared.
  struct Account {
    std::int64_t bytes = 0;
    int rises = 0;
    int clearings = 0;  ///< How often a leak check has found nothing.
    bool leaks = false;
    std::deque<std::string> lines;  ///< The latest cases after which memory rose.
  };

  struct Record {
    std::array<Account, 2> accounts;
    std::int64_t printed = 0;
    std::int64_t cases = 0;
  };

  /// One kind of memory, in the active worker.
  struct Gauge {
    std::optional<std::int64_t> first;
    std::int64_t mark = 0;  ///< The high-water mark. Buffers come and go below it.
    std::int64_t leaked = 0;
  };

  void charge(const std::string& target, const std::string& line, const Reply& reply,
              Memory memory);
  [[nodiscard]] bool is_suspect(const Account& account) const;
  [[nodiscard]] bool has_outgrown_worker() const;
  void try_suspect(const TrialOptions& order, Account& account, Memory memory,
                   Clock::time_point deadline);

  WorkerClient& client_;
  Retries retries_;
  std::vector<Notice> notices_;
  std::map<std::string, Record> records_;
  std::int64_t generation_ = 0;
  std::array<Gauge, 2> gauges_;
  Clock::time_point next_test_;
};

}  // namespace ulpfuzz
