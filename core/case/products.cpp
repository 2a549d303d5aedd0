#include "core/case/products.hpp"

#include <cmath>

#include <fmt/format.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/util/errors.hpp"

namespace ulpfuzz {
namespace {

/// Of the factors that a case gives. It stops at `max_size`, since generators pass through any
/// size.
std::int64_t known_part(const Case& test, const Signature& signature,
                        const DimensionProduct& product) {
  double part = size_in(test, signature, {1, product.letters});
  for (const std::string& name : product.attributes) {
    const Attribute& attribute = attribute_of(test, name);
    part *= attribute.integers.empty() ? attribute.real : double(attribute.integers.front());
  }
  return std::llround(std::clamp(part, 1.0, static_cast<double>(max_size)));
}

}  // namespace

void fit_products(Case& test, const Signature& signature, char changed) {
  for (const DimensionProduct& product : signature.products) {
    if (product.letter == changed && !product.has_free_factor && !product.letters.empty()) {
      const char last = product.letters.back();
      set_named(test, signature, last, 1);
      const std::int64_t others = known_part(test, signature, product);
      set_named(test, signature, last,
                std::max(extent_named(test, signature, changed) / others, 1L));
    }
  }
  for (const DimensionProduct& product : signature.products) {
    const std::int64_t known = known_part(test, signature, product);
    const std::int64_t times =
        product.has_free_factor ? extent_named(test, signature, product.letter) / known : 1;
    set_named(test, signature, product.letter, std::max(times, 1L) * known);
  }
}

void validate_products(const Case& test, const Signature& signature) {
  for (const DimensionProduct& product : signature.products) {
    const std::int64_t known = known_part(test, signature, product);
    const std::int64_t extent = extent_named(test, signature, product.letter);
    if (product.has_free_factor ? extent % known != 0 : extent != known) {
      throw UsageError(fmt::format("the dimension {} is {}; make it {}{}",
                                   signature.dimension_names.at(product.letter - 'a'), extent,
                                   product.has_free_factor ? "a multiple of " : "", known));
    }
  }
}

}  // namespace ulpfuzz
