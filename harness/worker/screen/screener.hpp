// Runs the generated screen of an output on the device. See oracles/judge/device_screen.hpp.
#pragma once

#include <utility>

#include <ulpfuzz/budget.hpp>

#include "harness/worker/screen/kernel_cache.hpp"
#include "oracles/judge/device_screen.hpp"

namespace ulpfuzz {

class Screener {
 public:
  Screener(Device& device, const Setup& setup, const DeviceInfo& info, const Executor& executor);

  /// Whether large cases are screened on the device.
  [[nodiscard]] bool is_on() const { return is_on_; }

  /// Returns the screen of a case, or an empty function. `inputs` and `outputs` are in the case's
  /// order, and have to outlive it. An input that is `written` is drawn again into other memory.
  DeviceScreen for_case(const Case& test, std::span<const Buffer> inputs,
                        std::span<const Buffer> outputs);

  /// Starts to compile the kernels of a case that will come later.
  void compile_ahead(const Problem& problem, const Budget& budget);

  /// Why a case was left to the host although the device should have taken it.
  std::string take_complaint() { return std::exchange(complaint_, {}); }

  /// How long cases have waited for their kernels since the last call.
  double take_compile_seconds() { return std::exchange(compile_seconds_, 0); }

 private:
  std::unique_ptr<screens::Findings> screen(const Problem& problem, int output,
                                            const screens::Limits& limits,
                                            std::span<const Buffer> inputs, const Buffer& written);
  [[nodiscard]] std::shared_ptr<void> scratch_of(std::int64_t bytes);

  Device& device_;
  bool is_on_;
  bool is_forced_;  ///< Every case is screened on the device, however small it is.
  KernelCache kernels_;
  std::shared_ptr<void> scratch_;
  std::int64_t scratch_bytes_ = 0;
  std::string complaint_;
  double compile_seconds_ = 0;
};

}  // namespace ulpfuzz
