// One case in the form of the C interface, with the host's services.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/abi.h>

#include "core/case/case.hpp"
#include "harness/worker/plugins.hpp"
#include "harness/worker/trial/worker_context.hpp"

namespace ulpfuzz {

class Invocation {
 public:
  Invocation(const LoadedTarget& target, const Case& test, const WorkerContext& context,
             std::uint64_t schedule = 0);
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  void clear_shared_memory() { clears_shared_ = true; }

  /// Asks the target's predicate. Gives a verdict unless it takes the case.
  std::optional<Verdict> offer();

  /// Calls the target on the buffers in the arena, and waits for the device. Gives a verdict
  /// unless all went well. `before_waiting` is called once the target has returned its results.
  /// Throws DeviceFault.
  std::optional<Verdict> run(const std::function<void()>& before_waiting = {});

  /// Whether the last run ended with the target asking to be called again, on fresh operands.
  [[nodiscard]] bool wants_another_call() const { return status_ == ULPFUZZ_CALL_AGAIN; }

  /// Where the results of a run that went well lie.
  [[nodiscard]] std::vector<Buffer> outputs() const;

  /// Whether a result lies in memory that the target got from elsewhere.
  [[nodiscard]] bool is_unfenced() const { return unfenced_; }

  /// What the target had to say of its last run, if anything.
  [[nodiscard]] const std::string& remark() const { return explanation_; }

  /// Lets the target free the results of its runs.
  void release();

  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  [[nodiscard]] std::optional<Verdict> verdict_of(std::int32_t status) const;
  [[nodiscard]] Verdict error_verdict(const std::string& evidence) const;
  void note(const Buffer& buffer);
  void* workspace(std::int64_t bytes) noexcept;
  const char* launch(const ulpfuzz_launch& request) noexcept;
  void deliver(std::int32_t number, const ulpfuzz_tensor& tensor) noexcept;

  const ulpfuzz_target& target_;
  const Case& test_;
  const WorkerContext& context_;
  const std::fenv_t& mode_;
  bool own_outputs_;
  std::optional<std::uint64_t> form_;  ///< If the target compiles.

  std::vector<const Operand*> operands_;
  std::vector<Shape> strides_;
  std::vector<ulpfuzz_tensor> tensors_;
  std::vector<const ulpfuzz_tensor*> tensor_pointers_;
  std::vector<ulpfuzz_attribute> attributes_;
  std::vector<const ulpfuzz_attribute*> attribute_pointers_;
  ulpfuzz_host host_;
  ulpfuzz_call call_;
  std::string explanation_;
  std::string problem_;     ///< With what the target asked of the host.
  Fact fact_ = Fact::none;  ///< Of that problem.
  std::vector<Buffer> delivered_;
  bool unfenced_ = false;
  std::int32_t status_ = ULPFUZZ_OK;
  std::optional<std::int64_t> refused_bytes_;  ///< Of workspace, in the last run.
  bool clears_shared_ = false;
  std::uint64_t launches_ = 0;  ///< Counts on from the schedule.
  double seconds_ = 0;
};

}  // namespace ulpfuzz
