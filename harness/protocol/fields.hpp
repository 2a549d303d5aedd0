// The JSON keys of the structs that a worker sends. `list --json` prints signatures and targets,
// and checkpoints store verdicts. The messages themselves need no keys; see wire.hpp.
#pragma once

#include "harness/protocol/messages.hpp"
#include "reports/store/fields.hpp"

namespace ulpfuzz {

void fields(auto field, OperandSignature& operand) {
  field("name", operand.name);
  field("shape", operand.shape);
  field("content", operand.content);
  field("dimensions", operand.dimensions);
  field("dtype_of", operand.dtype_of);
  field("factors", operand.factors);
  field("view_of", operand.view_of);
}

void fields(auto field, AttributeSignature& attribute) {
  field("name", attribute.name);
  field("kind", attribute.kind);
  field("choices", attribute.choices);
  field("words", attribute.words);
}

void fields(auto field, Signature& signature) {
  field("name", signature.name);
  field("formula", signature.formula);
  field("inputs", signature.inputs);
  field("outputs", signature.outputs);
  field("axis", signature.axis);
  field("combination", signature.combination);
  field("takes_integers", signature.takes_integers);
  field("needs_terms", signature.needs_terms);
  field("attributes", signature.attributes);
  field("optional_outputs", signature.optional_outputs);
  field("combined_input", signature.combined_input);
  field("squares_terms", signature.squares_terms);
  field("converts", signature.converts);
  field("steps", signature.steps);
  field("typical", signature.typical);
  field("dimension_names", signature.dimension_names);
  field("summed", signature.summed);
}

void fields(auto field, Domain& domain) {
  field("min_rank", domain.min_rank);
  field("max_rank", domain.max_rank);
  field("multiple_of", domain.multiple_of);
  field("max_elements", domain.max_elements);
  field("last_axis_only", domain.last_axis_only);
  field("same_shapes_only", domain.same_shapes_only);
  field("several_axes", domain.several_axes);
  field("strides", domain.strides);
  field("negative_strides", domain.negative_strides);
  field("offsets", domain.offsets);
  field("empty", domain.empty);
  field("in_place", domain.in_place);
  field("alignment", domain.alignment);
}

void fields(auto field, TargetInfo& target) {
  field("name", target.name);
  field("op", target.op);
  field("plugin", target.plugin);
  field("device", target.device);
  field("typings", target.typings);
  field("domain", target.domain);
  field("budget", target.budget);
  field("variants", target.variants);
  field("max_shapes", target.max_shapes);
  field("compiles", target.compiles);
  field("wave_width", target.wave_width);
  field("tags", target.tags);
  field("own_outputs", target.own_outputs);
  field("optional_outputs", target.optional_outputs);
  field("fixed", target.fixed);
  field("overwrites", target.overwrites);
  field("default_stream", target.default_stream);
  field("lasting_outputs", target.lasting_outputs);
  field("immutable_outputs", target.immutable_outputs);
  field("unavailable", target.unavailable);
  field("contract", target.contract);
}

void fields(auto field, Verdict& verdict) {
  field("outcome", verdict.outcome);
  field("symptom", verdict.symptom);
  field("reason", verdict.reason);
  field("detail", verdict.detail);
  field("counts", verdict.counts);
  field("errors", verdict.errors);
  field("relative_diff", verdict.relative_diff);
  field("worst", verdict.worst);
  field("first_wrong", verdict.first_wrong);
  field("repeatable", verdict.repeatable);
  field("unfenced", verdict.unfenced);
  field("sharp_outputs", verdict.sharp_outputs);
  field("blind_outputs", verdict.blind_outputs);
  field("target_seconds", verdict.target_seconds);
  field("total_seconds", verdict.total_seconds);
  field("warm_up_seconds", verdict.warm_up_seconds);
  field("profile", verdict.profile);
  field("error_map", verdict.error_map);
  field("fact", verdict.fact);
}

}  // namespace ulpfuzz
