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

/// Gives `terms` to the input that holds the op's terms, and `others` to each other real input. If
/// the op does not allow those values, the most similar allowed values are used.
Case with_values(Case test, const Signature& signature, const Values& terms, const Values& others);

/// How many terms each output element has; 1 for an elementwise op. Of several sums, the longest
/// counts.
std::int64_t term_count(const Case& test, const Signature& signature);

/// For each sum in the op, the case in which that sum is the longest, so that `with_terms` sets its
/// length. An op with one sum or none gives the case itself.
std::vector<Case> with_each_sum_longest(const Case& test, const Signature& signature);

/// Returns a contiguous case with the same op and attributes, about `terms` terms for each element,
/// and enough elements for statistics. If the op cannot have that many terms, their number stays.
Case with_terms(Case test, const Signature& signature, const TargetInfo& target,
                std::int64_t terms);

}  // namespace ulpfuzz
