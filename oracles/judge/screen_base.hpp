// What the screens of floats and of integers share.
#pragma once

#include "oracles/judge/screen.hpp"
#include "oracles/judge/window.hpp"

namespace ulpfuzz {

/// `bits(first)` has every NaN, the poison among them, and a sound kernel may pass a NaN on.
inline bool may_pass_poison_on(const Case& test, const Standard& standard) {
  return !standard.follows_poison && std::ranges::any_of(test.inputs, [](const Operand& input) {
    return input.values.pattern == Pattern::bits && !input.values.arguments.empty();
  });
}

/// Fetches windows and keeps the tally, for the sinks of both kinds of dtype.
template <class Real>
class ScreenBase : public Sink<Real> {
 public:
  ScreenBase(const Case& test, const Standard& standard, Outputs& outputs, int output, int thread)
      : outputs_(outputs),
        thread_(thread),
        output_(output),
        elements_(element_count(test.outputs[output].shape)),
        dtype_(test.outputs[output].dtype),
        rule_(standard.budget, dtype_),
        poison_(outputs.poison(output)),
        poison_may_be_an_input_(may_pass_poison_on(test, standard)) {}

  void open(const Box& box) final {
    window_ = Window(box, outputs_.fetch(thread_, output_, box), dtype_);
  }

  [[nodiscard]] const Tally& tally() const { return tally_; }

  /// Of an element in the window that is open.
  [[nodiscard]] std::uint64_t bits_at(std::int64_t index) const {
    return window_.bits({index, 1})[0];
  }

 protected:
  void add_wrong(const Suspect& suspect, bool wrong_class, bool holds_poison) {
    tally_.add_wrong(suspect, wrong_class, holds_poison);
    place_wrong(suspect.index, 1, suspect.errors.budget_used);
  }

  void place_wrong(std::int64_t index, std::int64_t count, double budget_used) {
    if (output_ == 0) {
      if (tally_.wrong_places.elements == 0) {
        tally_.wrong_places = ErrorMap::of(elements_);
      }
      tally_.wrong_places.add(index, count, budget_used);
    }
  }

  Outputs& outputs_;
  int thread_;
  int output_;
  std::int64_t elements_;
  Dtype dtype_;
  Rule rule_;
  std::optional<std::uint64_t> poison_;
  /// An element that should be NaN is then unwritten only if it changes with the poison.
  bool poison_may_be_an_input_;
  Window window_;
  Tally tally_;
};

}  // namespace ulpfuzz
