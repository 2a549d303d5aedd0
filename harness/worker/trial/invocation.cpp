#include "harness/worker/trial/invocation.hpp"

#include <algorithm>
#include <cfenv>
#include <utility>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "harness/worker/devices/launch_error.hpp"
#include "oracles/op.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {
namespace {

/// A target's message is cut to this length, since it is stored with each finding.
constexpr std::size_t longest_explanation = 4000;

/// Bounds the memory of `compiled_forms`. Forgetting a form only gives its next call more time.
constexpr std::size_t most_compiled_forms = 1 << 16;

/// While this object lives, the supervisor blames a crash or a hang on the target.
class InTarget {
 public:
  InTarget(WorkerStatus& worker_status, const std::fenv_t& mode, bool may_compile = false)
      : worker_status_(worker_status) {
    std::fesetenv(&mode);
    begin(may_compile);
  }
  InTarget(const InTarget&) = delete;
  InTarget& operator=(const InTarget&) = delete;
  ~InTarget() {
    worker_status_.called_at = 0;
    std::fesetenv(FE_DFL_ENV);  // A mode that the target left on would reach the oracle.
  }

  /// Restarts the supervisor's timeout.
  void begin(bool may_compile) {
    worker_status_.called_at = Clock::now().time_since_epoch().count();
    worker_status_.may_compile = may_compile;
  }

 private:
  WorkerStatus& worker_status_;
};

Invocation& self(void* context) { return *static_cast<Invocation*>(context); }

std::int32_t variant_number(const TargetInfo& target, const Case& test) {
  return static_cast<std::int32_t>(std::ranges::find(target.variants, test.variant) -
                                   target.variants.begin());
}

std::vector<ulpfuzz_attribute> attributes_of(const Case& test) {
  std::vector<ulpfuzz_attribute> attributes;
  if (!test.axes.empty()) {
    attributes.push_back(
        {sizeof(ulpfuzz_attribute), rank_of(test.axes), "axis", test.axes.data(), 0});
  }
  for (const Attribute& one : test.attributes) {
    attributes.push_back({sizeof(ulpfuzz_attribute), rank_of(one.integers), one.name.c_str(),
                          one.integers.data(), one.real});
  }
  return attributes;
}

/// Returns a hash of the case without its values, which is all that a JIT compiler can specialise
/// on. The first call with each such form gets the longer `--compile-timeout`.
std::uint64_t form_of(const TargetInfo& target, Case test) {
  test.seed = 0;
  for (Operand& input : test.inputs) {
    input.values = {};
  }
  return hash_text(target.name + to_line(test, find_op(test.op).signature));
}

/// Returns how a delivered tensor differs from the expected output, or an empty string.
std::string mismatch_of(const ulpfuzz_tensor& tensor, const Operand& output) {
  if (tensor.dtype < 0 || tensor.dtype >= std::ssize(all_dtypes) || tensor.rank < 0) {
    return fmt::format("{} has no dtype or rank that ulpfuzz knows", output.name);
  }
  if (const Shape shape(tensor.shape, tensor.shape + tensor.rank); shape != output.shape) {
    return fmt::format("{} has the shape {}, but should have {}", output.name, to_string(shape),
                       to_string(output.shape));
  }
  if (const auto dtype = static_cast<Dtype>(tensor.dtype); dtype != output.dtype) {
    return fmt::format("{} has the dtype {}, but should have {}; if that is meant, declare the mix",
                       output.name, name_of(dtype), name_of(output.dtype));
  }
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const std::int64_t steps = tensor.shape[axis] - 1;
    if (steps > 0 &&
        (tensor.strides[axis] > max_size / steps || tensor.strides[axis] < -max_size / steps)) {
      return fmt::format("{} has a stride of {}, which no memory holds", output.name,
                         tensor.strides[axis]);
    }
  }
  return "";
}

}  // namespace

Invocation::Invocation(const LoadedTarget& target, const Case& test, const WorkerContext& context,
                       std::uint64_t schedule)

    : target_(target.entry),
      test_(test),
      context_(context),
      mode_(target.floating_point_mode),
      own_outputs_(target.info.own_outputs),
      form_(target.info.compiles ? std::optional(form_of(target.info, test)) : std::nullopt),
      attributes_(attributes_of(test)),
      host_{sizeof host_,
            this,
            [](void* context, std::int64_t bytes) { return self(context).workspace(bytes); },
            [](void* context, const ulpfuzz_launch* request) {
              return self(context).launch(*request);
            },
            [](void* context, const char* reason) {
              self(context).explanation_ = std::string_view(reason).substr(0, longest_explanation);
            },
            [](void* context, std::int32_t output, const ulpfuzz_tensor* tensor) {
              self(context).deliver(output, *tensor);
            },
            [](void* /*context*/) {}},
      launches_(schedule << 32) {
  for (const auto* side : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *side) {
      const bool shared = operand.name == test.in_place ||
                          (!test.in_place.empty() && &operand == &test.outputs.front());
      const std::int32_t role = side == &test.inputs ? ULPFUZZ_ROLE_IN : ULPFUZZ_ROLE_OUT;
      operands_.push_back(&operand);
      strides_.push_back(storage_of(operand.shape, operand.layout).strides);
      tensors_.push_back({sizeof(ulpfuzz_tensor), static_cast<std::int32_t>(operand.dtype),
                          shared ? std::int32_t{ULPFUZZ_ROLE_IN_OUT} : role, rank_of(operand.shape),
                          operand.name.c_str(), nullptr, operand.shape.data(), nullptr});
    }
  }
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    tensors_[i].strides = strides_[i].data();
    tensor_pointers_.push_back(&tensors_[i]);
  }
  for (const ulpfuzz_attribute& attribute : attributes_) {
    attribute_pointers_.push_back(&attribute);
  }
  call_ = {.size = sizeof call_,
           .input_count = static_cast<std::int32_t>(test.inputs.size()),
           .output_count = static_cast<std::int32_t>(test.outputs.size()),
           .attribute_count = static_cast<std::int32_t>(attributes_.size()),
           .inputs = tensor_pointers_.data(),
           .outputs = tensor_pointers_.data() + test.inputs.size(),
           .attributes = attribute_pointers_.data(),
           .host = &host_,
           .variant = variant_number(target.info, test)};
}

std::optional<Verdict> Invocation::offer() {
  if (target_.offer == nullptr) {
    return std::nullopt;
  }
  const InTarget in_target(context_.worker_status, mode_);
  return verdict_of(target_.offer(target_.user, &call_));
}

void Invocation::wait(const std::function<void()>& before_waiting) {
  const InTarget in_target(context_.worker_status, mode_);
  if (before_waiting) {
    before_waiting();
  }
  context_.device.synchronise();
}

std::optional<Verdict> Invocation::call(const std::function<void()>& before_waiting, bool waits) {
  call_.stream = context_.device.stream();
  context_.worker_status.buffer_count = 0;
  for (const Buffer& buffer : context_.arena.buffers()) {
    note(buffer);
  }
  for (std::size_t i = 0; i < (own_outputs_ ? test_.inputs.size() : tensors_.size()); ++i) {
    tensors_[i].data = context_.arena.buffer_of(test_, *operands_[i]).view.data();
  }
  explanation_.clear();
  refused_bytes_.reset();
  delivered_.assign(own_outputs_ ? test_.outputs.size() : 0, {});
  const bool may_compile = form_ && !context_.compiled_forms.contains(*form_);
  InTarget in_target(context_.worker_status, mode_, may_compile);
  if (waits) {
    context_.device.start_timer();
  }
  status_ = target_.run(target_.user, &call_);
  if (may_compile) {
    in_target.begin(false);  // Compiling is over, so the ordinary timeout applies.
    if (context_.compiled_forms.size() >= most_compiled_forms) {
      context_.compiled_forms.clear();
    }
    if (status_ == ULPFUZZ_OK) {
      context_.compiled_forms.insert(*form_);
    }
  }
  if (status_ == ULPFUZZ_OK && problem_.empty()) {
    if (!std::ranges::all_of(delivered_, &Buffer::written)) {
      problem_ = "the target delivered no output";
    } else if (before_waiting) {
      before_waiting();
    }
  }
  seconds_ = waits ? context_.device.stop_timer() : 0;
  if (status_ != ULPFUZZ_OK) {
    return verdict_of(status_);
  }
  return problem_.empty() ? std::nullopt : std::optional(error_verdict(problem_));
}

Verdict Invocation::error_verdict(const std::string& evidence) const {
  Verdict verdict = Verdict::failure(Symptom::error, evidence);
  verdict.fact = fact_;
  return verdict;
}

std::vector<Buffer> Invocation::outputs() const {
  if (own_outputs_) {
    return delivered_;
  }
  std::vector<Buffer> buffers;
  for (const Operand& output : test_.outputs) {
    buffers.push_back(context_.arena.buffer_of(test_, output));
  }
  return buffers;
}

void Invocation::release() {
  if (!std::exchange(delivered_, {}).empty() && target_.release != nullptr) {
    const InTarget in_target(context_.worker_status, mode_);
    target_.release(target_.user);
  }
}

std::optional<Verdict> Invocation::verdict_of(std::int32_t status) const {
  const std::string why = explanation_.empty() ? "the target gave no reason" : explanation_;
  switch (status) {
    case ULPFUZZ_OK:
      return std::nullopt;
    case ULPFUZZ_DECLINED:
      return Verdict::skip(std::string(declined_case), why);
    case ULPFUZZ_NO_MEMORY:
      return Verdict::skip(std::string(no_room),
                           refused_bytes_ ? refusal_of(*refused_bytes_) : why);
    default:
      return error_verdict(why);
  }
}

void Invocation::note(const Buffer& buffer) {
  context_.worker_status.note_buffer(buffer.name, buffer.view.span_start(),
                                     buffer.view.span_bytes());
}

void* Invocation::workspace(std::int64_t bytes) noexcept {
  try {
    const Buffer& buffer = context_.arena.add_workspace(bytes);
    note(buffer);
    return buffer.view.data();
  } catch (const std::exception&) {
    refused_bytes_ = bytes;
    return nullptr;  // A device fault is sticky, so it is still reported after the call.
  }
}

const char* Invocation::launch(const ulpfuzz_launch& request) noexcept {
  try {
    context_.device.launch(request, random_word(test_.seed, ++launches_), clears_shared_);
    return nullptr;
  } catch (const std::exception& error) {
    const auto* const launch_error = dynamic_cast<const LaunchError*>(&error);
    fact_ = launch_error == nullptr ? Fact::none : launch_error->fact();
    problem_ = error.what();
    return problem_.c_str();
  }
}

void Invocation::deliver(std::int32_t number, const ulpfuzz_tensor& tensor) noexcept {
  if (number < 0 || number >= std::ssize(delivered_)) {
    problem_ = "the target delivered an output that is not its own to allocate";
    return;
  }
  const Operand& output = test_.outputs[number];
  if (std::string mismatch = mismatch_of(tensor, output); !mismatch.empty()) {
    problem_ = std::move(mismatch);
    return;
  }
  const Shape strides(tensor.strides, tensor.strides + tensor.rank);
  Buffer& buffer = delivered_[number];
  buffer = {.name = output.name,
            .view = view_over(tensor.data, output.dtype, output.shape, strides),
            .written = true};
  // It may lie in an allocation of this call, in workspace, or in an input that it is a view of.
  const Buffer* home = context_.heap.home_of(tensor.data);
  for (const Buffer& other : context_.arena.buffers()) {
    home = other.holds(tensor.data) ? &other : home;
  }
  if (home != nullptr && home->view.dtype == output.dtype) {
    buffer.poison = home->poison;
  }
  unfenced_ = unfenced_ || (home == nullptr && buffer.view.span > 0);
}

}  // namespace ulpfuzz
