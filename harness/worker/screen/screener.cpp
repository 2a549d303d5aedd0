#include "harness/worker/screen/screener.hpp"

#include <cstring>

#include "core/case/work.hpp"
#include "core/util/errors.hpp"
#include "harness/worker/memory/arena.hpp"
#include "oracles/judge.hpp"
#include "oracles/op.hpp"
#include "oracles/screens/plan.hpp"

namespace ulpfuzz {
namespace {

/// The host judges a smaller case in about the time that the device's launches and the audit take.
constexpr std::int64_t least_screened_effort = 1 << 22;
/// The screen takes at most this much of the device's memory, and at most half of what is free.
constexpr std::int64_t most_scratch_bytes = std::int64_t{1} << 30;
/// About how long the kernels of one output take to compile.
constexpr double seconds_to_compile = 1.5;
/// An output that the host would sample is screened in full if that takes no longer than this.
constexpr double longest_screen_seconds = 4;
/// The findings come first in the scratch memory.
constexpr std::int64_t findings_bytes = (sizeof(screens::Findings) + 255) / 256 * 256;

screens::Tensor tensor_of(const View& view) { return {view.data(), view.dtype, view.offsets}; }

screens::Tensor without_memory(const Operand& operand) {
  return {nullptr, operand.dtype, Measured(operand, 1).bare.offsets};
}

std::set<std::string> sources_of(const screens::Plan& plan) {
  std::set<std::string> sources;
  for (const screens::Launch& launch : plan.launches) {
    sources.insert(launch.source);
  }
  return sources;
}

}  // namespace

Screener::Screener(Device& device, const Setup& setup, const DeviceInfo& info,
                   const Executor& executor)
    : device_(device),
      is_on_(setup.oracle == "device" || (setup.oracle == "auto" && info.kind() != "cpu")),
      is_forced_(setup.oracle == "device"),
      kernels_(device, setup, info.architecture, executor) {}

DeviceScreen Screener::for_case(const Case& test, std::span<const Buffer> inputs,
                                std::span<const Buffer> outputs) {
  if (!is_on_ ||
      (!is_forced_ && effort_of(test, find_op(test.op).signature) < least_screened_effort)) {
    return {};
  }
  return [=, this](const Problem& problem, int output,
                   const screens::Limits& limits) -> std::unique_ptr<screens::Findings> {
    try {
      return screen(problem, output, limits, inputs, outputs[output]);
    } catch (const Unavailable& error) {
      complaint_ = error.what();
      return nullptr;
    } catch (const screens::Unsupported&) {
      return nullptr;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  };
}

void Screener::compile_ahead(const Problem& problem, const Budget& budget) {
  const Case& test = problem.test;
  std::vector<screens::Tensor> inputs;
  std::ranges::transform(test.inputs, std::back_inserter(inputs), without_memory);
  for (int output = 0; output < std::ssize(test.outputs); ++output) {
    try {
      const screens::Limits limits = limits_of(test, output, {.budget = budget}, std::nullopt);
      kernels_.prepare(
          sources_of(screens::plan_of(problem, output, limits, inputs,
                                      without_memory(test.outputs[output]), most_scratch_bytes)),
          false);
    } catch (const Unavailable& error) {
      complaint_ = error.what();
    } catch (const screens::Unsupported&) {
      continue;
    }
  }
}

std::shared_ptr<void> Screener::scratch_of(std::int64_t bytes) {
  if (bytes > most_kept_bytes) {
    return device_.allocate(bytes);
  }
  if (bytes > scratch_bytes_) {
    scratch_bytes_ = 0;
    scratch_.reset();
    scratch_ = device_.allocate(bytes);
    scratch_bytes_ = bytes;
  }
  return scratch_;
}

std::unique_ptr<screens::Findings> Screener::screen(const Problem& problem, int output,
                                                    const screens::Limits& limits,
                                                    std::span<const Buffer> inputs,
                                                    const Buffer& written) {
  std::vector<std::shared_ptr<void>> owners;
  std::vector<Buffer> redrawn;
  std::vector<screens::Tensor> tensors;
  for (Buffer input : inputs) {
    if (input.written) {
      owners.push_back(device_.allocate(input.view.slots * bytes_of(input.view.dtype)));
      input.view.memory = static_cast<std::byte*>(owners.back().get());
      redrawn.push_back(input);
    }
    tensors.push_back(tensor_of(input.view));
  }
  const std::int64_t room =
      std::min(most_scratch_bytes, device_.free_bytes().value_or(max_size) / 2);
  screens::Plan plan =
      screens::plan_of(problem, output, limits, tensors, tensor_of(written.view), room);

  const bool is_sampled = plan.host_would_sample && problem.may_sample;
  const double host_seconds = plan.host_seconds / problem.executor.threads();
  if (!is_forced_ && plan.operations / device_.f64_operations_per_second() >
                         (is_sampled ? longest_screen_seconds : host_seconds)) {
    return nullptr;
  }
  // How much of an output is judged must not depend on what has been compiled before.
  const Clock::time_point start = Clock::now();
  const std::size_t missing = kernels_.prepare(
      sources_of(plan), is_forced_ || is_sampled || host_seconds > seconds_to_compile);
  compile_seconds_ += seconds_since(start);
  if (missing > 0) {
    return nullptr;
  }

  const std::shared_ptr<void> scratch = scratch_of(findings_bytes + plan.scratch_bytes);
  const View findings = view_over(scratch.get(), Dtype::i64, {findings_bytes / 8}, {1});
  redrawn.push_back({.view = findings, .poison = 0});
  device_.fill(redrawn);
  for (screens::Launch& launch : plan.launches) {
    launch.arguments.findings = static_cast<screens::Findings*>(scratch.get());
    launch.arguments.scratch = static_cast<char*>(scratch.get()) + findings_bytes;
    kernels_[launch.source](launch.arguments, launch.blocks);
  }
  device_.synchronise();
  auto found = std::make_unique<screens::Findings>();
  std::memcpy(found.get(), device_.fetch(0, findings, {0, findings.span}),
              sizeof(screens::Findings));
  return found;
}

}  // namespace ulpfuzz
