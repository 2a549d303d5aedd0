// The sink for an output of floats.
#pragma once

#include <array>

#include "oracles/judge/excuse.hpp"
#include "oracles/judge/screen_base.hpp"
#include "oracles/judge/sieve.hpp"
#include "oracles/judge/survey.hpp"

namespace ulpfuzz {

template <class Real>
class FloatScreen final : public ScreenBase<Real> {
 public:
  using ScreenBase<Real>::ScreenBase;

  void take(const Box& box, const Expected<Real>& expected) override {
    const Tile<double> got = this->window_.values(box);
    if (got.size() == 1) {
      single_truth_ = truth_at<Real>(expected, 0, rule().compute());
    }
    if (expected.is_random) {
      take_draws(box, got, expected);
      return;
    }
    for (int i = 0; i < got.size() && rule().budget().stochastic; ++i) {
      add_rounding(got[i], expected, i);
    }
    // Poison is a NaN, so the bits are not needed until the sieve stops at something.
    Tile<std::uint64_t> bits;
    bool examine_all = !expected.excused.empty();
    const auto load_bits = [&] {
      if (bits.empty()) {
        bits = this->window_.bits(box);
        examine_all = examine_all || holds_distinct_poison(bits);
      }
    };
    if (is_nan(got[0]) || box.first == 0 || examine_all) {
      load_bits();
      if (holds_distinct_poison(bits) && !may_be_passed_on(expected.exact[0]) &&
          !any_of(bits, [&](std::uint64_t word) { return word != bits[0]; })) {
        take_unwritten(box, bits[0], expected);
        return;
      }
    }

    Tally& tally = this->tally_;
    const int size = got.size();
    tally.counts.checked += size;
    if (box.first == 0) {
      tally.first = suspect(box, 0, bits[0], truth_at<Real>(expected, 0, rule().compute()), {});
    }
    if (this->output_ == 0) {
      for_each_surveyed(box, this->elements_, [&](int i) { survey(box, i, got[i], expected); });
    }
    note_sharpness(expected);
    Sieve sieve(rule(), got, expected);
    std::array<std::int64_t, longest_stretch> retained;
    for (int at = 0, count = 0; at < size; at += count) {
      count = std::min(stretch_, size - at);
      stretch_ = std::min(2 * stretch_, longest_stretch);
      std::optional<Sifted> sifted =
          skims_ && !examine_all ? sieve.skim(at, count, tally.records.errors) : std::nullopt;
      if (!sifted) {
        load_bits();
        sifted = sieve.sift(at, count, tally.records.errors, retained.data());
        skims_ = sifted->retained + sifted->special <= 1;
        if (!examine_all && sifted->retained > 0 && tally.first_wrong < box.index(at)) {
          sifted->retained -= count_wrong(sieve, box, at, count, retained.data());
        }
      }
      tally.counts.weak += sifted->weak;
      tally.largest_exact = std::max(tally.largest_exact, sifted->largest_exact);
      for (int i = 0; i < count && (examine_all || sifted->retained > 0); ++i) {
        if (examine_all || retained[i] != 0) {
          examine(box, at + i, bits[at + i], got[at + i], expected);
        }
      }
    }
  }

  bool clears(const Box& box, const Expected<Real>& expected) override {
    const Tile<double> got = this->window_.values(box);
    const Errors any_within_budget{infinity, infinity, infinity, 1, infinity};
    Sieve sieve(rule(), got, expected);
    Tile<std::int64_t> retained(got.size());
    if (sieve.sift(0, got.size(), any_within_budget, retained.data()).retained == 0) {
      return true;
    }
    for (int i = 0; i < got.size(); ++i) {
      if (retained[i] == 0) {
        continue;
      }
      const Truth<Real> truth = truth_at<Real>(expected, i, rule().compute());
      const bool is_excused = is_excused_at(expected, i, rule().budget()) &&
                              is_permitted(rule(), got[i], truth, expected, i);
      if (!is_excused && !rule().assess(got[i], truth, Reading::harsh).right) {
        return false;
      }
    }
    return true;
  }

  /// Of the last tile that had only one element.
  [[nodiscard]] const Truth<Real>& single_truth() const { return single_truth_; }

 private:
  static constexpr int longest_stretch = 512;

  /// A broken kernel may get billions of elements wrong. Those that would change nothing in the
  /// tally but its counts are counted at once.
  std::int64_t count_wrong(const Sieve& sieve, const Box& box, int at, int count,
                           std::int64_t* retained) {
    Tally& tally = this->tally_;
    const std::int64_t first = box.index(at);
    Errors records = largest_of(tally.records.errors, tally.doubtful_records.errors);
    records.budget_used = tally.worst_inaccurate ? tally.worst_inaccurate->errors.budget_used : 0;
    bool with_nan = tally.first_wrong_class && tally.first_wrong_class->index < first;
    if (this->output_ == 0) {
      const ErrorMap& places = tally.wrong_places;
      const std::int64_t part = places.part_at(first);
      if (part != places.part_at(box.index(at + count - 1))) {
        return 0;
      }
      records.budget_used = std::min(records.budget_used, places.budget_used[part]);
      with_nan =
          with_nan && places.budget_used[part] >= tally.first_wrong_class->errors.budget_used;
    }
    const std::int64_t wrong = has_distinct_poison(this->dtype_)
                                   ? sieve.count_wrong(at, count, records, with_nan, retained)
                                   : 0;
    tally.counts.wrong += wrong;
    this->place_wrong(first, wrong, 0);
    return wrong;
  }

  void add_rounding(double got, const Expected<Real>& expected, int i) {
    if (!is_excused_at(expected, i, rule().budget()) && rule().output().width < 64) {
      const Truth<Real> t = truth_at<Real>(expected, i, rule().compute());
      const Real noise =
          rule().template noise<Real>(t.scale, t.narrow_scale, t.carried, rule().units(t.terms));
      this->tally_.biases[this->output_].add_rounding(rule(), got, double(t.exact), double(noise));
    }
  }

  void take_draws(const Box& box, const Tile<double>& got, const Expected<Real>& expected) {
    const Tile<std::uint64_t> bits = this->window_.bits(box);
    Tile<double> right(got.size());
    for (int i = 0; i < got.size(); ++i) {
      right[i] = round_to(rule().output(), static_cast<double>(expected.exact[i]));
      const Truth<Real> truth{.exact = right[i], .alternative = right[i]};
      if (got[i] != right[i] &&
          !(is_finite(got[i]) && is_permitted(rule(), got[i], truth, expected, i))) {
        const Assessment assessment = rule().assess(got[i], truth, Reading::literal);
        Suspect wrong = suspect(box, i, bits[i], truth, assessment.errors);
        wrong.is_random = true;
        this->add_wrong(wrong, assessment.wrong_class, bits[i] == this->poison_);
      }
    }
    this->tally_.counts.checked += got.size();
    this->tally_.biases[this->output_].add_draws(got.span(), right.span());
  }

  /// Looks for an element at which 0 would be wrong. The first one mostly is.
  void note_sharpness(const Expected<Real>& expected) {
    Tally& tally = this->tally_;
    const std::uint64_t bit = 1ULL << (this->output_ % 64);
    for (int i = 0; i < expected.exact.size() && (tally.sharp_outputs & bit) == 0; ++i) {
      if (magnitude(expected.exact[i]) < rule().output().smallest_normal()) {
        continue;
      }
      const Truth<Real> truth = truth_at<Real>(expected, i, rule().compute());
      const bool takes_zero = (is_excused_at(expected, i, rule().budget()) &&
                               is_permitted(rule(), 0, truth, expected, i)) ||
                              rule().assess(0, truth, Reading::literal).right;
      // A NaN that must be passed on says nothing of the sizes of the other elements.
      if (is_finite(truth.exact) || takes_zero) {
        (takes_zero ? tally.blind_outputs : tally.sharp_outputs) |= bit;
      }
    }
  }

  /// Records rise only between stretches, and fastest at the start, so the first ones are short.
  int stretch_ = 16;
  bool skims_ = false;  ///< The last stretch makes it likely that the next is clear.
  Truth<Real> single_truth_;

  [[nodiscard]] const Rule& rule() const { return this->rule_; }

  [[nodiscard]] bool holds_distinct_poison(const Tile<std::uint64_t>& bits) const {
    return this->poison_ && has_distinct_poison(this->dtype_) &&
           any_of(bits, [poison = *this->poison_](std::uint64_t word) { return word == poison; });
  }

  [[nodiscard]] bool may_be_passed_on(Real exact) const {
    return this->poison_may_be_an_input_ && is_nan(exact);
  }

  [[nodiscard]] Suspect suspect(const Box& box, int i, std::uint64_t bits, const Truth<Real>& t,
                                const Errors& errors) const {
    return {this->output_,
            box.index(i),
            bits,
            {t.exact, t.residue, t.scale, t.carried, t.alternative, t.terms, t.narrow_scale},
            errors};
  }

  /// An index fault leaves billions of elements unwritten, so whole tiles are counted at once.
  void take_unwritten(const Box& box, std::uint64_t poison, const Expected<Real>& expected) {
    Tally& tally = this->tally_;
    examine(box, 0, poison, not_a_number, expected);
    tally.counts.checked += box.count();
    tally.counts.wrong += box.count() - 1;
    tally.poisoned += box.count() - 1;
    for (std::int64_t run = 0; run < box.runs; ++run) {
      this->place_wrong(box.first + run * box.pitch, box.length - (run == 0 ? 1 : 0), 0);
    }
  }

  void survey(const Box& box, int i, double got, const Expected<Real>& expected) {
    const Truth<Real> truth = truth_at<Real>(expected, i, rule().compute());
    if ((expected.excused.empty() || expected.excused[i] == 0) && is_finite(truth.scale)) {
      const Errors errors = rule().assess(got, truth, Reading::literal).errors;
      this->tally_.surveyed.push_back(suspect(box, i, 0, truth, errors));
    }
  }

  /// An excused element that passes sets no record.
  void examine_excused(const Box& box, int i, std::uint64_t bits, double got,
                       const Expected<Real>& expected, const Truth<Real>& truth) {
    Tally& tally = this->tally_;
    const Assessment assessment = is_permitted(rule(), got, truth, expected, i)
                                      ? Assessment{}
                                      : rule().assess(got, truth, Reading::lenient);
    if (assessment.right) {
      ++tally.counts.excused;
      --tally.counts.checked;
      return;
    }
    Suspect wrong = suspect(box, i, bits, truth, assessment.errors);
    wrong.excused = true;
    this->add_wrong(wrong, assessment.wrong_class, bits == this->poison_);
  }

  void examine(const Box& box, int i, std::uint64_t bits, double got,
               const Expected<Real>& expected) {
    Tally& tally = this->tally_;
    const Truth<Real> truth = truth_at<Real>(expected, i, rule().compute());
    const bool poisoned = bits == this->poison_;
    if (poisoned && has_distinct_poison(this->dtype_) && !may_be_passed_on(truth.exact)) {
      this->add_wrong(suspect(box, i, bits, truth, {}), true, true);
      return;
    }
    if (is_excused_at(expected, i, rule().budget())) {
      examine_excused(box, i, bits, got, expected,
                      with_usable_scale(truth, expected, i, rule().compute()));
      return;
    }
    if (is_finite(truth.exact) && !is_finite(truth.scale)) {
      tally.bad_scale = suspect(box, i, bits, truth, {});
      return;
    }
    const Assessment harsh = rule().assess(got, truth, Reading::harsh);
    const Real size = magnitude(truth.exact);
    const bool doubtful = rule().spacing(size * (1 - Rule::binade_doubt)) != rule().spacing(size);
    Records& records = doubtful ? tally.doubtful_records : tally.records;
    if (!harsh.wrong_class && records.is_beaten_by(harsh.errors)) {
      records.offer(suspect(box, i, bits, truth, harsh.errors));
    }
    if (harsh.right) {
      return;
    }
    const Assessment lenient = rule().assess(got, truth, Reading::lenient);
    if (lenient.right) {
      tally.add_marginal(suspect(box, i, bits, truth, harsh.errors));
    } else {
      this->add_wrong(suspect(box, i, bits, truth, lenient.errors), lenient.wrong_class, poisoned);
    }
  }
};

}  // namespace ulpfuzz
