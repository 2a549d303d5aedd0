#include "harness/worker/invocation.hpp"

#include <cfenv>

namespace ulpfuzz {
namespace {

constexpr std::size_t longest_explanation = 4000;

/// While this lives, a crash or a hang is the target's.
class InTarget {
 public:
  explicit InTarget(Flight& flight) : flight_(flight) {
    flight.called_at = Clock::now().time_since_epoch().count();
  }
  InTarget(const InTarget&) = delete;
  InTarget& operator=(const InTarget&) = delete;
  ~InTarget() {
    flight_.called_at = 0;
    std::fesetenv(FE_DFL_ENV);  // A mode that the target left on would reach the oracle.
  }

 private:
  Flight& flight_;
};

Invocation& self(void* context) { return *static_cast<Invocation*>(context); }

}  // namespace

Invocation::Invocation(const ulpfuzz_target& target, const Case& test, Device& device, Arena& arena,
                       Flight& flight)
    : target_(target),
      test_(test),
      device_(device),
      arena_(arena),
      flight_(flight),
      axis_{sizeof axis_, rank_of(test.axes), "axis", test.axes.data(), 0},
      host_{sizeof host_, this,
            [](void* context, std::int64_t bytes) { return self(context).workspace(bytes); },
            [](void* context, const ulpfuzz_launch* request) {
              return self(context).launch(*request);
            },
            [](void* context, const char* reason) {
              self(context).explanation_ = std::string_view(reason).substr(0, longest_explanation);
            }} {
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
  call_ = {.size = sizeof call_,
           .input_count = static_cast<std::int32_t>(test.inputs.size()),
           .output_count = static_cast<std::int32_t>(test.outputs.size()),
           .attribute_count = test.axes.empty() ? 0 : 1,
           .inputs = tensor_pointers_.data(),
           .outputs = tensor_pointers_.data() + test.inputs.size(),
           .attributes = &attribute_pointer_,
           .stream = device.stream(),
           .host = &host_};
}

std::optional<Verdict> Invocation::offer() {
  if (target_.offer == nullptr) {
    return std::nullopt;
  }
  const InTarget in_target(flight_);
  return verdict_of(target_.offer(target_.user, &call_));
}

std::optional<Verdict> Invocation::run() {
  flight_.buffer_count = 0;
  for (const Buffer& buffer : arena_.buffers()) {
    note(buffer);
  }
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    tensors_[i].data = arena_.buffer_of(test_, *operands_[i]).view.data();
  }
  const InTarget in_target(flight_);
  device_.start_timer();
  const std::int32_t status = target_.run(target_.user, &call_);
  seconds_ = device_.stop_timer();
  // A plugin in C may not have looked at what the launch service gave it.
  if (status == ULPFUZZ_OK && !launch_problem_.empty()) {
    return Verdict::failure(Symptom::error, launch_problem_);
  }
  return verdict_of(status);
}

std::optional<Verdict> Invocation::verdict_of(std::int32_t status) const {
  const std::string why = explanation_.empty() ? "the target gave no reason" : explanation_;
  switch (status) {
    case ULPFUZZ_OK:
      return std::nullopt;
    case ULPFUZZ_DECLINED:
      return Verdict::skip("declined by the target", why);
    case ULPFUZZ_NO_MEMORY:
      return Verdict::skip(std::string(no_room), why);
    default:
      return Verdict::failure(Symptom::error, why);
  }
}

void Invocation::note(const Buffer& buffer) {
  const View& view = buffer.view;
  const std::int64_t width = bytes_of(view.dtype);
  flight_.note_buffer(buffer.name, view.memory + view.lowest * width, view.span * width);
}

void* Invocation::workspace(std::int64_t bytes) noexcept {
  try {
    const Buffer& buffer = arena_.add_workspace(bytes);
    note(buffer);
    return buffer.view.data();
  } catch (const std::exception&) {
    return nullptr;  // A fault of the device stays, and shows when the call is over.
  }
}

const char* Invocation::launch(const ulpfuzz_launch& request) noexcept {
  try {
    device_.launch(request);
    return nullptr;
  } catch (const std::exception& error) {
    launch_problem_ = error.what();
    return launch_problem_.c_str();
  }
}

}  // namespace ulpfuzz
