// Reads the operands and the attributes of an op. All of it throws UsageError.
#pragma once

#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "oracles/graph/builder.hpp"

namespace ulpfuzz::traced {

/// What is left of a step's line.
struct Words {
  std::string_view rest;

  [[nodiscard]] bool has_more() const { return !trimmed(rest).empty(); }
  [[nodiscard]] std::string_view peek() const { return Words(*this).next(); }

  std::string_view next() {
    if (!has_more()) {
      throw UsageError("this step lacks an argument");
    }
    return next_word(rest);
  }
};

/// Names are in lower case, since case lines are read so.
std::string checked_name(std::string_view kind, std::string_view word);

std::int64_t fixed_length(std::string_view word, std::int64_t least = 1);

class Declarations {
 public:
  Declarations(Graph& graph, Builder& builder) : graph_(graph), builder_(builder) {}

  /// Call it first, with the whole text. It finds the dimensions that have to be even.
  void find_pairs(std::string_view text);

  /// Its name and axes, and after a colon any of: what it holds, and its dtype. Gives the node.
  int input(Words& words, const std::string& place);
  int attribute(Words& words);
  /// An attribute whose values are whole numbers, truth values or words.
  int choice(Words& words);
  /// `words` may give the output's dtype.
  void output(std::string_view name, int node, Words& words, const std::string& place);

  /// Takes each output's own rounding off, since the budget's `ulps` cover that, or packs the
  /// output.
  void finish_outputs();

  /// Reads a line in which a reference describes its outputs or its steps. Returns false if the
  /// verb is of another kind.
  bool read_outline(std::string_view verb, Words& words, const std::string& place);
  [[nodiscard]] const std::optional<Outline>& outline() const { return outline_; }

  /// As `OperandSignature::dtype_of` has it.
  [[nodiscard]] std::string dtype(std::string_view name) const;

 private:
  /// Reads `NAME AXES: KINDS`.
  Declared operand(Words& words, const std::string& place);
  void read_kind(std::string_view kind, Declared& operand);
  Extent extent_named(std::string_view text, bool is_first);
  char letter_named(std::string_view text);
  /// Reads `3*{n,2,2,1,0}`, a number times the factors of an `AxisFactor`. Returns the number.
  Extent computed_extent(std::string_view text, int axis, std::vector<AxisFactor>& factors);
  /// Of an operand or an attribute, which a case line and a target's parameters share.
  std::string own_name(std::string_view word);

  Graph& graph_;
  Builder& builder_;
  std::vector<std::string> names_;
  std::vector<std::string> in_pairs_;
  std::optional<Outline> outline_;
};

}  // namespace ulpfuzz::traced
