// What the device computes for one output: a graph of arrays that ends in each element's
// `Expectation`.
//
// Built-in ops (recipes.hpp) and the graphs of formulas and references (lowering.hpp) both become a
// Program. stages.hpp turns it into kernels. Shapes are padded with ones at the end, and an axis of
// extent 1 broadcasts.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "core/case/case.hpp"
#include "oracles/graph/run/region.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz::screens {

using traced::Coordinates;
using traced::most_axes;
using traced::Region;
using traced::Stride;

/// The host has to judge this output.
class Unsupported : public std::exception {};

struct Array {
  enum class Kind { input, number, position, apply, view, reshape, gather, fold, scan };

  Kind kind = Kind::number;
  std::vector<int> operands = {};  ///< Earlier arrays.
  Coordinates shape = traced::all_ones;
  int width = 1;  ///< The numbers in each element, if it may be kept in memory.
  /// C++ from the files of device/. `$0` and so on stand for the operands, and `k` for the
  /// `Limits`. For a fold of two operands, it gives their term.
  std::string text = {};
  std::string fold = {};  ///< Such as `Sum`.
  int index = 0;          ///< Of an input, or the axis of a gather.
  unsigned axes = 0;      ///< Of a fold or a scan: a bit for each.
  double number = 0;
  Coordinates starts = {};  ///< Of a view.
  std::vector<Stride> strides = {};
  bool clamps = false;    ///< A view that takes the nearest element where it leaves its operand.
  bool as_bits = false;   ///< An input of 16 bits that gives them, and not its values.
  bool reverses = false;  ///< A scan from the end.
  bool is_kept = false;   ///< It is worked out once and stored, as every fold is.
};

Coordinates padded(const Shape& shape);

class Program {
 public:
  explicit Program(const Problem& problem) : problem_(problem) {}

  [[nodiscard]] const Case& test() const { return problem_.test; }
  [[nodiscard]] const Array& operator[](int array) const { return arrays_[array]; }
  [[nodiscard]] int size() const { return static_cast<int>(arrays_.size()); }

  /// An input, in any shape of as many elements.
  int input(int number, const Coordinates& shape);
  int input(int number) { return input(number, padded(test().inputs[number].shape)); }
  /// `text` of each value of an input. A large input of 16 bits takes that from a table.
  int function_of_input(int number, const Coordinates& shape, const std::string& text);

  /// It is an argument of the kernels, so that its value is no part of their source.
  int number(double value);
  /// 0, 1, 2 and so on along an axis.
  int position(int axis, std::int64_t extent);
  int apply(std::string text, std::vector<int> operands, int width = 1);
  int keep(int array);

  int view(int array, const Coordinates& shape, const Coordinates& starts,
           std::vector<Stride> strides, bool clamps = false);
  int reshape(int array, const Coordinates& shape);
  /// The elements of `source` at the nearest positions along an axis to those in `indices`.
  int gather(int source, int indices, int axis);

  int fold(std::string fold, int terms, unsigned axes);
  /// The sum over some axes of `text` of two operands.
  int contract(std::string text, int width, int left, int right, unsigned axes);
  int scan(std::string fold, int terms, int axis, bool reverses = false);

  /// The shape that some arrays broadcast to.
  [[nodiscard]] Coordinates common_shape(const std::vector<int>& arrays) const;

  int result = 0;
  /// About how long the host takes for the same output, on one core.
  double host_seconds = 0;

 private:
  int add(Array array);
  int as_read(int number, int values);
  int folded(Array array);

  const Problem& problem_;
  std::vector<Array> arrays_;
};

/// Throws Unsupported.
Program program_of(const Problem& problem, int output);

}  // namespace ulpfuzz::screens
