// Holds each element to the budget, as far as the device may.
//
// The device clears an element only under the ordinary rule of oracles/judge/rule.hpp. All else is
// a suspect or a doubt, which the host looks at. Nearly every element is right and beats no record,
// so `Examiner` tests for that in registers, and only the rest reach `Notes`.
#pragma once

#include "oracles/screens/device/numbers.hpp"

namespace ulpfuzz::screens {

/// A scale that is less than `tiny` gets that floor.
INLINE Expectation within(double exact, double scale, double terms = 1, double carried = 1) {
  scale = at_least(scale, tiny);
  return {exact, scale, terms, carried, scale};
}

INLINE Expectation rounded_once(double exact, double terms = 1) { return {exact, 0, terms, 1, 0}; }

INLINE Expectation unless(bool is_in_doubt, Expectation expectation) {
  expectation.scale = is_in_doubt ? -1 : expectation.scale;
  return expectation;
}

/// As `even_at_a_tie` in oracles/evaluate/reader.hpp.
INLINE double even_at_a_tie(const Limits& k, double x) {
  const double nearest = rounded(x, k.smallest_normal, k.epsilon);
  const double mirrored = 2 * x - nearest;
  return rounded(mirrored, k.smallest_normal, k.epsilon) == mirrored && fabs(x) <= k.largest
             ? nearest
             : x;
}

INLINE double units_of(const Limits& k, double terms) {
  double growth = k.growth == 0 ? 0 : 2 * terms;
  if (k.growth == 1 || k.growth == 2) {
    terms = at_least(terms, 0x1p-60);
    growth = k.growth == 1 ? at_least(rough_log2(terms), 0.0) : rough_sqrt(terms);
  }
  return at_most(k.slack + growth, 0x1p18);
}

INLINE double spacing(const Limits& k, double size) {
  const int binade = at_least(high_word(size) & 0x7ff00000, high_word(k.smallest_normal));
  return from_high_word(at_most(binade, high_word(k.top_binade))) * k.epsilon;
}

/// As `Rule::binade_doubt`.
inline constexpr double binade_doubt = 0x1p-40;

struct Allowance {
  double base;  ///< Of relative errors.
  double noise;
  double allowed;

  /// `rounding` is the spacing that the budget's `ulps` count in, and `ulp` that of its cap.
  INLINE Allowance(const Limits& k, const Expectation& e, double ulp, double rounding)
      : base(at_least(fabs(e.exact), k.smallest_normal)),
        noise(units_of(k, e.terms) * roundoff * e.scale),
        allowed(k.ulps * rounding + noise) {
    if (k.is_plain) {
      return;
    }
    if (e.scale > 0) {
      noise += k.step_error > 0 ? k.step_error * e.narrow_scale + k.step_underflow * e.carried : 0;
      allowed = k.ulps * rounding + noise + (k.flushes ? tiny * e.terms * e.carried : 0);
    }
    allowed = at_most(at_most(at_most(allowed, k.max_ulp * ulp), k.max_rel * base), k.max_abs);
    allowed = k.signed_zeros && e.exact == 0 ? not_a_number() : allowed;
  }
};

struct Element {
  Index index;
  Word bits;
  double got;
  Expectation expectation;
};

/// Without this margin, an element that only ties with a record would be noted again.
inline constexpr double past_a_tie = 1 + 0x1p-48;

INLINE bool beats(const Record& a, const Record& b) {
  return a.score > b.score || (a.score == b.score && a.score > 0 && a.index < b.index);
}

INLINE Record latest(const Record& record) {
  const volatile Record& shared = record;
  return {shared.score, shared.index};
}

/// What one thread has found.
class Notes {
 public:
  /// A record starts just below what other threads have published, and with no element.
  INLINE explicit Notes(const Findings& findings) {
    NOT_UNROLLED
    for (int kind = 0; kind < record_kinds; ++kind) {
      const volatile double& score = findings.records[kind].score;
      records_[kind] = {score * (1 - 0x1p-40), -1};
    }
  }

  [[nodiscard]] INLINE double bar(int kind) const { return records_[kind].score * past_a_tie; }

  OUT_OF_LINE void add(const Arguments& a, Element element) {
    const Limits& k = a.limits;
    const Ruling ruling = rule_on(a, element);
    if (ruling == Ruling::doubt) {
      enter_cell(a, element.index);
      ++cell_.doubts;
    }
    const Index lead = element.index - k.survey_first;
    if (static_cast<unsigned>(lead) * k.survey_inverse < most_surveyed && lead >= 0 &&
        lead % k.survey_stride == 0) {
      a.findings->survey[lead / k.survey_stride] = {element.expectation, element.got, ruling};
    }
  }

  /// Every thread of a warp has to call it.
  OUT_OF_LINE void publish(const Arguments& a, Thread thread) {
    Findings& findings = *a.findings;
    leave_cell(findings);
    if (poisoned_ > 0) {
      add_atomically(findings.poisoned, poisoned_);
    }
    NOT_UNROLLED
    for (int kind = 0; kind < record_kinds; ++kind) {
      const Record own = records_[kind].index < 0 ? Record{0, -1} : records_[kind];
      if (!thread.any_in_warp(own.index >= 0)) {
        continue;
      }
      Record best = own;
      for (int distance = 1; distance < warp_threads; distance *= 2) {
        const int lane = thread.number % warp_threads ^ distance;
        const Record other{from_bits(thread.exchange(bits_of(best.score), lane)),
                           static_cast<Index>(thread.exchange(best.index, lane))};
        best = beats(other, best) ? other : best;
      }
      while (own.index == best.index && beats(own, latest(findings.records[kind]))) {
        if (try_lock(findings.locks[kind])) {
          replace(findings, kind);
          unlock(findings.locks[kind]);
        }
      }
    }
  }

 private:
  INLINE void replace(Findings& findings, int kind) const {
    if (beats(records_[kind], latest(findings.records[kind]))) {
      findings.records[kind] = records_[kind];
      if (kind < of_suspects) {
        findings.expectations[kind] = expectations_[kind];
      }
    }
  }

  INLINE Ruling rule_on(const Arguments& a, const Element& element) {
    const Limits& k = a.limits;
    const Expectation& e = element.expectation;
    const double got = element.got;
    const double size = fabs(e.exact);
    if (k.has_poison && element.bits == k.poison && !(k.may_pass_poison_on && is_nan(size))) {
      ++poisoned_;
      offer_first(first_poisoned, element.index);
      return suspect(a, element.index, first_non_finite, 0, 1);
    }
    if (e.scale < 0) {
      return Ruling::doubt;
    }
    if (is_nan(size)) {
      return is_nan(got) ? Ruling::right : suspect(a, element.index, first_non_finite, 1, 0);
    }
    if (size > k.largest) {
      return size >= k.beyond && got == copysign(infinite, e.exact) ? Ruling::right : Ruling::doubt;
    }
    offer(largest_exact, size, 1, element);
    return is_finite(e.scale) ? rule_on_finite(a, element) : Ruling::doubt;
  }

  /// As `Rule::measure`.
  INLINE Ruling rule_on_finite(const Arguments& a, const Element& element) {
    const Limits& k = a.limits;
    const Expectation& e = element.expectation;
    const double size = fabs(e.exact);
    const double got_size = fabs(element.got);
    const double error = fabs(element.got - e.exact);
    const bool is_rounded_once = e.scale == 0;
    const double usual = spacing(k, size);
    const double ulp = is_rounded_once ? usual : spacing(k, size * (1 - binade_doubt));
    const bool is_below = is_rounded_once && got_size < size;
    const Allowance harsh(k, e, ulp, is_below ? spacing(k, size - ulp / 4) : ulp);
    const double allowed = harsh.allowed;
    if (is_nan(allowed) || (!is_finite(got_size) && 2 * (size + allowed) > k.largest)) {
      return Ruling::doubt;
    }
    if (!is_finite(got_size)) {
      return suspect(a, element.index, first_non_finite, 1, 0);
    }
    // The device adds in plain f64, so each term may cost it one rounding.
    const double own_error = (0x1p-44 + e.terms * 0x1p-52) * e.scale;
    const bool is_right = error == 0 || error + own_error <= allowed;
    if (!is_right) {
      if (k.flushes && got_size == 0 && size < k.smallest_normal + allowed) {
        return Ruling::right;
      }
      const bool may_be_higher = !is_rounded_once && spacing(k, size * (1 + binade_doubt)) != ulp;
      if (error <= (may_be_higher ? 2 : 1) * allowed + own_error) {
        return Ruling::doubt;
      }
    }
    const int group = !is_right ? of_suspects : (ulp == usual ? of_right : of_right_at_a_binade);
    const double scale = is_rounded_once ? at_least(size, got_size) : e.scale;
    offer(group, error, ulp, element);
    offer(group + 1, error, harsh.base, element);
    offer(group + 2, error, 1, element);
    offer(group + 3, error, allowed, element);
    offer(group + 4, error - ulp / 2, roundoff * at_least(scale, tiny), element);
    return is_right ? Ruling::right : suspect(a, element.index, first_suspect, error, allowed);
  }

  INLINE void offer(int kind, double error, double unit, const Element& element) {
    if (error > bar(kind) * unit) {
      records_[kind] = {error / unit, element.index};
      if (kind < of_suspects) {
        expectations_[kind] = element.expectation;
      }
    }
  }

  INLINE void offer_first(int kind, Index index) {
    if (static_cast<Word>(index) < static_cast<Word>(records_[kind].index)) {
      records_[kind] = {1, index};
    }
  }

  INLINE Ruling suspect(const Arguments& a, Index index, int kind, double error, double allowed) {
    offer_first(kind, index);
    offer_first(first_suspect, index);
    enter_cell(a, index);
    ++cell_.suspects;
    if (error > from_bits(cell_.budget_used) * past_a_tie * allowed) {
      cell_.budget_used = bits_of(error / allowed);
    }
    return Ruling::suspect;
  }

  INLINE void enter_cell(const Arguments& a, Index index) {
    if (index < cell_first_ || index >= cell_end_) {
      move_to_cell(a, index);
    }
  }

  OUT_OF_LINE void move_to_cell(const Arguments& a, Index index) {
    leave_cell(*a.findings);
    const Index elements = a.limits.elements;
    cell_number_ = index * cell_count / elements;
    cell_first_ = (cell_number_ * elements + cell_count - 1) / cell_count;
    cell_end_ = ((cell_number_ + 1) * elements + cell_count - 1) / cell_count;
  }

  INLINE void leave_cell(Findings& findings) {
    Cell& total = findings.cells[cell_number_];
    if (cell_.suspects > 0) {
      add_atomically(total.suspects, cell_.suspects);
      raise_atomically(total.budget_used, cell_.budget_used);
    }
    if (cell_.doubts > 0) {
      add_atomically(total.doubts, cell_.doubts);
    }
    cell_ = {};
  }

  Record records_[record_kinds];
  Expectation expectations_[of_suspects];
  Word poisoned_ = 0;
  Cell cell_ = {};
  Index cell_number_ = 0;
  Index cell_first_ = 0;
  Index cell_end_ = 0;
};

class Examiner {
 public:
  INLINE Examiner(const Arguments& a, const Limits& limits, Notes& notes)
      : a_(a), k_(limits), notes_(notes) {
    read_bars();
  }

  /// With one branch for all of them, so that their arithmetic overlaps.
  template <int count>
  INLINE void take(const Element (&elements)[count]) {
    unsigned unusual = 0;
    UNROLLED
    for (int i = 0; i < count; ++i) {
      unusual |= is_calm(elements[i]) ? 0 : 1U << i;
    }
    examined_ += count;
    if (unusual != 0) {
      UNROLLED
      for (int i = 0; i < count; ++i) {
        if ((unusual >> i & 1U) != 0) {
          notes_.add(a_, elements[i]);
        }
      }
      read_bars();
    }
  }

  INLINE void publish(const Thread& thread) {
    Word counts = static_cast<Word>(weak_) << 32 | examined_;
    for (int distance = 1; distance < warp_threads; distance *= 2) {
      counts += thread.exchange(counts, thread.number % warp_threads ^ distance);
    }
    if (thread.number % warp_threads == 0 && counts != 0) {
      add_atomically(a_.findings->examined, counts & 0xffffffffU);
      add_atomically(a_.findings->weak, counts >> 32);
    }
    notes_.publish(a_, thread);
  }

 private:
  INLINE bool is_calm(const Element& element) {
    const Expectation& e = element.expectation;
    const double size = fabs(e.exact);
    const double error = fabs(element.got - e.exact);
    const double ulp = spacing(k_, size * (1 - binade_doubt));
    const Allowance allowance(k_, e, ulp, ulp);
    const auto lead = static_cast<unsigned>(element.index - k_.survey_first);
    weak_ += int(allowance.noise > allowance.base) & int(size <= k_.largest);
    // With `&&`, each test would be a branch.
    return (int(error <= ulp_ * ulp) & int(error <= rel_ * allowance.base) & int(error <= abs_) &
            int(error <= share_ * allowance.allowed) & int(error <= 0.5 * ulp + units_ * e.scale) &
            int(size <= largest_) & int(static_cast<unsigned>(high_word(e.scale)) < 0x7ff00000U) &
            int(lead * k_.survey_inverse >= most_surveyed)) != 0;
  }

  INLINE void read_bars() {
    // Closer to the budget than this, the device's own error counts.
    constexpr double surely_within = 1 - 0x1p-12;
    ulp_ = notes_.bar(of_right);
    rel_ = notes_.bar(of_right + 1);
    abs_ = notes_.bar(of_right + 2);
    share_ = at_most(notes_.bar(of_right + 3), surely_within);
    units_ = notes_.bar(of_right + 4) * roundoff;
    largest_ = at_most(notes_.bar(largest_exact), a_.limits.largest);
  }

  const Arguments& a_;
  Limits k_;
  Notes& notes_;
  unsigned examined_ = 0;
  unsigned weak_ = 0;
  double ulp_, rel_, abs_, share_, units_, largest_;
};

}  // namespace ulpfuzz::screens
