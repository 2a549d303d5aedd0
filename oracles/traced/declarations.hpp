// Reads the operands and the attributes of a traced formula. All of it throws UsageError.
#pragma once

#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "oracles/traced/builder.hpp"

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

std::int64_t fixed_length(std::string_view word);

class Declarations {
 public:
  Declarations(Graph& graph, Builder& builder) : graph_(graph), builder_(builder) {}

  /// Its name and axes, and after a colon any of: what it holds, and its dtype. Gives the node.
  int input(Words& words, const std::string& place);
  int attribute(Words& words);
  void output(std::string_view name, int node, const std::string& place);

  /// As `OperandSignature::dtype_of` has it.
  [[nodiscard]] std::string dtype(std::string_view name) const;

 private:
  Extent extent_named(std::string_view text, bool is_first);
  /// Of an operand or an attribute, which a case line and a target's parameters share.
  std::string own_name(std::string_view word);

  Graph& graph_;
  Builder& builder_;
  std::vector<std::string> names_;
};

}  // namespace ulpfuzz::traced
