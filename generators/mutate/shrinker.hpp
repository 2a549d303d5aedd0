// Walks from a failing case to a simpler one that still fails.
#pragma once

#include <memory>
#include <optional>

#include "core/case/target.hpp"

namespace ulpfuzz {

/// The caller runs the candidates, and so decides how long to go on. The tree is made from the
/// case itself, not from the choices that generated it, so any case can shrink.
class Shrinker {
 public:
  /// `wrong_element` is a position in the first output, if the failure has one.
  Shrinker(const Case& failing, const Signature& signature, const TargetInfo& target,
           const std::optional<Shape>& wrong_element = {});
  Shrinker(Shrinker&&) noexcept;
  Shrinker& operator=(Shrinker&&) noexcept;
  ~Shrinker();

  /// A case within the domain that has not been offered before; none once the best is minimal.
  std::optional<Case> next_candidate();

  /// The last candidate failed in the same way, so shrinking goes on from there.
  void accept(const std::optional<Shape>& wrong_element = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ulpfuzz
