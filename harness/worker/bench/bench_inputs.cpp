#include "harness/worker/bench/bench_inputs.hpp"

#include <algorithm>
#include <utility>

#include <boost/pfr/ops_fields.hpp>

#include "harness/worker/trial/trial.hpp"
#include "oracles/judge.hpp"

namespace ulpfuzz {
namespace {

/// Against the lower fence, an operand is page-aligned, as it would be from an allocator.
constexpr Round placement = Round::against_lower_fence;

}  // namespace

BenchInputs::BenchInputs(const WorkerContext& context, const Case& test, Case decoy,
                         std::int64_t alignment)
    : context_(context),
      real_(test),
      decoy_(std::move(decoy)),
      real_inputs_(real_),
      decoy_inputs_(decoy_),
      alignment_(alignment) {}

void BenchInputs::show(InputValues values) {
  shown_ = values;
  context_.arena.lay_out(test(), inputs().sources(), alignment_, placement, /*own_outputs=*/true);
}

void BenchInputs::hand_over(const std::string& target, Invocation& next) {
  if (Invocation* const last = std::exchange(last_invocations_[target], &next)) {
    last->release();
  }
}

void BenchInputs::reset(const Case& test, bool own_outputs,
                        std::span<const std::int64_t> workspace) {
  context_.arena.renew(test, alignment_, own_outputs, workspace);
  const bool every_input = std::exchange(is_damaged_, false);
  for (const Buffer& input : context_.arena.buffers().first(test.inputs.size())) {
    if (every_input || input.written) {
      context_.device.fill({&input, 1});
    }
  }
  context_.device.synchronise();
}

BenchInputs::Aftermath BenchInputs::inspect(std::span<const Buffer> outputs,
                                            std::span<const std::string> overwrites) {
  std::vector<Buffer> buffers(context_.arena.buffers().begin(), context_.arena.buffers().end());
  const std::size_t guarded = buffers.size();
  std::vector<std::size_t> places;
  for (const Buffer& output : outputs) {
    const auto same = std::ranges::find_if(buffers, [&](const Buffer& buffer) {
      return buffer.name == output.name && buffer.view.memory == output.view.memory &&
             buffer.view.slots == output.view.slots;
    });
    places.push_back(same - buffers.begin());
    if (same == buffers.end()) {
      buffers.push_back(output);
    }
  }
  const std::vector<Inspection> found = context_.device.inspect(buffers);
  Aftermath aftermath;
  for (std::size_t i = 0; i < guarded && !aftermath.damage; ++i) {
    aftermath.damage = damage_in(buffers[i], found[i], overwrites);
  }
  for (const std::size_t place : places) {
    aftermath.checksum = random_word(aftermath.checksum, found[place].checksum);
  }
  is_damaged_ = aftermath.damage.has_value() || !overwrites.empty();
  return aftermath;
}

// Poisoning must not touch an input that the output is a view of, or the gaps between its strides.
bool BenchInputs::can_spoil(const Buffer& output) const {
  const View& view = output.view;
  std::int64_t elements = 1;
  for (int i = 0; i < view.axis_count; ++i) {
    elements *= view.axes[i].extent;
  }
  const auto holds_it = [&](const Buffer& buffer) { return buffer.holds(view.data()); };
  return view.span == elements && std::ranges::none_of(context_.arena.buffers(), holds_it);
}

void BenchInputs::spoil(std::span<const Buffer> outputs) {
  for (const Buffer& output : outputs) {
    if (can_spoil(output)) {
      context_.device.fill_now(
          {.view = output.view, .poison = poison_for(output.view.dtype, placement)});
    }
  }
}

const Verdict* BenchInputs::recall(std::uint64_t checksum, const Budget& budget) const {
  const auto same = std::ranges::find_if(judged_, [&](const Judged& judged) {
    return judged.values == shown_ && judged.checksum == checksum &&
           boost::pfr::eq_fields(judged.budget, budget);
  });
  return same == judged_.end() ? nullptr : &same->verdict;
}

Verdict BenchInputs::judge_outputs(const Case& own, std::vector<Buffer> outputs,
                                   std::uint64_t checksum, const Budget& budget) {
  for (Buffer& output : outputs) {
    if (can_spoil(output)) {
      output.poison = poison_for(output.view.dtype, placement);
    }
  }
  DeviceOutputs fetched(outputs, context_.device);
  Case judged = test();
  judged.outputs = own.outputs;
  Verdict verdict = judge({judged, inputs(), context_.executor}, {budget}, fetched);
  judged_.push_back({shown_, checksum, budget, verdict});
  return verdict;
}

}  // namespace ulpfuzz
