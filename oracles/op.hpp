// An op: its signature, and the formula of each output in each tier.
#pragma once

#include <initializer_list>
#include <memory>
#include <tuple>

#include "oracles/formula.hpp"
#include "oracles/numbers/real.hpp"

namespace ulpfuzz {

namespace traced {
struct Graph;
}

template <class Real>
using FormulaOf = std::shared_ptr<const Formula<Real>>;

/// One element of an input.
struct Source {
  int input = 0;
  std::int64_t index = 0;
};

/// The first few input elements that an output element is made from.
using FindSources = std::function<std::vector<Source>(const Problem&, std::int64_t index)>;

struct Oracle {
  /// An output of indices has only the last.
  std::tuple<FormulaOf<double>, FormulaOf<Extended>, FormulaOf<Multi>, FormulaOf<std::int64_t>>
      formulas;
  FindSources sources = {};  ///< Empty if they lie on the element's own line.
  /// Empty for a built-in op.
  std::function<std::shared_ptr<const traced::Graph>(const Case&)> graph_of = {};

  template <class Real>
  [[nodiscard]] const Formula<Real>& formula() const {
    return *std::get<FormulaOf<Real>>(formulas);
  }

  [[nodiscard]] const AnyFormula& any_formula() const {
    const AnyFormula* const real = std::get<FormulaOf<double>>(formulas).get();
    return real != nullptr ? *real : formula<std::int64_t>();
  }
};

/// `make` takes a zero of a number type and gives the formula in that type.
template <class Make>
Oracle make_oracle(Make make, FormulaOf<std::int64_t> integers = nullptr) {
  return {{make(0.0), make(Extended{}), make(Multi{}), std::move(integers)}};
}

struct Op {
  Op(Signature own, Oracle oracle);

  Op&& with_optional(OperandSignature output, Oracle oracle) &&;
  Op&& with_sources(FindSources sources) &&;

  [[nodiscard]] const Oracle& oracle(const Operand& output) const;
  [[nodiscard]] const OperandSignature& rule(const Operand& output) const;

  Signature signature;
  std::vector<Oracle> oracles;  ///< Of the outputs, and then of the optional ones.
};

/// Each file in ops/ has one of these at namespace scope, which enters its ops in the catalogue.
struct Registration {
  Registration(std::initializer_list<Op> ops);
};

/// False if the catalogue has an op of that name.
bool enter_op(Op op);

const Op& find_op(std::string_view name);

/// Calls `visit` with a zero of the type that screens an output.
template <class Visit>
decltype(auto) with_screen_type(const Case& test, const Operand& output, Visit visit) {
  if (is_integer(output.dtype)) {
    return visit(std::int64_t{});
  }
  const auto is_f64 = [](const Operand& operand) { return operand.dtype == Dtype::f64; };
  if (std::ranges::any_of(test.inputs, is_f64) || is_f64(output) || test.dtype() == Dtype::i64) {
    return visit(Extended{});
  }
  return visit(0.0);
}

}  // namespace ulpfuzz
