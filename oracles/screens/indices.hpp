// Coordinates as linear forms, so that views and reshapes cost a kernel little or nothing.
//
// A form is a constant plus multiples of variables. The first variables are the axes of the
// kernel's loop. The others are worked out for each element: a quotient, a clamped form, or an
// index that was read. A remainder is a form less a multiple of its quotient, so the quotient drops
// out again wherever the axes are adjacent in memory.
#pragma once

#include <compare>
#include <map>

#include "oracles/screens/program.hpp"

namespace ulpfuzz::screens {

struct Form {
  std::int64_t constant = 0;
  std::map<int, std::int64_t> multiples = {};  ///< By variable. None is 0.

  auto operator<=>(const Form&) const = default;

  /// Adds `factor` times another form.
  Form& add(const Form& other, std::int64_t factor);
};

/// A form for each axis.
using Point = std::array<Form, most_axes>;

struct Variable {
  enum class Kind { loop, quotient, clamped, read };

  Kind kind = Kind::loop;
  std::int64_t low = 0;
  std::int64_t high = 0;
  Form of = {};
  std::int64_t number = 0;  ///< The divisor, or the extent that it is clamped to.
};

class Variables {
 public:
  /// The loop goes over `space`, and backwards along the axes in `reversed`.
  Variables(const Region& space, unsigned reversed);

  [[nodiscard]] const Point& loop() const { return loop_; }
  [[nodiscard]] const Variable& operator[](int variable) const { return all_[variable]; }

  /// The least and the largest value that a form can have, or wider bounds.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> bounds(const Form& form) const;

  /// Rounded down.
  Form quotient(const Form& form, std::int64_t divisor);
  /// Moved into the range from 0 to `extent` - 1.
  Form clamped(const Form& form, std::int64_t extent);
  Form read(std::int64_t extent);

  /// The coordinates of the element with a row-major index.
  Point coordinates(Form index, const Coordinates& shape);

 private:
  Form declare(Variable variable);

  std::vector<Variable> all_;
  Point loop_;
};

/// The row-major index of a point in an array that holds `region`.
Form index_in(const Region& region, const Point& point);

}  // namespace ulpfuzz::screens
