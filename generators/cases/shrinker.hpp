// Walks from a failing case to a simpler one that still fails.
#pragma once

#include <memory>
#include <optional>

#include <ulpfuzz/target.hpp>

namespace ulpfuzz {

/// The caller runs the candidates, and so decides how long to go on. The tree is made from the
/// case itself, not from the choices that generated it, so any case can shrink.
class Shrinker {
 public:
  Shrinker(const Case& failing, const Signature& signature, const TargetInfo& target);
  Shrinker(Shrinker&&) noexcept;
  Shrinker& operator=(Shrinker&&) noexcept;
  ~Shrinker();

  /// A case within the domain that has not been offered before; none once the best is minimal.
  std::optional<Case> next_candidate();

  /// The last candidate failed in the same way, so shrinking goes on from there.
  void accept();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ulpfuzz
