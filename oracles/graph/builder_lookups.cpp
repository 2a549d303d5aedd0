// The Builder's nodes that take indices, sort, or convert to another format.
#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "oracles/graph/builder.hpp"

namespace ulpfuzz::traced {

int Builder::lookup(Node node, const Extent& length) {
  const Node& indices = (*this)[node.operands[0]];
  const Node& x = (*this)[node.operands[1]];
  if (!indices.is_whole) {
    throw UsageError("indices must be whole numbers; declare that input as index(n)");
  }
  bool fits = indices.rank() == x.rank();
  for (int axis = 0; fits && axis < x.rank(); ++axis) {
    const Extent& own = x.extents[axis];
    const Extent& other = indices.extents[axis];
    fits = own == other || own.is_one() || other.is_one() ||
           (axis == node.index && node.kind == Kind::gather);
    node.extents.push_back(axis == node.index ? length : (own.is_one() ? other : own));
  }
  if (!fits) {
    throw UsageError(fmt::format("indices of the shape {} do not fit the shape {}; add axes of 1",
                                 graph_.spell(indices.extents), graph_.spell(x.extents)));
  }
  return append(std::move(node));
}

int Builder::gather(int x, int indices, int axis) {
  const std::vector<Extent>& extents = (*this)[indices].extents;
  return lookup({.kind = Kind::gather, .operands = {indices, x}, .index = axis},
                axis < std::ssize(extents) ? Extent(extents[axis]) : Extent());
}

int Builder::scatter(int x, int indices, int axis, const Extent& length) {
  return lookup({.kind = Kind::scatter, .operands = {indices, x}, .index = axis}, length);
}

int Builder::sort(Node node, int x, const Extent& count) {
  if (!count.is_at_least(1)) {
    throw UsageError(fmt::format("a sort cannot give {} elements", graph_.spell(count)));
  }
  node.operands = {x};
  node.extents = (*this)[x].extents;
  node.extents[node.index] = count;
  node.type = node.kind == Kind::argsort ? Type::integer : Type::real;
  return append(std::move(node));
}

int Builder::convert(int x, const std::string& dtype_of) {
  const auto step = [&](Kind kind, int a, int b) {
    return pointwise({.kind = kind, .operands = {a, b}});
  };
  const auto* const dtype =
      std::ranges::find(all_dtypes, dtype_of, [](Dtype one) { return name_of(one); });
  if (dtype != all_dtypes.end() && is_integer(*dtype)) {
    return pointwise({.kind = Kind::wrap,
                      .operands = {function(Unary::trunc, x)},
                      .type = Type::integer,
                      .dtype_of = dtype_of,
                      .wraps = (*this)[x].type != Type::real});
  }
  if (const Coding coding = coding_named(dtype_of); coding != Coding::none) {
    // f4e2m1 saturates. Libraries differ in what they make of a value that a format has no place
    // for.
    const FloatFormat format = format_of(coding);
    const int least =
        constant(coding == Coding::f4e2m1 ? -format.largest : 2 * format.smallest_normal());
    int fits = 0;
    if (coding == Coding::f4e2m1) {
      const int above = step(Kind::maximum, function(Unary::negative, x), least);
      x = step(Kind::maximum, function(Unary::negative, above), least);
      fits = step(Kind::less_equal, constant(-2 * format.largest), x);
    } else {
      const int smallest = constant(format.smallest_normal());
      fits = step(Kind::maximum, step(Kind::less_equal, least, x), step(Kind::equal, x, smallest));
    }
    x = where(fits, x, function(Unary::unknown, constant(1)));
  }
  return pointwise({.kind = Kind::round, .operands = {x}, .dtype_of = dtype_of});
}

int Builder::unpack(int bytes, Coding coding) {
  const auto decoded = [&](int bits) {
    return pointwise(
        {.kind = Kind::decode, .operands = {bits}, .dtype_of = std::string(name_of(coding))});
  };
  if (coding != Coding::f4e2m1) {
    return coding == Coding::none ? bytes : decoded(bytes);
  }
  const int rank = (*this)[bytes].rank();
  const auto half = [&](BitOperation operation, int number) {
    const int bits = pointwise({.kind = Kind::bits,
                                .operands = {bytes, constant(number)},
                                .type = Type::integer,
                                .index = static_cast<int>(operation)});
    return with_new_axis(bits, rank);
  };
  const int low = half(BitOperation::bitwise_and, 15);
  return decoded(merge(join({low, half(BitOperation::right_shift, 4)}, rank)));
}

int Builder::pack(int x, Coding coding) {
  const int bits = pointwise({.kind = Kind::encode,
                              .operands = {x},
                              .type = Type::integer,
                              .dtype_of = std::string(name_of(coding))});
  if (coding != Coding::f4e2m1) {
    return bits;
  }
  const int rank = (*this)[x].rank();
  if (rank == 0) {
    throw UsageError("two f4e2m1 lie in a byte, so this needs an axis");
  }
  const int pairs = split(bits, 2);
  const auto half = [&](int place) {
    return without_axis(slice(pairs, rank, Extent::constant(place), Extent::constant(1), 1), rank);
  };
  const int low = half(0);
  return add(low, multiply(half(1), constant(16)));
}

}  // namespace ulpfuzz::traced
