// The extents that a case is free to choose, and the shapes that follow from them.
#pragma once

#include <string>

#include "core/case/case.hpp"

namespace ulpfuzz {

/// Calls `visit(operand, its signature)` for each operand that a case line speaks of.
template <class AnyCase, class Visit>
void for_each_operand(AnyCase& test, const Signature& signature, Visit visit) {
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    visit(test.inputs[i], signature.inputs[i]);
  }
  for (std::size_t i = 0; i < signature.outputs.size(); ++i) {
    visit(test.outputs[i], signature.outputs[i]);
  }
}

/// The signature of the operand whose shape a case line gives first.
const OperandSignature& leading_rule(const Signature& signature);

inline bool broadcasts(const OperandSignature& rule) { return rule.dimensions.starts_with('*'); }

inline int named_rank(const OperandSignature& rule) {
  return static_cast<int>(rule.dimensions.size()) - (broadcasts(rule) ? 1 : 0);
}

/// How many times its dimension the named axis is that lies `back` from the end, counted from 1.
inline std::int64_t factor_of(const OperandSignature& rule, int back) {
  return rule.factors.empty() ? 1 : rule.factors.end()[-back];
}

/// The shape of this rank in which every dimension is `extent`.
Shape uniform_shape(const OperandSignature& rule, int rank, std::int64_t extent);

/// An operand's axes as its op names them: `*`, `n`, `2*half`.
std::vector<std::string> axis_names(const Signature& signature, const OperandSignature& rule);

/// Others can have the output's shape by chance, but are no place for it.
inline bool corresponds_to_output(const OperandSignature& input, const Signature& signature) {
  return (input.shape == ShapeRule::free || input.shape == ShapeRule::broadcast) &&
         input.dimensions == signature.outputs.front().dimensions &&
         input.factors == signature.outputs.front().factors &&
         input.computed == signature.outputs.front().computed;
}

/// The named dimensions of the free operands, each once, in the order in which they appear.
std::string letters_of(const Signature& signature);

/// Whether it has a named dimension, or an axis of a fixed length.
bool has_named_axes(const Signature& signature);

/// The length of a dimension, in the first free operand that has it.
std::int64_t extent_named(const Case& test, const Signature& signature, char wanted);
/// Sets it in the free operands, and changes nothing else.
void set_named(Case& test, const Signature& signature, char wanted, std::int64_t value);

/// In floating point, since it may pass any integer.
double size_in(const Case& test, const Signature& signature, const StepSize& size);

/// The broadcast of the free operands' `*` axes. Throws UsageError if one has the wrong rank.
Shape common_shape(const Case& test, const Signature& signature);

/// The common shape, and then an extent for each of `letters_of`.
Shape extents_of(const Case& test, const Signature& signature);

/// For each axis of an operand of this rank, its place in `extents_of`; -1 if it counts windows
/// or never changes.
Shape places_of(const Case& test, const Signature& signature, const OperandSignature& rule,
                int rank);

/// The shape of an operand that is not free.
Shape derived_shape(const Case& test, const Signature& signature, const OperandSignature& rule);

/// Sets the shapes that follow from the free ones, and the layout of an in-place output.
void derive_shapes(Case& test, const Signature& signature);

/// Gives a free operand that a line leaves out the extents of the first, as far as they fit.
Shape implied_shape(const Case& test, const Signature& signature, const OperandSignature& rule);

/// Changes one of `extents_of` in every operand. Dimensions that are grouped with it are rounded
/// down to fit, and a default scale follows.
void set_extent(Case& test, const Signature& signature, int place, std::int64_t extent);

/// Throws UsageError unless the named dimensions agree, and the groups and the window fit them.
void validate_dimensions(const Case& test, const Signature& signature);

}  // namespace ulpfuzz
