// The sink for an output of integers, which have to match exactly unless the op leaves a choice.
#pragma once

#include "oracles/judge/excuse.hpp"
#include "oracles/judge/screen_base.hpp"
#include "oracles/judge/survey.hpp"

namespace ulpfuzz {

class IntegerScreen final : public ScreenBase<std::int64_t> {
 public:
  using ScreenBase::ScreenBase;

  void take(const Box& box, const Expected<std::int64_t>& expected) override {
    const Tile<std::uint64_t> bits = window_.bits(box);
    const std::uint64_t mask = ~0ULL >> (64 - 8 * bytes_of(dtype_));
    const auto differing = [mask](std::uint64_t got, std::uint64_t exact) {
      return (got ^ exact) & mask;
    };
    Tile<std::uint64_t> difference = elementwise(differing, bits, expected.exact);
    const auto differs = [&] { return any_of(difference, [](std::uint64_t w) { return w != 0; }); };
    const bool is_free = !rule_.budget().first_of_ties || !expected.scale.empty();
    if (expected.with_ties && is_free && differs()) {
      difference = elementwise(differing, bits, expected.with_ties(bits));
    }
    for (int i = 0; i < expected.excused.size(); ++i) {
      if (is_excused_at(expected, i, rule_.budget()) &&
          is_failed_conversion(dtype_, bits[i], expected.alternative[i])) {
        difference[i] = 0;
        ++tally_.counts.excused;
        --tally_.counts.checked;
      }
    }
    const auto suspect = [&](int i) {
      const std::int64_t exact =
          wrap_integer(dtype_, difference[i] == 0 ? bits[i] : expected.exact[i]);
      return Suspect{output_,
                     box.index(i),
                     bits[i],
                     {.exact = static_cast<long double>(exact)},
                     assess_integer(wrap_integer(dtype_, bits[i]), exact).errors};
    };
    tally_.counts.checked += bits.size();
    expected.is_random ? add_draws(bits, expected) : note_weakness(expected);
    if (box.first == 0) {
      tally_.first = suspect(0);
    }
    if (output_ == 0) {
      for_each_surveyed(box, elements_, [&](int i) { tally_.surveyed.push_back(suspect(i)); });
    }
    if (!differs()) {
      return;
    }
    for (int i = 0; i < bits.size(); ++i) {
      const Suspect element = suspect(i);
      tally_.largest_exact = std::max(tally_.largest_exact, std::abs(double(element.truth.exact)));
      if (difference[i] != 0) {
        tally_.records.offer(element);
        add_wrong(element, false, bits[i] == poison_);
      }
    }
  }

 private:
  void add_draws(const Tile<std::uint64_t>& bits, const Expected<std::int64_t>& expected) {
    Tile<double> got(bits.size());
    for (int i = 0; i < got.size(); ++i) {
      got[i] = static_cast<double>(wrap_integer(dtype_, bits[i]));
    }
    tally_.biases[output_].add_draws(got.span(), converted<double>(copy_of(expected.exact)).span());
  }

  void note_weakness(const Expected<std::int64_t>& expected) {
    const std::uint64_t bit = 1ULL << (output_ % 64);
    for (int i = 0; i < expected.scale.size(); ++i) {
      if (expected.exact[i] != 0) {
        const bool takes_zero = expected.scale[i] != 0;
        tally_.counts.weak += takes_zero ? 1 : 0;
        (takes_zero ? tally_.blind_outputs : tally_.sharp_outputs) |= bit;
      }
    }
  }
};

}  // namespace ulpfuzz
