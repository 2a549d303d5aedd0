#include "core/case/target.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/util/text.hpp"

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

/// Ranks speak of the operands whose rank is open, and the last extent of the leading one too.
std::optional<std::string> outside_shapes(const Domain& domain, const Shape& shape,
                                          const OperandSignature& rule, bool leads,
                                          const Case& test, const Shape& common) {
  const bool open = broadcasts(rule);
  if (open && (rank_of(shape) < domain.min_rank || rank_of(shape) > domain.max_rank)) {
    return fmt::format("it takes ranks {} to {}", domain.min_rank, domain.max_rank);
  }
  if ((open || leads) && (shape.empty() ? 1 : shape.back()) % domain.multiple_of != 0) {
    return fmt::format("it takes a last extent that is a multiple of {}", domain.multiple_of);
  }
  if (domain.same_shapes_only && open &&
      Shape(shape.begin(), shape.end() - named_rank(rule)) != common) {
    return "it does not broadcast";
  }
  if (domain.same_shapes_only && named_rank(rule) > 1 && std::isupper(rule.dimensions[1]) != 0 &&
      shape[1] != test.inputs.front().shape[1]) {
    return "it takes no groups";
  }
  if (!domain.empty && element_count(shape) == 0) {
    return "it takes no empty operands";
  }
  return std::nullopt;
}

/// Generators pass through such shapes, so they are valid. No target can be given them.
std::optional<std::string> without_indices(const Operand& input, Indexing indexing) {
  if (indexing != Indexing::distinct && indexing != Indexing::offsets) {
    return std::nullopt;
  }
  const std::int64_t count = element_count(input.shape);
  const std::int64_t least = indexing == Indexing::offsets ? 2 : 1;
  const std::int64_t most = indexing == Indexing::offsets
                                ? max_list_size
                                : std::min<std::int64_t>(input.classes, max_list_size);
  if (count >= least && count <= most) {
    return std::nullopt;
  }
  return fmt::format("{} needs {} to {} elements to be {}", input.name, least, most,
                     name_of(indexing));
}

template <class Rule>
const Rule& rule_named(const std::vector<Rule>& rules, std::string_view name,
                       const std::string& kind, const Signature& signature) {
  const auto found = std::ranges::find(rules, name, &Rule::name);
  if (found != rules.end()) {
    return *found;
  }
  std::vector<std::string> names(rules.size());
  std::ranges::transform(rules, names.begin(), &Rule::name);
  throw UsageError(rules.empty()
                       ? fmt::format("{} has no {}; leave {} out", signature.name, kind, name)
                       : unknown_name(kind, name, names));
}

}  // namespace

Signature within_contract(Signature signature, const TargetInfo& target) {
  for (std::size_t i = 0; i < target.values.size(); ++i) {
    signature.inputs[i].values.narrow_to(target.values[i]);
  }
  signature.poisons_unused = signature.poisons_unused && !target.needs_finite_unused;
  return signature;
}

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
  for (const ExtentSet& set : target.dims) {
    const int place = set.place_in(test, signature);
    const std::int64_t extent = place < 0 ? 1 : extents_of(test, signature)[place];
    if (set.at_most(extent) != extent) {
      return fmt::format("it takes only {}", set.text);
    }
  }
  if (!domain.several_axes && test.axes.size() > 1) {
    return "it takes one axis";
  }
  if (domain.last_axis_only && !test.axes.empty() && test.axes.front() != rank_of(common) - 1) {
    return "it takes only the last axis";
  }
  if (has_narrow_indices(target) && line_length(test, test.inputs.front()) > 1LL << 31) {
    return "its indices have 32 bits";
  }
  if (!domain.in_place && !test.in_place.empty()) {
    return "it does not work in place";
  }
  const auto has_layout = [](const Operand& output) { return output.layout != Layout{}; };
  if (target.own_outputs && std::ranges::any_of(test.outputs, has_layout)) {
    return "it chooses the layout of its outputs";
  }
  for (const Attribute& fixed : fixed_attributes(target, test, signature)) {
    if (attribute_of(test, fixed.name) != fixed) {
      return fmt::format("it takes only {}={}", fixed.name, spell_attribute(fixed));
    }
  }
  std::optional<std::string> reason;
  for_each_operand(test, signature, [&](const Operand& operand, const OperandSignature& rule) {
    if (!reason && rule.shape == ShapeRule::free) {
      const bool leads = &rule == &leading_rule(signature);
      reason = outside_shapes(domain, operand.shape, rule, leads, test, common);
    }
    reason = reason ? reason : outside_layouts(domain, operand);
    reason = reason ? reason : without_indices(operand, rule.indexing);
  });
  return reason;
}

bool has_narrow_indices(const TargetInfo& target) {
  return std::ranges::any_of(target.optional_outputs,
                             [](const std::string& word) { return word.ends_with(":i32"); });
}

Case with_optional_outputs(Case test, const TargetInfo& target, const Signature& signature) {
  for (const std::string& word : target.optional_outputs) {
    const std::vector<std::string_view> parts = split(word, ":");
    const OperandSignature& rule =
        rule_named(signature.optional_outputs, parts.front(), "optional output", signature);
    const Dtype dtype = parts.size() > 1 ? parse_dtype(parts[1]) : default_dtype(rule, test);
    if (is_integer(dtype) != (rule.content == Content::index) ||
        (is_integer(dtype) && bytes_of(dtype) < 4)) {
      throw UsageError(fmt::format("{} cannot be {}", rule.name, name_of(dtype)));
    }
    if (std::ranges::count(test.outputs, rule.name, &Operand::name) > 0) {
      throw UsageError(fmt::format("{} is named twice; keep one", rule.name));
    }
    test.outputs.push_back({rule.name, dtype, derived_shape(test, signature, rule)});
  }
  return test;
}

std::vector<Attribute> fixed_attributes(const TargetInfo& target, const Case& test,
                                        const Signature& signature) {
  std::vector<Attribute> attributes;
  for (const std::string& word : target.fixed) {
    const std::vector<std::string_view> parts = split(word, "=");
    const AttributeSignature& rule =
        rule_named(signature.attributes, parts.front(), "attribute", signature);
    attributes.push_back(parts.size() > 1 ? parse_attribute(rule, parts[1])
                                          : default_attribute(rule, test.inputs.front().shape));
  }
  return attributes;
}

}  // namespace ulpfuzz
