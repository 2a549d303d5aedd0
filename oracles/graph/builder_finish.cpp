// What the Builder works out from how each node is used.
#include <map>

#include "oracles/graph/builder.hpp"

namespace ulpfuzz::traced {

// Whether a step has no error at all matters only where a jump follows it, and is costly to check.
// A comparison looks back only through steps that scale. A kernel may have moved a term across it.
void Builder::mark_exact_steps() {
  enum Reach : char { none, scalings, additions };
  std::vector<Node>& nodes = graph_.nodes;
  std::vector<Reach> reach(nodes.size(), none);
  for (std::ptrdiff_t number = std::ssize(nodes) - 1; number >= 0; --number) {
    Node& node = nodes[number];
    const bool is_function = node.kind == Kind::function;
    const bool passes =
        node.kind == Kind::add
            ? reach[number] == additions
            : (!is_fold(node.kind) || node.fold == Fold::maximum) && node.kind != Kind::scatter;
    Reach own = passes ? reach[number] : none;
    node.may_be_exact = own != none && is_pointwise(node.kind);
    if (node.kind == Kind::round || (is_function && gives_whole(node.function)) ||
        (is_function && node.function == Unary::exp2 && own != none)) {
      own = additions;
    } else if (node.kind >= Kind::less && node.kind <= Kind::equal) {
      own = scalings;
    } else if (is_function && node.function > Unary::reciprocal && node.function != Unary::log2) {
      own = none;
    }
    for (const int operand : node.operands) {
      reach[operand] = std::max(reach[operand], own);
    }
  }
}

// An array that is filled a slice at a time reaches the same nodes by very many ways.
int Builder::before_rounding(int x, const std::string& dtype_of) {
  std::map<int, int> replaced;
  for (std::vector<int> open = {x}; !open.empty();) {
    const int number = open.back();
    open.pop_back();
    if (replaced.emplace(number, number).second && is_move((*this)[number].kind)) {
      std::ranges::copy((*this)[number].operands, std::back_inserter(open));
    }
  }
  for (auto& [number, replacement] : replaced) {
    Node node = (*this)[number];
    if ((node.kind == Kind::round || node.kind == Kind::narrow) && node.dtype_of == dtype_of) {
      replacement = node.operands[0];
    } else if (is_move(node.kind)) {
      for (int& operand : node.operands) {
        operand = replaced.at(operand);
      }
      replacement = node.operands == (*this)[number].operands ? number : append(std::move(node));
    }
  }
  return replaced.at(x);
}

void Builder::finish() {
  std::vector<Node>& nodes = graph_.nodes;
  const auto behind_moves = [&](int number) -> Node& {
    while (nodes[number].only_arranges || nodes[number].kind == Kind::reshape) {
      number = nodes[number].operands[0];
    }
    return nodes[number];
  };
  const auto sums = [](const Node& node) {
    return (is_fold(node.kind) && is_sum(node.fold)) || node.kind == Kind::scatter;
  };
  for (Node& node : nodes) {
    for (const int operand : node.operands) {
      Node& used = behind_moves(operand);
      const bool adds = node.kind == Kind::add || (sums(node) && node.kind != Kind::contract);
      used.may_regroup = used.may_regroup || (adds && used.kind == Kind::add);
      node.extends_sum = node.extends_sum || (node.kind == Kind::add && sums(used));
    }
    for (std::size_t k = 0; node.kind == Kind::product && k < node.operands.size(); ++k) {
      const Node& factor = behind_moves(node.operands[k]);
      const bool divides = factor.kind == Kind::function && factor.function == Unary::reciprocal;
      node.divisors |= divides ? 1U << k : 0;
    }
  }
  mark_exact_steps();
  std::vector<int> results;
  for (const Declared& output : graph_.outputs) {
    results.insert(results.end(), {output.node, output.following});
  }
  // A sum that is scaled afterwards is never exact: a kernel may scale each term instead.
  for (const int number : results) {
    Node& result = behind_moves(number);
    if (is_fold(result.kind) && result.fold == Fold::sum) {
      result.may_be_exact = true;
      Node& terms = behind_moves(result.operands[0]);
      terms.may_be_exact = terms.may_be_exact || terms.kind == Kind::product;
    }
  }
}

}  // namespace ulpfuzz::traced
