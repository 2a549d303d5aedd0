#include "oracles/catalogue.hpp"

#include <algorithm>
#include <map>

#include "core/util/errors.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

std::map<std::string, Op, std::less<>>& catalogue() {
  static std::map<std::string, Op, std::less<>> ops;
  return ops;
}

/// Among the outputs, and then the optional ones.
std::size_t place_of(const Signature& signature, const Operand& output) {
  const auto among = [&](const std::vector<OperandSignature>& rules) -> std::size_t {
    return std::ranges::find(rules, output.name, &OperandSignature::name) - rules.begin();
  };
  const std::size_t place = among(signature.outputs);
  return place < signature.outputs.size() ? place : place + among(signature.optional_outputs);
}

}  // namespace

Op::Op(Signature own, Oracle oracle) : signature(std::move(own)), oracles{std::move(oracle)} {
  signature.takes_integers = std::get<FormulaOf<std::int64_t>>(oracles[0].formulas) != nullptr;
}

Op&& Op::with_optional(OperandSignature output, Oracle oracle) && {
  signature.optional_outputs.push_back(std::move(output));
  oracles.push_back(std::move(oracle));
  return std::move(*this);
}

Op&& Op::with_sources(FindSources sources) && {
  oracles.back().sources = std::move(sources);
  return std::move(*this);
}

const Oracle& Op::oracle(const Operand& output) const {
  return oracles.at(place_of(signature, output));
}

const OperandSignature& Op::rule(const Operand& output) const {
  const std::size_t place = place_of(signature, output);
  const std::size_t required = signature.outputs.size();
  return place < required ? signature.outputs[place] : signature.optional_outputs[place - required];
}

bool enter_op(Op op) {
  const std::string name = op.signature.name;
  return catalogue().emplace(name, std::move(op)).second;
}

Registration::Registration(std::initializer_list<Op> ops) {
  for (const Op& op : ops) {
    enter_op(op);
  }
}

const Op& find_op(std::string_view name) {
  const auto found = catalogue().find(name);
  if (found == catalogue().end()) {
    throw UsageError("there is no oracle for the op " + std::string(name));
  }
  return found->second;
}

std::vector<Signature> op_signatures() {
  std::vector<Signature> signatures;
  for (const auto& [name, op] : catalogue()) {
    signatures.push_back(op.signature);
  }
  return signatures;
}

}  // namespace ulpfuzz
