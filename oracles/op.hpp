// An op: its signature, and its formula in each tier.
#pragma once

#include <initializer_list>
#include <memory>
#include <tuple>

#include "oracles/formula.hpp"
#include "oracles/numbers/real.hpp"

namespace ulpfuzz {

template <class Real>
using FormulaOf = std::shared_ptr<const Formula<Real>>;

struct Op {
  Signature signature;
  std::tuple<FormulaOf<double>, FormulaOf<Extended>, FormulaOf<Multi>, FormulaOf<std::int64_t>>
      formulas;

  template <class Real>
  [[nodiscard]] const Formula<Real>& formula() const {
    return *std::get<FormulaOf<Real>>(formulas);
  }
};

/// `make` takes a zero of a number type and gives the formula in that type.
template <class Make>
Op make_op(Signature signature, Make make, FormulaOf<std::int64_t> integers = nullptr) {
  signature.takes_integers = integers != nullptr;
  return {std::move(signature), {make(0.0), make(Extended{}), make(Multi{}), std::move(integers)}};
}

/// Each file in ops/ has one of these at namespace scope, which enters its ops in the catalogue.
struct Registration {
  Registration(std::initializer_list<Op> ops);
};

const Op& find_op(std::string_view name);

/// Calls `visit` with a zero of the type that screens the case.
template <class Visit>
decltype(auto) with_screen_type(const Case& test, Visit visit) {
  if (is_integer(test.dtype())) {
    return visit(std::int64_t{});
  }
  const auto is_f64 = [](const Operand& operand) { return operand.dtype == Dtype::f64; };
  if (std::ranges::any_of(test.inputs, is_f64) || std::ranges::any_of(test.outputs, is_f64)) {
    return visit(Extended{});
  }
  return visit(0.0);
}

}  // namespace ulpfuzz
