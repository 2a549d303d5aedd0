// Which input elements lie behind each element of a product of matrices, a convolution or a pool.
// The output's elements are lines, and their terms are the steps.
#pragma once

#include "core/case/attributes.hpp"
#include "oracles/evaluate/lines.hpp"

namespace ulpfuzz {

/// For each term of a tile. An index is -1 where a window lies over the padding.
struct Taps {
  Indices first;
  Indices second = {};  ///< In the second input, or the count of the window that `first` names.
};

Taps matmul_taps(const Case& test, const TilePlace& place);
LineGeometry matmul_lines(const Case& test);

Taps convolution_taps(const Case& test, const TilePlace& place);
LineGeometry convolution_lines(const Case& test);

Taps pool_taps(const Case& test, const TilePlace& place);
LineGeometry pool_lines(const Case& test);

/// The elements of dy whose windows cover each element of x.
Taps pool_gradient_taps(const Case& test, const TilePlace& place);
LineGeometry pool_gradient_lines(const Case& test);

/// What an average divides by, for some elements of a pool's output.
Indices window_counts(const Case& test, const Range& outputs);

using FindTaps = Taps (*)(const Case&, const TilePlace&);

/// The first few terms, as elements of the input `first` and, if it is not negative, `second`.
FindSources tap_sources(FindTaps taps, FindLines lines, int first, int second);

/// `padding` where the index is -1.
template <class Real>
Tile<Real> values_at_taps(const Reader<Real>& reader, int input, const Indices& taps,
                          double padding) {
  const Tile<Real> values = reader.values(
      input, elementwise([](std::int64_t index) { return index < 0 ? 0 : index; }, taps));
  return elementwise(
      [padding](Real v, std::int64_t index) { return index < 0 ? Real(padding) : v; }, values,
      taps);
}

}  // namespace ulpfuzz
