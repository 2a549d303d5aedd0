// What the oracles need from the rest of the harness.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <ulpfuzz/budget.hpp>

#include "core/case/case.hpp"
#include "core/shape/box.hpp"
#include "core/util/executor.hpp"

namespace ulpfuzz {

/// The inputs of a case as stored, by row-major index. Called from many threads.
class Inputs {
 public:
  virtual ~Inputs() = default;
  virtual void read(int input, std::span<const std::int64_t> indices, double* values) const = 0;
  virtual void read(int input, std::span<const std::int64_t> indices,
                    std::int64_t* values) const = 0;

  /// Reads a box of a floating-point input, if there is a quicker way than by its indices.
  virtual bool read_at_once(int /*input*/, const Box& /*box*/, double* /*values*/) const {
    return false;
  }
};

/// Whether no sound kernel gives the dtype's poison. It is a NaN with a payload of its own in
/// floats of 16 bits or more; other dtypes have no bits to spare.
inline bool has_distinct_poison(Dtype dtype) { return !is_integer(dtype) && bytes_of(dtype) > 1; }

/// What a target wrote. Called from many threads.
class Outputs {
 public:
  virtual ~Outputs() = default;

  /// The elements of a box, packed, valid until this thread's next call.
  virtual const void* fetch(int thread, int output, const Box& box) = 0;

  /// The bits that every element had before the call. None in place, or in unfenced memory.
  [[nodiscard]] virtual std::optional<std::uint64_t> poison(int output) const = 0;
};

/// The parts of one output that a device has left to the host.
struct Focus {
  std::vector<Range> ranges;  ///< Ascending, and apart.
  bool was_sampled = false;   ///< Set if even these parts cost too much to judge in full.

  [[nodiscard]] bool touches(const Range& range) const {
    const auto next = std::ranges::upper_bound(
        ranges, range.first, {}, [](const Range& one) { return one.first + one.count; });
    return next != ranges.end() && next->first < range.first + range.count;
  }
};

struct Problem {
  const Case& test;
  const Inputs& inputs;
  Executor& executor;
  bool flush_inputs = false;  ///< Read subnormal inputs as zero.
  bool may_sample = true;     ///< Leave out elements, if their oracle costs far more than they do.
  Budget budget = {};         ///< It sets the roundings of the steps of a graph.
  /// Null if no target has run. A graph follows the choices that it finds there.
  Outputs* outputs = nullptr;
  Focus* focus = nullptr;  ///< If set, elements outside it may be left out.

  [[nodiscard]] Problem on(Executor& other) const {
    return {test, inputs, other, flush_inputs, may_sample, budget, outputs, focus};
  }
};

}  // namespace ulpfuzz
