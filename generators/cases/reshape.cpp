#include "generators/cases/reshape.hpp"

#include <algorithm>

#include <ulpfuzz/errors.hpp>

namespace ulpfuzz {
namespace {

/// Drops what lies past the end, and cuts what reaches past it.
void fit_patches(std::vector<Patch>& patches, std::int64_t length) {
  for (Patch& patch : patches) {
    patch.last = std::min(patch.last, length - 1);
  }
  std::erase_if(patches, [length](const Patch& patch) {
    const std::int64_t first = patch.first + (patch.first < 0 ? length : 0);
    return first < 0 || first > patch.last + (patch.last < 0 ? length : 0);
  });
}

Case refitted(Case test, const Signature& signature) {
  derive_shapes(test, signature);
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    Values& values = test.inputs[i].values;
    const std::int64_t count = element_count(test.inputs[i].shape);
    fit_patches(values.along, line_length(test, test.inputs[i]));
    fit_patches(values.at, count);
    if (values.pattern == Pattern::list && std::ssize(values.arguments) > count) {
      values.arguments.resize(std::max<std::int64_t>(count, 1));
    }
    if (signature.inputs[i].content == Content::index) {
      const auto last = static_cast<double>(line_length(test, test.inputs.front()) - 1);
      for (double& label : values.arguments) {
        label = std::min(label, last);
      }
    }
  }
  return test;
}

/// Calls `visit(operand, its own axis)` for each operand that has the common axis.
template <class Visit>
void for_each_with_axis(Case& test, const Signature& signature, int axis, Visit visit) {
  const int rank = rank_of(common_shape(test, signature));
  const auto each = [&](std::vector<Operand>& operands, const auto& rules) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      std::int64_t own = axis - (rank - rank_of(operands[i].shape));
      if (rules[i].shape == ShapeRule::reduced) {
        const auto place = std::ranges::lower_bound(test.axes, axis);
        own = place != test.axes.end() && *place == axis ? -1 : axis - (place - test.axes.begin());
      }
      if (own >= 0) {
        visit(operands[i], own);
      }
    }
  };
  each(test.inputs, signature.inputs);
  each(test.outputs, signature.outputs);
}

void erase_axis(Shape& axes, std::int64_t axis) {
  std::erase(axes, axis);
  for (std::int64_t& other : axes) {
    other -= other > axis ? 1 : 0;
  }
}

}  // namespace

Case with_extent(Case test, const Signature& signature, int axis, std::int64_t extent) {
  const std::int64_t before = common_shape(test, signature)[axis];
  for_each_with_axis(test, signature, axis, [&](Operand& operand, std::int64_t own) {
    if (operand.shape[own] == before) {
      operand.shape[own] = extent;
    }
  });
  return refitted(std::move(test), signature);
}

Case without_axis(Case test, const Signature& signature, int axis) {
  for_each_with_axis(test, signature, axis, [](Operand& operand, std::int64_t own) {
    for (Shape* list : {&operand.shape, &operand.layout.step, &operand.layout.pad}) {
      if (!list->empty()) {
        list->erase(list->begin() + own);
      }
    }
    erase_axis(operand.layout.order, own);
    operand.layout = simplified(operand.layout);
  });
  erase_axis(test.axes, axis);
  return refitted(std::move(test), signature);
}

Case with_axes_joined(Case test, const Signature& signature, int axis) {
  const Shape common = common_shape(test, signature);
  for (auto* operands : {&test.inputs, &test.outputs}) {
    for (Operand& operand : *operands) {
      operand.layout = {.offset = operand.layout.offset};
    }
  }
  // The other axis goes first, or for a moment the size could overflow.
  const bool keeps_first = std::ranges::count(test.axes, axis) > 0;
  Case joined = with_extent(without_axis(test, signature, keeps_first ? axis + 1 : axis), signature,
                            axis, common[axis] * common[axis + 1]);
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    joined.inputs[i].values = test.inputs[i].values;
  }
  return refitted(std::move(joined), signature);
}

Case scaled_down(Case test, const Signature& signature, const Domain& domain,
                 std::int64_t elements) {
  while (largest_operand(test) > elements) {
    const Shape common = common_shape(test, signature);
    const auto axis = static_cast<int>(std::ranges::max_element(common) - common.begin());
    const std::int64_t grain = axis == rank_of(common) - 1 ? domain.multiple_of : 1;
    if (common[axis] < 2 * grain) {
      break;
    }
    test = with_extent(std::move(test), signature, axis, common[axis] / 2 / grain * grain);
  }
  return test;
}

bool is_runnable(const Case& test, const Signature& signature, const TargetInfo& target) {
  try {
    validate(test, signature);
  } catch (const UsageError&) {
    return false;
  }
  return !outside_domain(target, test, signature);
}

}  // namespace ulpfuzz
