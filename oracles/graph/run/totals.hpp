// The running state of a fold over some lines, which takes its terms a chunk at a time.
#pragma once

#include <span>

#include "oracles/graph/run/precision.hpp"
#include "oracles/graph/run/schedule.hpp"

namespace ulpfuzz::traced {

template <class Real>
class Totals {
 public:
  virtual ~Totals() = default;

  /// Takes the next terms of every line. `operands` hold the parts that broadcast to `terms`.
  virtual void add(const Region& terms, std::span<const SharedBlock<Real>> operands) = 0;
  /// Takes the state of the same lines over the terms that follow.
  virtual void merge(const Totals& later) = 0;
  /// One element for each line, in row-major order.
  [[nodiscard]] virtual Block<Real> block() const = 0;
};

/// Of a contraction, over a region of its result.
template <class Real>
std::unique_ptr<Totals<Real>> product_totals(const Schedule& schedule, int node,
                                             const Precision& precision, const Region& region);

}  // namespace ulpfuzz::traced
