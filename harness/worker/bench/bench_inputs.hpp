// The inputs that the targets of a benchmark share, and what is known of their outputs.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "harness/worker/trial/invocation.hpp"
#include "harness/worker/trial/operands.hpp"

namespace ulpfuzz {

/// The inputs hold one of two sets of values, at the same addresses. Targets warm up on the decoy
/// values and are timed on the real ones, so a cached result is wrong.
enum class InputValues { real, decoy };

class BenchInputs {
 public:
  /// The damage to canaries and inputs after a call, and the checksum of its outputs.
  struct Aftermath {
    std::optional<Verdict> damage;
    std::uint64_t checksum = 0;
  };

  BenchInputs(const WorkerContext& context, const Case& test, Case decoy, std::int64_t alignment);

  [[nodiscard]] InputValues shown() const { return shown_; }

  /// Fills the inputs. Throws std::bad_alloc.
  void show(InputValues values);

  /// Releases the target's last result before `next` runs. A target holds one result at a time, and
  /// the last may be from another of its variants.
  void hand_over(const std::string& target, Invocation& next);

  /// Restores what the last call changed, and readies one target's outputs and workspace.
  void reset(const Case& test, bool own_outputs, std::span<const std::int64_t> workspace);

  /// The target may have changed the inputs that `overwrites` names.
  Aftermath inspect(std::span<const Buffer> outputs, std::span<const std::string> overwrites);

  /// Poisons outputs that a target allocated, which its allocator will hand out again.
  void spoil(std::span<const Buffer> outputs);

  /// The verdict on an output with this checksum, if one has been judged under the same budget.
  [[nodiscard]] const Verdict* recall(std::uint64_t checksum, const Budget& budget) const;

  /// `own` is the case with the target's outputs, of which some may be optional.
  Verdict judge_outputs(const Case& own, std::vector<Buffer> outputs, std::uint64_t checksum,
                        const Budget& budget);

 private:
  struct Judged {
    InputValues values;
    std::uint64_t checksum;
    Budget budget;
    Verdict verdict;
  };

  [[nodiscard]] const Case& test() const { return shown_ == InputValues::real ? real_ : decoy_; }
  [[nodiscard]] const CaseInputs& inputs() const {
    return shown_ == InputValues::real ? real_inputs_ : decoy_inputs_;
  }
  [[nodiscard]] bool can_spoil(const Buffer& output) const;

  const WorkerContext& context_;
  Case real_;
  Case decoy_;
  CaseInputs real_inputs_;
  CaseInputs decoy_inputs_;
  std::int64_t alignment_;
  InputValues shown_ = InputValues::decoy;
  bool is_damaged_ = false;
  std::vector<Judged> judged_;
  std::map<std::string, Invocation*> last_invocations_;  ///< By target.
};

}  // namespace ulpfuzz
