// Calls a target through the C interface of ulpfuzz/abi.h.
#pragma once

#include "operands.hpp"

namespace reproducer {

// @
// Receives an output that the target allocated itself.
void deliver(void* outputs, int number, const ulpfuzz_tensor* tensor) {
  Operand& output = *static_cast<Operands*>(outputs)->at(number);
  if (Numbers(tensor->shape, tensor->shape + tensor->rank) != output.shape ||
      tensor->dtype != output.dtype) {
    std::puts("the output has another shape or dtype");
    std::exit(1);
  }
  output.data = static_cast<char*>(tensor->data);
  output.strides.assign(tensor->strides, tensor->strides + tensor->rank);
}

const ulpfuzz_target& target_named(const std::string& name) {
  for (int i = 0; i < plugin()->target_count; ++i) {
    if (plugin()->targets[i]->name == name) {
      return *plugin()->targets[i];
    }
  }
  throw std::runtime_error("the plugin has no such target");
}

void call(const char* name, Operands inputs, Operands outputs,
          const std::vector<Attribute>& attributes, int variant) {
  std::deque<ulpfuzz_tensor> tensors;
  std::vector<const ulpfuzz_tensor*> operands;
  for (const Operands* side : {&inputs, &outputs}) {
    for (const Operand* one : *side) {
      int role = side == &inputs ? ULPFUZZ_ROLE_IN : ULPFUZZ_ROLE_OUT;
      for (const Operand* other : side == &inputs ? outputs : inputs) {
        role = other->data == one->data ? int(ULPFUZZ_ROLE_IN_OUT) : role;
      }
      tensors.push_back({sizeof(ulpfuzz_tensor), one->dtype, role, int(one->shape.size()),
                         one->name, one->data, one->shape.data(), one->strides.data()});
      operands.push_back(&tensors.back());
    }
  }
  std::deque<ulpfuzz_attribute> settings;
  std::vector<const ulpfuzz_attribute*> given;
  for (const Attribute& one : attributes) {
    settings.push_back({sizeof(ulpfuzz_attribute), int(one.integers.size()), one.name,
                        one.integers.data(), one.real});
    given.push_back(&settings.back());
  }
  const ulpfuzz_host host = {sizeof host,
                             &outputs,
                             [](void*, std::int64_t bytes) { return workspace(bytes); },
                             launch,
                             [](void*, const char* reason) { std::puts(reason); },
                             deliver,
                             [](void*) {}};
  const ulpfuzz_call request = {sizeof request,
                                int(inputs.size()),
                                int(outputs.size()),
                                int(given.size()),
                                operands.data(),
                                operands.data() + inputs.size(),
                                given.data(),
                                nullptr,
                                &host,
                                variant};
  const ulpfuzz_target& target = target_named(name);
  if (target.run(target.user, &request) != ULPFUZZ_OK) {
    throw std::runtime_error("the call failed");
  }
  finish();
}

// @end

}  // namespace reproducer
