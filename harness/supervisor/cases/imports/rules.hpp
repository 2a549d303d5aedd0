// How Paddle's functions become ops. A rule throws UsageError if the call has no equivalent.
#pragma once

#include "harness/supervisor/cases/imports/arguments.hpp"

namespace ulpfuzz {

/// The parts of a case line.
struct Sketch {
  std::string op;  ///< Starts as the op in the rule's table. The rule may change it.
  Dtype dtype = Dtype::f32;
  std::vector<Shape> shapes = {};
  std::map<std::string, std::string> settings = {};
  bool in_place = false;
  /// The dtype of the call's tensors, if Paddle converts them to `dtype` before it computes.
  std::optional<Dtype> converted_from = {};

  void lead_with(const PaddleTensor& tensor) {
    dtype = tensor.dtype;
    shapes = {tensor.shape};
  }

  void set(const std::string& key, const Shape& numbers) {
    std::string& text = settings[key];
    for (const std::int64_t number : numbers) {
      text += (text.empty() ? "" : ",") + std::to_string(number);
    }
  }

  void set_dtype(const std::string& operand, Dtype own, Dtype usual) {
    if (own != usual) {
      settings[operand + ".dtype"] = name_of(own);
    }
  }
};

struct PaddleRule {
  /// Paddle's function names, separated by spaces. A name that includes its module takes
  /// precedence.
  std::string_view functions;
  std::string_view ops;  ///< Several for a family of PaddlePaddle/benchmark.
  /// In Paddle's order, up to `name`, each with its aliases: `x|input axis|dim`. A rule asks for an
  /// argument by the first name.
  std::string_view parameters;
  void (*apply)(Arguments&, Sketch&);
};

/// Elementwise ops, those along an axis, and movement.
std::vector<PaddleRule> tensor_rules();
/// Norms, losses, matrices and windows.
std::vector<PaddleRule> layer_rules();

/// Returns the axis counted from 0. Throws UsageError if the shape has no such axis.
std::int64_t axis_within(std::int64_t axis, const Shape& shape);

}  // namespace ulpfuzz
