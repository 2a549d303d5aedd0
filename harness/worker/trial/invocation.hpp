// Calls a target on one case, through the C interface of ulpfuzz/abi.h.
//
// An `Invocation` builds the structs that the target receives, and implements the callbacks with
// which the target asks for workspace, launches an emulated kernel, or delivers an output that it
// allocated. It marks each call in `WorkerStatus`, so that a crash or a hang is blamed on the
// target only while the target is running.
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

  /// Asks the target whether it accepts the case. Returns a verdict only if it does not.
  std::optional<Verdict> offer();

  /// Calls the target on the buffers in the arena, and waits for the device. Returns a verdict only
  /// if the call failed or was skipped. `before_waiting` is called once the target has returned its
  /// results. Throws DeviceFault.
  std::optional<Verdict> run(const std::function<void()>& before_waiting = {}) {
    return call(before_waiting, true);
  }

  /// The same, but it does not wait for the device, and does not time the call.
  std::optional<Verdict> start() { return call({}, false); }

  /// Waits for the device, as a part of the target's call. Throws DeviceFault.
  void wait(const std::function<void()>& before_waiting = {});

  /// Whether the last run ended with the target asking to be called again, on fresh operands.
  [[nodiscard]] bool wants_another_call() const { return status_ == ULPFUZZ_CALL_AGAIN; }

  /// The buffers that hold the results of a successful `run`.
  [[nodiscard]] std::vector<Buffer> outputs() const;

  /// Whether a result lies in memory that neither the arena nor the heap allocated.
  [[nodiscard]] bool is_unfenced() const { return unfenced_; }

  /// The message that the target gave in its last run, if any.
  [[nodiscard]] const std::string& remark() const { return explanation_; }

  /// Lets the target free the results of its runs.
  void release();

  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  std::optional<Verdict> call(const std::function<void()>& before_waiting, bool waits);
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
  std::optional<std::uint64_t> form_;  ///< See `form_of`. Set only if the target compiles.

  std::vector<const Operand*> operands_;
  std::vector<Shape> strides_;
  std::vector<ulpfuzz_tensor> tensors_;
  std::vector<const ulpfuzz_tensor*> tensor_pointers_;
  std::vector<ulpfuzz_attribute> attributes_;
  std::vector<const ulpfuzz_attribute*> attribute_pointers_;
  ulpfuzz_host host_;
  ulpfuzz_call call_;
  std::string explanation_;
  std::string problem_;     ///< Why one of the target's callbacks failed, if one did.
  Fact fact_ = Fact::none;  ///< The kind of that problem.
  std::vector<Buffer> delivered_;
  bool unfenced_ = false;
  std::int32_t status_ = ULPFUZZ_OK;
  std::optional<std::int64_t> refused_bytes_;  ///< The size of a refused request for workspace.
  bool clears_shared_ = false;
  std::uint64_t launches_ = 0;  ///< Seeds each launch. The upper 32 bits hold the schedule.
  double seconds_ = 0;
};

}  // namespace ulpfuzz
