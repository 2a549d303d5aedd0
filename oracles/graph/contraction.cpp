// A contraction is a product over all the labels, and a sum over some of them.
#include <cctype>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "oracles/graph/compose.hpp"

namespace ulpfuzz::traced {
namespace {

/// One character for each axis. Those that a `...` covers get digits, counted from the right.
std::string labels_of(std::string_view term, int rank) {
  const bool is_open = term.starts_with("...");
  std::string labels(term.substr(is_open ? 3 : 0));
  for (const char label : labels) {
    if (std::isalpha(static_cast<unsigned char>(label)) == 0 ||
        std::ranges::count(labels, label) > 1) {
      throw UsageError(
          fmt::format("write '{}' as different letters, after a ... if there are more axes", term));
    }
  }
  for (char digit = '0'; is_open && std::ssize(labels) < rank; ++digit) {
    labels.insert(labels.begin(), digit);
  }
  return labels;
}

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

}  // namespace

int einsum(Builder& builder, std::string_view subscripts, const std::vector<int>& operands) {
  const std::vector<std::string_view> sides = split(subscripts, "->");
  const std::vector<std::string_view> terms = split(sides.empty() ? "" : sides.front(), ",");
  if (sides.size() != 2 || terms.size() != operands.size() || terms.empty()) {
    throw UsageError("einsum needs subscripts for each operand and the result: \"ij,jk->ik\"");
  }
  std::vector<std::string> labels;
  int open_axes = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Node& node = builder[operands[i]];
    const std::string& own = labels.emplace_back(labels_of(terms[i], node.rank()));
    if (std::ssize(own) != node.rank()) {
      throw UsageError(fmt::format("the subscripts '{}' do not fit the shape {}", terms[i],
                                   builder.graph().spell(node.extents)));
    }
    open_axes = std::max(open_axes, node.rank() - static_cast<int>(labels_of(terms[i], 0).size()));
  }
  const int named = static_cast<int>(labels_of(sides[1], 0).size());
  const std::string kept = labels_of(sides[1], named + open_axes);

  // The result's last axis stays last if an operand's is, so that operands are read in order.
  const bool ends_kept = !kept.empty() && std::ranges::any_of(labels, [&](const std::string& own) {
    return own.ends_with(kept.back()) && own.size() > 1;
  });
  std::string order = kept;
  for (const std::string& own : labels) {
    for (const char label : own) {
      if (!has(order, label)) {
        const bool is_open = std::isdigit(static_cast<unsigned char>(label)) != 0;
        order.insert(
            is_open ? order.begin() + (label == own[0] ? 0 : 1) : order.end() - (ends_kept ? 1 : 0),
            label);
      }
    }
  }
  for (const char label : kept) {
    if (std::ranges::none_of(labels, [&](const std::string& own) { return has(own, label); })) {
      throw UsageError(fmt::format("no operand has the result's subscript {}", label));
    }
  }

  Axes summed;
  for (int axis = 0; axis < std::ssize(order); ++axis) {
    if (!has(kept, order[axis])) {
      summed.push_back(axis);
    }
  }
  int result = -1;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    std::vector<int> sources;
    for (const char label : order) {
      sources.push_back(has(labels[i], label) ? static_cast<int>(labels[i].find(label)) : -1);
    }
    const int factor = builder.arrange(operands[i], sources);
    if (i + 1 < operands.size() || summed.empty()) {
      result = result < 0 ? factor : builder.multiply(result, factor);
    } else {
      result = result < 0 ? builder.reduce(Fold::sum, factor, bits_of_axes(summed))
                          : builder.contract(result, factor, bits_of_axes(summed));
    }
  }
  for (auto axis = summed.rbegin(); axis != summed.rend(); ++axis) {
    result = builder.without_axis(result, *axis);
  }
  return result;
}

int matmul(Builder& builder, int a, int b) {
  const bool has_rows = builder[a].rank() > 1;
  const bool has_columns = builder[b].rank() > 1;
  const std::vector<Extent>& left = builder[a].extents;
  const std::vector<Extent>& right = builder[b].extents;
  if (left.empty() || right.empty() || left.back() != right.end()[has_columns ? -2 : -1] ||
      left.back().is_ellipsis()) {
    throw UsageError(fmt::format("the shapes {} and {} do not fit a matrix product",
                                 builder.graph().spell(left), builder.graph().spell(right)));
  }
  return einsum(
      builder,
      fmt::format("...{0}k,...k{1}->...{0}{1}", has_rows ? "i" : "", has_columns ? "j" : ""),
      {a, b});
}

}  // namespace ulpfuzz::traced
