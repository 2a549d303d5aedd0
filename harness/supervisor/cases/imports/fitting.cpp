#include "harness/supervisor/cases/imports/fitting.hpp"

#include <algorithm>

#include "core/case/dimensions.hpp"
#include "core/util/input.hpp"

namespace ulpfuzz {

std::string with_dtype(const std::string& line, Dtype dtype) {
  std::string_view rest = line;
  const std::string op(next_word(rest));
  next_word(rest);
  return op + " " + std::string(name_of(dtype)) + std::string(rest);
}

Case in_own_mix(Case test, const TargetInfo& target) {
  const Typing usual = typing_of(test);
  const auto mix = std::ranges::find_if(target.typings, [&](const Typing& typing) {
    return typing.front() == usual.front() && typing.size() == usual.size();
  });
  if (mix != target.typings.end() && std::ranges::count(target.typings, usual) == 0) {
    auto dtype = mix->begin();
    for (auto* operands : {&test.inputs, &test.outputs}) {
      for (Operand& operand : *operands) {
        operand.dtype = *dtype++;
      }
    }
  }
  return test;
}

Case in_own_form(Case test, const TargetInfo& target, const Signature& signature) {
  if (target.own_outputs && test.in_place.empty()) {
    test.outputs.front().layout = {};
  }
  if (test.axes.size() < 2 || (target.domain.several_axes && !target.domain.last_axis_only)) {
    return test;
  }
  Shape& shape = test.inputs.front().shape;
  const auto first = shape.begin() + test.axes.front();
  const auto end = shape.begin() + test.axes.back() + 1;
  // The reduced axes can be merged if every other axis between them has extent 1.
  const std::int64_t length = element_count({first, end});
  if (length == line_length(test, test.inputs.front())) {
    *first = length;
    shape.erase(first + 1, end);
    test.axes.resize(1);
    derive_shapes(test, signature);
  }
  return test;
}

}  // namespace ulpfuzz
