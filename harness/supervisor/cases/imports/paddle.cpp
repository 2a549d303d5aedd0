#include "harness/supervisor/cases/imports/paddle.hpp"

#include <algorithm>

#include "core/util/text.hpp"
#include "harness/supervisor/cases/imports/rules.hpp"

namespace ulpfuzz {
namespace {

/// Other modules, such as `paddle.sparse`, use the same names for other things.
std::string_view bare_name(std::string_view function) {
  for (const std::string_view module :
       {"paddle.nn.functional.", "paddle.incubate.nn.functional.", "paddle.Tensor.",
        "paddle.tensor.", "paddle.linalg.", "paddle."}) {
    if (function.starts_with(module)) {
      return function.substr(module.size());
    }
  }
  return function;
}

PaddleRule rule_for(std::string_view name, const PaddleCall& call) {
  for (const std::string_view wanted : {std::string_view(call.function), name}) {
    for (const std::vector<PaddleRule>& rules : {tensor_rules(), layer_rules()}) {
      for (const PaddleRule& rule : rules) {
        if (std::ranges::count(split(rule.functions, " "), wanted) > 0) {
          return rule;
        }
      }
    }
  }
  throw UsageError("ulpfuzz has no op for " + call.function);
}

/// Returns the backward pass of the call, with only the settings that the backward op uses.
Sketch gradient_of(const Sketch& forward, const Signature& signature) {
  Sketch sketch{signature.name, forward.dtype, {forward.shapes.front()}};
  for (const auto& [key, value] : forward.settings) {
    const std::string owner = key.substr(0, key.find('.'));
    if (key == "order") {
      sketch.settings["order"] = sketch.settings["out.order"] = value;
    } else if (owner == "out") {
      sketch.settings["dy" + key.substr(owner.size())] = value;
    } else if (key == "axis" ||
               std::ranges::count(signature.attributes, key, &AttributeSignature::name) > 0 ||
               std::ranges::count(signature.inputs, owner, &OperandSignature::name) > 0) {
      sketch.settings[key] = value;
    }
  }
  return sketch;
}

/// The values that Paddle's tools draw. PaddleAPITest keeps both operands of a division above 0.
std::string values_of(const PaddleCall& call, const Sketch& sketch) {
  const Dtype dtype = sketch.converted_from.value_or(sketch.dtype);
  if (call.is_benchmark) {
    return is_integer(dtype) ? "integers(0,99)" : "uniform(0,1)";
  }
  const bool divides = sketch.op == "div";
  if (!is_integer(dtype)) {
    return divides ? "uniform(0.5,1.5)" : "uniform(-0.5,0.5)";
  }
  if (bytes_of(dtype) == 1) {
    return divides ? "integers(1,99)" : "integers(0,99)";
  }
  return divides ? "integers(1,65534)" : "integers(-65535,65534)";
}

std::string line_of(Sketch sketch, const Signature& signature, const PaddleCall& call) {
  // Labels, probabilities and what must be positive keep their defaults, which are valid.
  for (const OperandSignature& input : signature.inputs) {
    if (input.content == Content::real) {
      sketch.settings.try_emplace(input.name + ".values", values_of(call, sketch));
    }
  }
  std::string line = sketch.op + " " + std::string(name_of(sketch.dtype));
  for (const Shape& shape : sketch.shapes) {
    line += (&shape == &sketch.shapes.front() ? " " : ",") + to_string(shape);
  }
  for (const auto& [key, value] : sketch.settings) {
    if (value.empty()) {
      throw UsageError("it gives no " + key);
    }
    line.append(" ").append(key).append("=").append(value);
  }
  return line;
}

}  // namespace

std::vector<std::string> case_lines_of(const PaddleCall& call, std::optional<Dtype> retyped,
                                       const std::vector<Signature>& signatures) {
  std::string_view name = bare_name(call.function);
  const bool in_place = name.ends_with('_') && !name.ends_with("__");
  name.remove_suffix(in_place ? 1 : 0);
  const PaddleRule rule = rule_for(name, call);
  std::vector<std::string> lines;
  std::vector<std::string> gradients;
  for (const std::string_view op : split(rule.ops.empty() ? name : rule.ops, " ")) {
    Arguments arguments(call, rule.parameters, retyped);
    Sketch sketch{.op = std::string(op), .in_place = in_place};
    rule.apply(arguments, sketch);
    arguments.finish();
    const Signature& signature = find_signature(signatures, sketch.op);
    if (sketch.in_place) {
      sketch.settings["inplace"] = signature.inputs.front().name;
    }
    lines.push_back(line_of(sketch, signature, call));
    const auto gradient = std::ranges::find(signatures, sketch.op + "_grad", &Signature::name);
    if (gradient != signatures.end()) {
      gradients.push_back(line_of(gradient_of(sketch, *gradient), *gradient, call));
    }
  }
  lines.insert(lines.end(), gradients.begin(), gradients.end());
  return lines;
}

}  // namespace ulpfuzz
