#include "oracles/catalogue.hpp"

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
