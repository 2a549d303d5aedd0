// Calls a target that was compiled against stand_ins.hpp.
#pragma once

#include "stand_ins.hpp"

namespace reproducer {

// @
void call(const char* name, const Operands& inputs, const Operands& outputs,
          const std::vector<Attribute>& attributes, int variant) {
  ulpfuzz::targets_by_name.at(name)({inputs, outputs, attributes, variant});
  finish();
}

// @end

}  // namespace reproducer
