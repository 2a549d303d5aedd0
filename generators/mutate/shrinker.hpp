// Walks from a failing case to a simpler one that still fails.
#pragma once

#include <memory>
#include <optional>

#include "core/case/target.hpp"

namespace ulpfuzz {

/// An element of one of the op's outputs.
struct OutputPosition {
  std::size_t output = 0;
  Shape position;
};

/// The caller runs the candidates, and so decides how long to go on. The tree is made from the
/// case itself, not from the choices that generated it, so any case can shrink.
class Shrinker {
 public:
  /// If the failure has a `wrong_element`, the values behind that element are tried alone first.
  Shrinker(const Case& failing, const Signature& signature, const TargetInfo& target,
           const std::optional<OutputPosition>& wrong_element = {});
  Shrinker(Shrinker&&) noexcept;
  Shrinker& operator=(Shrinker&&) noexcept;
  ~Shrinker();

  /// A case within the domain that has not been offered before; none once the best is minimal.
  std::optional<Case> next_candidate();

  /// The last candidate failed in the same way, so shrinking goes on from there.
  void accept(const std::optional<OutputPosition>& wrong_element = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ulpfuzz
