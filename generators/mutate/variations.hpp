// Each function returns the case with one thing changed, for the experiments that find out why it
// fails. A result may be invalid or outside a domain, so check it with `is_runnable`.
#pragma once

#include "core/case/target.hpp"

namespace ulpfuzz {

/// Makes every operand row-major, and the op not in place. Offsets stay.
Case made_contiguous(Case test);

/// Sets every offset to 0.
Case made_aligned(Case test);

/// The places, in `extents_of`, whose extents kernels cut into vectors and tiles.
Shape tiled_places(const Case& test, const Signature& signature);

/// Rounds each of the `tiled_places` up to a multiple of `tile`.
Case rounded_up(Case test, const Signature& signature, std::int64_t tile);

bool has_special_values(const Case& test);

/// Replaces NaN and the infinities with ordinary numbers.
Case without_special_values(Case test);

/// Replaces the infinities with the largest finite values, and NaN with ordinary numbers.
Case with_finite_extremes(Case test);

/// The largest finite magnitude that a floating-point input can hold.
double largest_magnitude(const Case& test);

/// Multiplies each input that reaches above 1 by 2^-`halvings`.
Case with_magnitudes_halved(const Case& original, const Signature& signature, int halvings);

/// Multiplies the terms that the op adds by 2^-8, whatever their size.
Case with_smaller_terms(const Case& original, const Signature& signature);

/// Multiplies each literal value of a floating-point input by `factor`.
Case with_literals_scaled(Case test, double factor);

/// Replaces each literal subnormal with the largest subnormal of the same sign.
Case with_subnormals_raised(Case test);

/// Raises each tiny literal value to the least number that survives rounding to `bits` bits. A
/// `wide` pattern then starts from that number, and so draws other values.
Case with_subnormals_kept(Case test, int bits);

/// Gives `terms` to the input that holds the op's terms, and `others` to each other real input. If
/// the op does not allow those values, the most similar allowed values are used.
Case with_values(Case test, const Signature& signature, const Values& terms, const Values& others);

/// How many terms each output element has; 1 for an elementwise op.
std::int64_t term_count(const Case& test, const Signature& signature);

/// Changes only the number of terms, as far as the op and the domain allow.
Case with_term_count(Case test, const Signature& signature, const Domain& domain,
                     std::int64_t terms);

/// Returns a contiguous case with the same op and attributes, about `terms` terms for each element,
/// and enough elements for statistics. If the op cannot have that many terms, their number stays.
Case with_terms(Case test, const Signature& signature, const Domain& domain, std::int64_t terms);

}  // namespace ulpfuzz
