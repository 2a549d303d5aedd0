// Each function returns the case with the values of its floating-point inputs changed in one way.
// Values that a case spells out change one by one. A pattern that draws its values is rescaled as a
// whole, so that it keeps its draws.
#pragma once

#include <functional>
#include <vector>

#include <ulpfuzz/float_format.hpp>

#include "core/case/case.hpp"

namespace ulpfuzz {

/// Ordinary values lie from 2^-20 to 2^20 in size.
inline constexpr int ordinary_exponent = 20;

using ValueMap = std::function<double(double value, const FloatFormat& format)>;

Case with_mapped_values(Case test, const ValueMap& map);

/// Moves each finite value's exponent to between `least` and `most`. Zeros stay.
Case with_exponents_within(Case test, int least, int most);

/// Replaces NaN and the infinities with small numbers.
Case without_special_values(Case test);

/// Replaces the infinities with the largest finite value to this power. NaN stays.
Case with_finite_extremes(Case test, double power);

/// Replaces each value that is not ordinary with the nearest one that is. A value is ordinary if it
/// is 0, or a normal number from 2^-20 to 2^20 in size, or -inf in a part of a line that the op
/// exponentiates.
Case with_ordinary_values(const Case& test, const Signature& signature);

/// Subtracts its mean from each input whose mean exceeds its spread.
Case centred(Case test);

/// The range of the magnitudes that the inputs can hold, without 0, NaN and the infinities. For a
/// pattern around 0, `least` is the size of most of its values.
struct Magnitudes {
  double least = 1;
  double most = 1;
};

Magnitudes magnitudes_of(const Case& test);

/// Whether an input draws from many binades, so that another range gives it other values.
bool draws_exponents(const Case& test);

/// Lists the values of each input that has at most `most_values` of them.
Case spelled_out(Case test, std::int64_t most_values);

/// Smaller cases that keep the input values behind one element of an output, smallest first. Each
/// has the extent 1 along all of that output's axes, or along all but one. An input that is not
/// constant has at most `most_values` values, which are listed.
std::vector<Case> slices_through(const Case& test, const Signature& signature, std::size_t output,
                                 const Shape& position, std::int64_t most_values);

}  // namespace ulpfuzz
