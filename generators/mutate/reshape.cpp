#include "generators/mutate/reshape.hpp"

#include <algorithm>
#include <span>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "core/util/errors.hpp"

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

/// Lowers the indices that a case spells out to their new bound.
void fit_indices(const Case& test, Operand& input, const OperandSignature& rule) {
  Values& values = input.values;
  if (rule.indexing == Indexing::distinct || rule.indexing == Indexing::offsets) {
    values = values.pattern == Pattern::list ? default_values(rule, input.dtype) : values;
    return;
  }
  const auto last = static_cast<double>(input.least_index + classes_of(test, input) - 1);
  for (double& index :
       std::span(values.arguments).subspan(values.pattern == Pattern::sparse ? 1 : 0)) {
    index = rule.sentinel && index == static_cast<double>(*rule.sentinel) ? index
                                                                          : std::min(index, last);
  }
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
      fit_indices(test, test.inputs[i], signature.inputs[i]);
    }
  }
  return test;
}

bool is_valid(const Case& test, const Signature& signature) {
  try {
    validate(test, signature);
  } catch (const UsageError&) {
    return false;
  }
  return true;
}

bool keeps(const Case& test, const std::vector<Attribute>& attributes) {
  return std::ranges::all_of(
      attributes, [&](const Attribute& one) { return attribute_of(test, one.name) == one; });
}

void erase_axis(Shape& axes, std::int64_t axis) {
  std::erase(axes, axis);
  for (std::int64_t& other : axes) {
    other -= other > axis ? 1 : 0;
  }
}

}  // namespace

Case with_extent(Case test, const Signature& signature, int place, std::int64_t extent) {
  const Case before = test;
  set_extent(test, signature, place, extent);
  // A patch that fills the first row goes on doing so.
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const Shape& old = before.inputs[i].shape;
    for (Patch& patch : test.inputs[i].values.at) {
      if (old.size() > 1 && patch.first == 0 && patch.last > 0 && patch.last == old.back() - 1) {
        patch.last = test.inputs[i].shape.back() - 1;
      }
    }
  }
  return refitted(std::move(test), signature);
}

Case without_axis(Case test, const Signature& signature, int axis) {
  const Case before = test;
  for_each_operand(test, signature, [&](Operand& operand, const OperandSignature& rule) {
    const Shape places = places_of(before, signature, rule, rank_of(operand.shape));
    const std::int64_t own = std::ranges::find(places, axis) - places.begin();
    if (own == rank_of(places)) {
      return;
    }
    for (Shape* list : {&operand.shape, &operand.layout.step, &operand.layout.pad}) {
      if (!list->empty()) {
        list->erase(list->begin() + own);
      }
    }
    erase_axis(operand.layout.order, own);
    operand.layout = simplified(operand.layout);
  });
  erase_axis(test.axes, axis);
  if (Attribute* const order = find_attribute(test, signature, AttributeKind::permutation)) {
    erase_axis(order->integers, axis);
  }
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

std::int64_t allowed_extent(const Case& test, const Signature& signature, const TargetInfo& target,
                            int place, std::int64_t limit) {
  const auto set = std::ranges::find(
      target.dims, place, [&](const ExtentSet& one) { return one.place_in(test, signature); });
  return set == target.dims.end() ? limit : set->at_most(limit);
}

Case within_dims(Case test, const Signature& signature, const TargetInfo& target) {
  for (const ExtentSet& set : target.dims) {
    if (const int place = set.place_in(test, signature); place >= 0) {
      test = with_extent(test, signature, place, set.at_most(extents_of(test, signature)[place]));
    }
  }
  return test;
}

Case scaled_down(Case test, const Signature& signature, const TargetInfo& target,
                 std::int64_t elements, const Shape& kept) {
  const Domain& domain = target.domain;
  std::vector<bool> stuck(extents_of(test, signature).size());
  for (const std::int64_t place : kept) {
    stuck[place] = true;
  }
  while (effort_of(test, signature) > elements && std::ranges::count(stuck, false) > 0) {
    const Shape extents = extents_of(test, signature);
    int longest = -1;
    for (int place = 0; place < rank_of(extents); ++place) {
      longest =
          !stuck[place] && (longest < 0 || extents[place] > extents[longest]) ? place : longest;
    }
    // If the extent is a multiple of `multiple_of`, keep it one, so that the case stays in the
    // domain.
    const std::int64_t grain = extents[longest] % domain.multiple_of == 0 ? domain.multiple_of : 1;
    const std::int64_t half =
        allowed_extent(test, signature, target, longest,
                       std::max(extents[longest] / 2 / grain * grain, std::int64_t{1}));
    Case smaller = with_extent(test, signature, longest, half);
    const bool is_last = longest == rank_of(extents) - 1 || !letters_of(signature).empty();
    stuck[longest] = extents_of(smaller, signature)[longest] >= extents[longest] ||
                     (is_last && half % grain != 0) || !is_valid(smaller, signature) ||
                     !keeps(smaller, fixed_attributes(target, smaller, signature));
    if (!stuck[longest]) {
      test = std::move(smaller);
    }
  }
  return test;
}

std::optional<std::string> why_not_runnable(const Case& test, const Signature& signature,
                                            const TargetInfo& target) {
  try {
    validate(test, signature);
  } catch (const UsageError& error) {
    return error.what();
  }
  return outside_domain(target, test, signature);
}

}  // namespace ulpfuzz
