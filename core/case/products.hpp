// Keeps the dimensions that are declared as products, such as `groups*c`, in step with their
// factors.
#pragma once

#include "core/case/case.hpp"

namespace ulpfuzz {

/// Call it after the dimension `changed` was set. A product that was set is rounded down to fit,
/// and its last dimension follows. Any other product follows its factors.
void fit_products(Case& test, const Signature& signature, char changed);

/// Throws UsageError unless each product fits its factors.
void validate_products(const Case& test, const Signature& signature);

}  // namespace ulpfuzz
