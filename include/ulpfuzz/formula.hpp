// Defining an op by its formula. docs/formulas.md gives the rules, which are those of NumPy.
//
//     namespace f = ulpfuzz::formula;
//     const f::Op bias_gelu("bias_gelu", "gelu(x + bias)", [] {
//       const f::Array x = f::input("x", "... n");
//       f::output("out", gelu(x + f::input("bias", "n")));
//     });
//
// These functions only write the steps down. ulpfuzz checks them when it loads the plugin.
#pragma once

#include <charconv>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <ulpfuzz/plugin.hpp>

namespace ulpfuzz::formula {

/// Where a step stands in the source.
struct Place {
  Place(const char* in = __builtin_FILE(), int at = __builtin_LINE())  // NOLINT(*-explicit-*)
      : text(std::string(in) + ":" + std::to_string(at)) {}

  std::string text;
};

namespace detail {

struct Script {
  std::string text;
  int steps = 0;
};

__attribute__((visibility("hidden"))) inline Script& script() {
  static Script instance;
  return instance;
}

inline void write(const Place& place, std::initializer_list<std::string_view> words) {
  std::string line;
  for (const std::string_view word : words) {
    line.append(word).append(" ");
  }
  for (std::string part : {"at " + place.text, line}) {
    for (char& letter : part) {
      letter = letter == '\n' ? ' ' : letter;
    }
    script().text += part + "\n";
  }
}

inline std::string spell(double number) {
  std::string text(32, ' ');
  text.resize(std::to_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return text;
}

}  // namespace detail

/// The result of a step. It has a meaning only within the formula that made it.
class Array {
 public:
  Array(const Place& place, std::initializer_list<std::string_view> words)
      : name_("%" + std::to_string(detail::script().steps++)) {
    detail::write(place, words);
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// An argument: an array or a number, and the place of the call.
struct Term {
  // NOLINTBEGIN(*-explicit-*)
  Term(const Array& array, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : place(file, line), name(array.name()) {}
  Term(double number, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : place(file, line), name(Array(place, {"constant", detail::spell(number)}).name()) {}
  // NOLINTEND(*-explicit-*)

  Place place;
  std::string name;
};

/// One axis, or for a reduction several: `-1`, `{-2, -1}`, `axis` or `all_axes`.
struct Axes {
  Axes(int number) : text(std::to_string(number)) {}  // NOLINT(*-explicit-*)
  /// `max(x, 0.0)` would reduce over axis 0. Write `maximum(x, 0.0)` to compare elements.
  template <class Real, std::enable_if_t<std::is_floating_point_v<Real>, int> = 0>
  Axes(Real) = delete;
  Axes(std::initializer_list<int> numbers) {
    for (const int number : numbers) {
      text += (text.empty() ? "" : ",") + std::to_string(number);
    }
  }
  explicit Axes(const char* word) : text(word) {}

  std::string text;
};

/// The n of an input with the axes `"... n ..."`, which each case chooses.
inline const Axes axis("axis");
inline const Axes all_axes("all");

enum Dims { dropdims, keepdims };

/// `axes` is such as `"... n"`, `"rows 2*half"` or `"... n: mask"`.
inline Array input(std::string_view name, std::string_view axes, const Place& place = {}) {
  return {place, {"input", name, axes}};
}

/// A real number that the target is given. Cases try each value; the first is the default.
inline Array attribute(std::string_view name, std::initializer_list<double> values,
                       const Place& place = {}) {
  std::string words;
  for (const double value : values) {
    words += detail::spell(value) + " ";
  }
  return {place, {"attribute", name, words}};
}

inline void output(std::string_view name, const Term& x) {
  detail::write(x.place, {"output", name, x.name});
}

#define ULPFUZZ_UNARY(function, verb) \
  inline Array function(const Term& x) { return {x.place, {verb, x.name}}; }
#define ULPFUZZ_BINARY(function, verb) \
  inline Array function(const Term& a, const Term& b) { return {b.place, {verb, a.name, b.name}}; }
#define ULPFUZZ_REDUCTION(function, verb)                                            \
  inline Array function(const Term& x, const Axes& axes, Dims dims = dropdims) {     \
    return {x.place, {verb, x.name, axes.text, dims == keepdims ? "keep" : "drop"}}; \
  }
#define ULPFUZZ_ALONG(function)                             \
  inline Array function(const Term& x, const Axes& along) { \
    return {x.place, {#function, x.name, along.text}};      \
  }

ULPFUZZ_UNARY(operator-, "negative")
ULPFUZZ_UNARY(operator!, "logical_not")
ULPFUZZ_UNARY(operator~, "invert")
ULPFUZZ_UNARY(floor, "floor")
ULPFUZZ_UNARY(ceil, "ceil")
ULPFUZZ_UNARY(rint, "rint")
ULPFUZZ_UNARY(round, "rint")
ULPFUZZ_UNARY(trunc, "trunc")
ULPFUZZ_UNARY(uniform_like, "uniform_like")
ULPFUZZ_UNARY(abs, "abs")
ULPFUZZ_UNARY(square, "square")
ULPFUZZ_UNARY(reciprocal, "reciprocal")
ULPFUZZ_UNARY(sqrt, "sqrt")
ULPFUZZ_UNARY(rsqrt, "rsqrt")
ULPFUZZ_UNARY(exp, "exp")
ULPFUZZ_UNARY(exp2, "exp2")
ULPFUZZ_UNARY(expm1, "expm1")
ULPFUZZ_UNARY(log, "log")
ULPFUZZ_UNARY(log2, "log2")
ULPFUZZ_UNARY(log1p, "log1p")
ULPFUZZ_UNARY(sin, "sin")
ULPFUZZ_UNARY(cos, "cos")
ULPFUZZ_UNARY(tanh, "tanh")
ULPFUZZ_UNARY(erf, "erf")
ULPFUZZ_UNARY(relu, "relu")
ULPFUZZ_UNARY(sigmoid, "sigmoid")
ULPFUZZ_UNARY(silu, "silu")
ULPFUZZ_UNARY(softplus, "softplus")
ULPFUZZ_UNARY(gelu, "gelu")
ULPFUZZ_UNARY(gelu_tanh, "gelu_tanh")
ULPFUZZ_UNARY(arange, "arange")
ULPFUZZ_UNARY(merge_last, "merge_last")

ULPFUZZ_BINARY(operator+, "add")
ULPFUZZ_BINARY(operator-, "subtract")
ULPFUZZ_BINARY(operator*, "multiply")
ULPFUZZ_BINARY(operator/, "divide")
ULPFUZZ_BINARY(operator<, "less")
ULPFUZZ_BINARY(operator<=, "less_equal")
ULPFUZZ_BINARY(operator>, "greater")
ULPFUZZ_BINARY(operator>=, "greater_equal")
ULPFUZZ_BINARY(operator==, "equal")
ULPFUZZ_BINARY(operator!=, "not_equal")
ULPFUZZ_BINARY(operator&, "and")
ULPFUZZ_BINARY(operator|, "or")
ULPFUZZ_BINARY(operator^, "bitwise_xor")
ULPFUZZ_BINARY(operator<<, "left_shift")
ULPFUZZ_BINARY(operator>>, "right_shift")
ULPFUZZ_BINARY(pow, "power")
ULPFUZZ_BINARY(maximum, "maximum")
ULPFUZZ_BINARY(minimum, "minimum")
ULPFUZZ_BINARY(floor_divide, "floor_divide")
ULPFUZZ_BINARY(matmul, "matmul")

// As in NumPy, `max` and `min` are reductions, and `amax` and `amin` are other names for them.
// `std` must be called with its namespace: `formula::std(x, -1)`.
ULPFUZZ_REDUCTION(sum, "sum")
ULPFUZZ_REDUCTION(mean, "mean")
ULPFUZZ_REDUCTION(max, "max")
ULPFUZZ_REDUCTION(min, "min")
ULPFUZZ_REDUCTION(amax, "max")
ULPFUZZ_REDUCTION(amin, "min")
ULPFUZZ_REDUCTION(argmax, "argmax")
ULPFUZZ_REDUCTION(argmin, "argmin")
ULPFUZZ_REDUCTION(var, "var")
ULPFUZZ_REDUCTION(std, "std")
ULPFUZZ_REDUCTION(logsumexp, "logsumexp")

ULPFUZZ_ALONG(cumsum)
ULPFUZZ_ALONG(cummax)
ULPFUZZ_ALONG(cummin)
ULPFUZZ_ALONG(softmax)
ULPFUZZ_ALONG(log_softmax)
ULPFUZZ_ALONG(expand_dims)
ULPFUZZ_ALONG(extent)

#undef ULPFUZZ_UNARY
#undef ULPFUZZ_BINARY
#undef ULPFUZZ_REDUCTION
#undef ULPFUZZ_ALONG

inline Array where(const Term& condition, const Term& a, const Term& b) {
  return {condition.place, {"where", condition.name, a.name, b.name}};
}

inline Array clip(const Term& x, const Term& low, const Term& high) {
  const Array raised = maximum(x, low);
  return {x.place, {"minimum", raised.name(), high.name}};
}

inline Array full_like(const Term& x, const Term& value) {
  const Array any_condition(x.place, {"equal", x.name, x.name});
  return {x.place, {"where", any_condition.name(), value.name, value.name}};
}

inline Array zeros_like(const Term& x) { return full_like(x, 0); }
inline Array ones_like(const Term& x) { return full_like(x, 1); }

/// Rounds to a dtype, to that of the input with this name, or to `"compute"`.
inline Array astype(const Term& x, std::string_view dtype) {
  return {x.place, {"astype", x.name, dtype}};
}

inline Array swapaxes(const Term& x, int a, int b) {
  return {x.place, {"swapaxes", x.name, std::to_string(a), std::to_string(b)}};
}

/// `x[start:stop:step]` along an axis. `{}` leaves a bound open.
inline Array slice(const Term& x, const Axes& along, const std::optional<Term>& start,
                   const std::optional<Term>& stop, int step = 1) {
  return {x.place,
          {"slice", x.name, along.text, start ? start->name : "none", stop ? stop->name : "none",
           std::to_string(step)}};
}

/// Reverses the order of the elements along one axis.
inline Array flip(const Term& x, const Axes& along) { return slice(x, along, {}, {}, -1); }

/// Cuts an axis into `count` parts of equal length.
inline std::vector<Array> split(const Term& x, int count, const Axes& along) {
  const Array whole = extent(x, along);
  const Array length(x.place, {"floor_divide", whole.name(), Term(count).name});
  std::vector<Array> parts;
  for (int i = 0; i < count; ++i) {
    const Array start = length * i;
    parts.push_back(slice(x, along, start, length * (i + 1)));
  }
  return parts;
}

/// `x[index]` along an axis. The axes of the index, if it is an array, take its place.
inline Array take(const Term& x, const Axes& along, const Term& index) {
  return {x.place, {"take", x.name, along.text, index.name}};
}

inline Array take_along_axis(const Term& x, const Term& indices, const Axes& along) {
  return {x.place, {"gather", x.name, indices.name, along.text}};
}

/// For each of `length` positions along an axis, the sum of x where `indices` names it.
inline Array scatter_add(const Term& x, const Term& indices, const Term& length,
                         const Axes& along) {
  return {x.place, {"scatter", x.name, indices.name, along.text, length.name}};
}

enum Ties { any_order, stable };

/// In rising order.
inline Array sort(const Term& x, const Axes& along) {
  return {x.place, {"sort", x.name, along.text, extent(x, along).name(), "rising", "sorted"}};
}

inline Array argsort(const Term& x, const Axes& along, Ties ties = any_order) {
  return {x.place,
          {"argsort", x.name, along.text, extent(x, along).name(), "rising",
           ties == stable ? "stable" : "sorted"}};
}

struct TopK {
  Array values;
  Array indices;
};

/// The k largest, largest first. Ties may come in any order.
inline TopK topk(const Term& x, const Term& k, const Axes& along) {
  return {{x.place, {"sort", x.name, along.text, k.name, "falling", "sorted"}},
          {x.place, {"argsort", x.name, along.text, k.name, "falling", "sorted"}}};
}

/// Makes two axes of the last, of which the second has `size` elements.
inline Array split_last(const Term& x, int size) {
  return {x.place, {"split_last", x.name, std::to_string(size)}};
}

namespace detail {

inline std::string names_of(std::initializer_list<Array> arrays) {
  std::string names;
  for (const Array& array : arrays) {
    names += array.name() + " ";
  }
  return names;
}

}  // namespace detail

inline Array concatenate(std::initializer_list<Array> arrays, const Axes& along,
                         const Place& place = {}) {
  return {place, {"concatenate", along.text, detail::names_of(arrays)}};
}

inline Array stack(std::initializer_list<Array> arrays, const Axes& along,
                   const Place& place = {}) {
  return {place, {"stack", along.text, detail::names_of(arrays)}};
}

/// The subscripts have no blanks: `"...ij,jk->...ik"`.
inline Array einsum(std::string_view subscripts, std::initializer_list<Array> arrays,
                    const Place& place = {}) {
  return {place, {"einsum", subscripts, detail::names_of(arrays)}};
}

/// Define these at namespace scope. Targets in any plugin can then name the op.
class Op {
 public:
  /// `about` is the line that `ulpfuzz list` shows. `formula` is called once.
  template <class Formula>
  Op(std::string_view name, std::string_view about, Formula formula, const Place& place = {}) {
    detail::script() = {};
    detail::write(place, {"op", name});
    detail::write(place, {"about", about});
    formula();
    text_ = detail::script().text;
    ulpfuzz::detail::registry().ops.push_back(text_.c_str());
  }

  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

 private:
  std::string text_;
};

}  // namespace ulpfuzz::formula
