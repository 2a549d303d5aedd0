#include "oracles/catalogue.hpp"

#include <algorithm>
#include <map>

#include <ulpfuzz/errors.hpp>

#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

std::map<std::string, Op, std::less<>>& catalogue() {
  static std::map<std::string, Op, std::less<>> ops;
  return ops;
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
  const auto& optional = signature.optional_outputs;
  const auto found = std::ranges::find(optional, output.name, &OperandSignature::name);
  return oracles[found == optional.end() ? 0 : 1 + (found - optional.begin())];
}

const OperandSignature& Op::rule(const Operand& output) const {
  const auto& optional = signature.optional_outputs;
  const auto found = std::ranges::find(optional, output.name, &OperandSignature::name);
  return found == optional.end() ? signature.outputs.front() : *found;
}

Registration::Registration(std::initializer_list<Op> ops) {
  for (const Op& op : ops) {
    catalogue().emplace(op.signature.name, op);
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
