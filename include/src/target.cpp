#include <algorithm>

#include <fmt/format.h>

#include <ulpfuzz/target.hpp>

namespace ulpfuzz {
namespace {

std::optional<std::string> outside_layouts(const Domain& domain, const Operand& operand) {
  const Layout& layout = operand.layout;
  const auto negative = [](std::int64_t step) { return step < 0; };
  if (!domain.strides && is_strided(layout)) {
    return "it takes only contiguous operands";
  }
  if (!domain.negative_strides && std::ranges::any_of(layout.step, negative)) {
    return "it takes no negative strides";
  }
  if (!domain.offsets && layout.offset != 0) {
    return "it takes only aligned pointers";
  }
  return std::nullopt;
}

std::optional<std::string> outside_shapes(const Domain& domain, const Shape& shape,
                                          const Shape& common) {
  if (rank_of(shape) < domain.min_rank || rank_of(shape) > domain.max_rank) {
    return fmt::format("it takes ranks {} to {}", domain.min_rank, domain.max_rank);
  }
  if ((shape.empty() ? 1 : shape.back()) % domain.multiple_of != 0) {
    return fmt::format("it takes a last extent that is a multiple of {}", domain.multiple_of);
  }
  if (domain.same_shapes_only && shape != common) {
    return "it does not broadcast";
  }
  if (!domain.empty && element_count(shape) == 0) {
    return "it takes no empty operands";
  }
  return std::nullopt;
}

}  // namespace

std::vector<Dtype> dtypes_of(const TargetInfo& target) {
  std::vector<Dtype> dtypes;
  for (const Typing& typing : target.typings) {
    if (std::ranges::count(dtypes, typing.front()) == 0) {
      dtypes.push_back(typing.front());
    }
  }
  return dtypes;
}

Typing typing_of(const Case& test) {
  Typing typing;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      typing.push_back(operand.dtype);
    }
  }
  return typing;
}

std::optional<std::string> outside_domain(const TargetInfo& target, const Case& test,
                                          const Signature& signature) {
  const Domain& domain = target.domain;
  const Shape common = common_shape(test, signature);
  if (std::ranges::count(target.typings, typing_of(test)) == 0) {
    return std::ranges::count(dtypes_of(target), test.dtype()) == 0
               ? fmt::format("it does not take {}", name_of(test.dtype()))
               : "it does not take this mix of dtypes";
  }
  if (domain.max_elements > 0 && largest_operand(test) > domain.max_elements) {
    return fmt::format("it takes at most {} elements", domain.max_elements);
  }
  if (!domain.several_axes && test.axes.size() > 1) {
    return "it takes one axis";
  }
  if (domain.last_axis_only && !test.axes.empty() && test.axes.front() != rank_of(common) - 1) {
    return "it takes only the last axis";
  }
  if (!domain.in_place && !test.in_place.empty()) {
    return "it does not work in place";
  }
  const auto has_layout = [](const Operand& output) { return output.layout != Layout{}; };
  if (target.own_outputs && std::ranges::any_of(test.outputs, has_layout)) {
    return "it chooses the layout of its outputs";
  }
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    if (signature.inputs[i].shape == ShapeRule::free) {
      if (auto reason = outside_shapes(domain, test.inputs[i].shape, common)) {
        return reason;
      }
    }
  }
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      if (auto reason = outside_layouts(domain, operand)) {
        return reason;
      }
    }
  }
  return std::nullopt;
}

}  // namespace ulpfuzz
