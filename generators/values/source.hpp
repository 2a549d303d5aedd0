// An input's values on the host, many at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/case/case.hpp"
#include "core/shape/box.hpp"
#include "generators/values/program.hpp"

namespace ulpfuzz {

/// Refers to the case's list of values, so the case must outlive it. Reads are thread-safe.
class ValueSource {
 public:
  ValueSource(const Case& test, const Operand& input);

  [[nodiscard]] const ValueProgram& program() const { return program_; }

  /// The stored values of a floating-point input.
  void read(std::span<const std::int64_t> indices, double* values) const;
  /// The same for a box, if that needs no indices: the pattern is `uniform` or `normal`, no value
  /// can overflow, and no patch is near. Otherwise false.
  bool read_plain(const Box& box, double* values) const;
  /// The stored values of an integer input.
  void read(std::span<const std::int64_t> indices, std::int64_t* values) const;
  /// The stored bits of any input, packed as in memory.
  void read_bits(std::span<const std::int64_t> indices, void* packed) const;

 private:
  ValueProgram program_;
  std::shared_ptr<const std::vector<double>> sequence_;  ///< Of `distinct` and `offsets`.
};

}  // namespace ulpfuzz
