// The steps of a formula that are made of several nodes. Axes are non-negative and ascending.
#pragma once

#include <string_view>

#include "oracles/graph/builder.hpp"

namespace ulpfuzz::traced {

using Axes = std::vector<int>;

unsigned bits_of_axes(const Axes& axes);

/// Each gives none if `verb` is not one of its kind. Those along axes keep them.
std::optional<int> unary_step(Builder& builder, std::string_view verb, int x);
std::optional<int> binary_step(Builder& builder, std::string_view verb, int a, int b);
int reduction_step(Builder& builder, std::string_view verb, int x, const Axes& axes);
int line_step(Builder& builder, std::string_view verb, int x, int axis);

inline constexpr std::array<std::string_view, 9> reduction_verbs = {
    "sum", "mean", "max", "min", "var", "std", "logsumexp", "argmax", "argmin"};
inline constexpr std::array<std::string_view, 5> line_verbs = {"cumsum", "cummax", "cummin",
                                                               "softmax", "log_softmax"};

/// Bounds are as in Python: they may be absent, or count from the end.
int sliced(Builder& builder, int x, int axis, std::optional<Extent> start,
           std::optional<Extent> stop, std::int64_t step);

/// `x[..., indices, ...]`: the axes of the indices replace one axis of x.
int selected(Builder& builder, int x, int indices, int axis);

/// `subscripts` has an explicit `->`.
int einsum(Builder& builder, std::string_view subscripts, const std::vector<int>& operands);
int matmul(Builder& builder, int a, int b);

}  // namespace ulpfuzz::traced
