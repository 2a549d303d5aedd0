// Faults often need two things at once, such as a special value and a long line. Independent draws
// meet few such pairs, so some cases are aimed at them.
//
// A case has three traits: the size class of its lines, the pattern of the values that its op
// combines, and its layout. The aimed cases go through the rows of a table in which every pair of
// two traits appears.
#pragma once

#include <functional>
#include <string>

#include "core/case/target.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

class Combinations {
 public:
  Combinations(const TargetInfo& target, const Signature& signature, Dtype dtype);

  /// As `Result::combinations` is before any case has run.
  [[nodiscard]] std::string wanted() const;

  /// A form with the size class and the layout of a row, from those that `draw_form` gives.
  [[nodiscard]] Case form(Draw& draw, std::int64_t row,
                          const std::function<Case()>& draw_form) const;

  /// Gives a case the values of a row.
  void set_values(Draw& draw, std::int64_t row, Case& test) const;

 private:
  const TargetInfo& target_;
  const Signature& signature_;
  /// The classes of each trait that the target takes.
  std::vector<int> sizes_;
  std::vector<int> patterns_;
  std::vector<int> layouts_;
};

/// Marks the pairs of a case in `Result::combinations`.
void note_combinations(const Case& test, const Signature& signature, std::string& combinations);

/// Gives inputs of one shape the same few values, so that ties and special values meet at one
/// place.
void draw_shared_values(Draw& draw, Case& test, const Signature& signature);

}  // namespace ulpfuzz
