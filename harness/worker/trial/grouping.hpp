// Decides which cases run in a group (group.hpp), and how many at a time.
#pragma once

#include <map>

#include "harness/worker/trial/group.hpp"

namespace ulpfuzz {

class Grouping {
 public:
  explicit Grouping(bool is_on) : is_on_(is_on) {}

  /// How many of a target's next cases to offer to `run`. With fewer than 2, one runs alone.
  [[nodiscard]] std::size_t size_for(const WorkerContext& context, const TargetInfo& target,
                                     const TrialOptions& order);

  /// Gives each case an outcome. It is empty for one that is not fit for a group. Throws
  /// DeviceFault and Interrupted.
  std::vector<GroupOutcome::OfCase> run(const WorkerContext& context, ThreadPool& pool,
                                        const LoadedTarget& target, std::vector<Case> cases,
                                        const TrialOptions& order);

  /// Learns from a case that has run alone.
  void note(const TargetInfo& target, const Case& test, const Verdict& verdict);

  /// Gives the memory of the groups' buffers back.
  void unmap();

 private:
  /// What the worker has learnt of a target.
  struct History {
    std::int64_t alone = 0;  ///< The cases that have run alone since the last setback.
    std::size_t size = 0;    ///< Of the next group, at most.
    double call_seconds = 0;
    std::size_t regions_for_a_case = 1;
    std::size_t blocks_for_a_call = 1;
    int waits = 0;  ///< The groups in a row in which it has waited for its stream.
  };

  void reserve_regions(const WorkerContext& context);
  [[nodiscard]] static bool fits(const Case& test, const Case& first, const History& history);

  bool is_on_;
  bool has_reserved_ = false;
  Arena::Regions regions_;
  std::map<std::string, History> histories_;
};

}  // namespace ulpfuzz
