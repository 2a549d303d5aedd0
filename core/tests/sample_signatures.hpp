// One op of each family, for the tests of layers that may not include the oracles.
#pragma once

#include <vector>

#include "core/case/signature.hpp"

namespace ulpfuzz {

inline const std::vector<Signature>& sample_signatures() {
  const OperandSignature each{"out", ShapeRule::broadcast};
  const OperandSignature reduced{"out", ShapeRule::reduced};
  const OperandSignature labels{"labels", ShapeRule::reduced, Content::index};
  const auto named = [](const char* name, ShapeRule rule, const char* dimensions) {
    return OperandSignature{name, rule, Content::real, dimensions};
  };
  const AttributeSignature stride{"stride", AttributeKind::stride};
  const AttributeSignature padding{"padding", AttributeKind::padding};
  const AttributeSignature dilation{"dilation", AttributeKind::dilation};
  static const std::vector<Signature> signatures = {
      {"exp", "", {{"x"}}, {each}},
      {"log", "", {{"x", ShapeRule::free, Content::positive}}, {each}},
      {"add", "", {{"a"}, {"b"}}, {each}, AxisRule::none, Combination::none, true},
      {"sum", "", {{"x"}}, {reduced}, AxisRule::several, Combination::sum, true},
      {"max", "", {{"x"}}, {reduced}, AxisRule::several, Combination::maximum, true, true},
      {"cumsum", "", {{"x"}}, {each}, AxisRule::one, Combination::sum, true},
      {"softmax", "", {{"x"}}, {each}, AxisRule::one, Combination::exponentials},
      {"cross_entropy",
       "",
       {{"x"}, labels},
       {reduced},
       AxisRule::last,
       Combination::exponentials,
       false,
       true},
      {"cross_entropy_grad",
       "",
       {{"probabilities", ShapeRule::free, Content::probability},
        labels,
        {"dy", ShapeRule::reduced}},
       {each},
       AxisRule::last,
       Combination::none,
       false,
       true},
      {.name = "layer_norm",
       .formula = "",
       .inputs = {{"x"}, {"weight", ShapeRule::last}},
       .outputs = {each},
       .axis = AxisRule::last,
       .combination = Combination::moments,
       .needs_terms = true,
       .attributes = {{"eps", AttributeKind::epsilon}},
       .optional_outputs = {{.name = "rstd", .shape = ShapeRule::reduced, .dtype_of = "compute"}}},
      {.name = "transpose",
       .formula = "",
       .inputs = {{"x"}},
       .outputs = {{"out", ShapeRule::permuted}},
       .attributes = {{"perm", AttributeKind::permutation}}},
      {.name = "gather",
       .formula = "",
       .inputs = {{"x"}, {"indices", ShapeRule::free, Content::index, "n"}},
       .outputs = {{"out", ShapeRule::gathered}},
       .axis = AxisRule::one,
       .needs_terms = true},
      {.name = "arange",
       .formula = "",
       .inputs = {named("start", ShapeRule::broadcast, "")},
       .outputs = {named("out", ShapeRule::free, "n")}},
      {.name = "matmul",
       .formula = "",
       .inputs = {named("a", ShapeRule::free, "*mk"), named("b", ShapeRule::free, "*kn")},
       .outputs = {named("out", ShapeRule::broadcast, "*mn")},
       .combination = Combination::products},
      {.name = "attention",
       .formula = "",
       .inputs = {named("q", ShapeRule::free, "bhld"), named("k", ShapeRule::free, "bHsd"),
                  named("v", ShapeRule::broadcast, "bHsd")},
       .outputs = {named("out", ShapeRule::broadcast, "bhld")},
       .combination = Combination::attention,
       .needs_terms = true,
       .attributes = {{"causal", AttributeKind::flag_off}, {"scale", AttributeKind::scale}}},
      {.name = "conv2d",
       .formula = "",
       .inputs = {named("x", ShapeRule::free, "nchw"), named("weight", ShapeRule::free, "oCrs")},
       .outputs = {named("out", ShapeRule::windowed, "noyx")},
       .combination = Combination::products,
       .needs_terms = true,
       .attributes = {stride, padding, dilation, {"groups", AttributeKind::groups}}},
      {.name = "max_pool2d",
       .formula = "",
       .inputs = {named("x", ShapeRule::free, "nchw")},
       .outputs = {named("out", ShapeRule::windowed, "ncyx")},
       .combination = Combination::maximum,
       .needs_terms = true,
       .attributes = {{"kernel", AttributeKind::kernel}, stride, padding, dilation}},
  };
  return signatures;
}

}  // namespace ulpfuzz
