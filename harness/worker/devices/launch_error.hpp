// The error of a kernel launch on the cpu device.
#pragma once

#include <stdexcept>
#include <string>

#include "core/case/verdict.hpp"

namespace ulpfuzz {

/// The launch was refused, or its threads could not finish. The device is still usable.
class LaunchError : public std::runtime_error {
 public:
  LaunchError(Fact fact, const std::string& what) : std::runtime_error(what), fact_(fact) {}
  [[nodiscard]] Fact fact() const { return fact_; }

 private:
  Fact fact_;
};

}  // namespace ulpfuzz
