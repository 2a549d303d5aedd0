// A case with one thing changed, for the experiments that find out why it fails. What these give
// may be invalid or outside a domain; `is_runnable` tells.
#pragma once

#include "core/case/target.hpp"

namespace ulpfuzz {

/// Row-major, and not in place. Offsets stay.
Case made_contiguous(Case test);

/// With no offsets.
Case made_aligned(Case test);

/// The places, in `extents_of`, whose extents kernels cut into vectors and tiles.
Shape tiled_places(const Case& test, const Signature& signature);

/// With each of those extents a multiple of `tile`.
Case rounded_up(Case test, const Signature& signature, std::int64_t tile);

bool has_special_values(const Case& test);

/// With ordinary numbers for NaN and the infinities.
Case without_special_values(Case test);

/// With the largest finite values for the infinities, and ordinary numbers for NaN.
Case with_finite_extremes(Case test);

/// The largest finite magnitude that a floating-point input can hold.
double largest_magnitude(const Case& test);

/// With the inputs that reach above 1 multiplied by 2^-`halvings`.
Case with_magnitudes_halved(const Case& original, const Signature& signature, int halvings);

/// With the terms that the op adds multiplied by 2^-8, whatever their size.
Case with_smaller_terms(const Case& original, const Signature& signature);

/// With each value that is written out multiplied by `factor`, unless it is an integer's.
Case with_literals_scaled(Case test, double factor);

/// With the largest subnormal number of its sign for each subnormal that is written out.
Case with_subnormals_raised(Case test);

/// With the least number that survives rounding to `bits` for each smaller one that is written out.
/// A `wide` pattern starts from there, and so draws other values.
Case with_subnormals_kept(Case test, int bits);

/// The input whose elements are the op's terms gets `terms`, and each other real one `others`,
/// or the most similar values that the op's contents allow.
Case with_values(Case test, const Signature& signature, const Values& terms, const Values& others);

/// How many terms each output element has; 1 for an elementwise op.
std::int64_t term_count(const Case& test, const Signature& signature);

/// The same but for the number of terms, as far as the op and the domain allow.
Case with_term_count(Case test, const Signature& signature, const Domain& domain,
                     std::int64_t terms);

/// The same op and attributes, contiguous, with about `terms` terms for each element and enough
/// elements to take statistics of. An op that cannot have that many keeps its own.
Case with_terms(Case test, const Signature& signature, const Domain& domain, std::int64_t terms);

}  // namespace ulpfuzz
