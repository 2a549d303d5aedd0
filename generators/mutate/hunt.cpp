#include "generators/mutate/hunt.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "core/util/text.hpp"
#include "generators/cases/patterns.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/variations.hpp"
#include "generators/values/contents.hpp"

namespace ulpfuzz {
namespace {

constexpr std::size_t most_leads = 8;
/// The most leads (kept cases) that may share a value pattern, so that one pattern cannot crowd out
/// the others.
constexpr std::ptrdiff_t most_of_a_pattern = 4;
constexpr int most_attempts = 8;
/// Goes into the random key in the place of a plan's stream and dtype. It spells "hunt" in ASCII.
constexpr std::uint64_t hunt_stream = 0x68756e74;

/// Returns a number in [-1, 1]. Each scale from 1 down to 2^-finest is equally likely.
double small_step(Draw& draw, int finest) {
  const double step = static_cast<double>(draw.between(-(1 << 20), 1 << 20)) * 0x1p-20;
  return std::ldexp(step, -static_cast<int>(draw.between(0, finest)));
}

bool has_real_arguments(const Values& values) {
  constexpr std::array patterns = {Pattern::uniform, Pattern::normal, Pattern::constant,
                                   Pattern::choice, Pattern::list};
  return std::ranges::count(patterns, values.pattern) > 0;
}

/// The case with as many equal terms as the effort and the target allow. None if it has no terms.
std::optional<Case> stretched(const Case& test, const Signature& signature,
                              const TargetInfo& target, std::int64_t most_effort) {
  const Values ones = {Pattern::constant, {1}};
  for (std::int64_t terms = most_effort; terms > 1; terms /= 2) {
    Case longer = with_values(with_terms(test, signature, target, terms), signature, ones, ones);
    if (term_count(longer, signature) >= terms && effort_of(longer, signature) <= most_effort &&
        is_runnable(longer, signature, target)) {
      return longer;
    }
  }
  return std::nullopt;
}

class Mutation {
 public:
  Mutation(Draw& draw, const Hunt::Lead& lead, const Signature& signature)
      : draw_(draw), test_(lead.test), worst_(lead.worst), signature_(signature) {}

  /// Returns the mutated case, which may be invalid.
  Case apply(bool may_reshape, std::int64_t most_effort) {
    const bool pointwise = signature_.combination == Combination::none && test_.axes.empty();
    using Move = void (Mutation::*)();
    const Move move =
        draw_.weighted<Move>({{worst_ ? (pointwise ? 10 : 1) : 0, &Mutation::close_in},
                              {4, &Mutation::nudge},
                              {2, &Mutation::concentrate},
                              {1, &Mutation::redraw_one_input},
                              {2, &Mutation::reseed}});
    (this->*move)();
    if (may_reshape && draw_.percent(40)) {
      resize(most_effort);
    }
    return test_;
  }

 private:
  /// Picks an input at random and returns its values, or null if it holds labels or integers.
  Values* some_reals() {
    Operand& input = test_.inputs[draw_.between(0, std::ssize(test_.inputs) - 1)];
    return is_integer(input.dtype) ? nullptr : &input.values;
  }

  void reseed() { test_.seed = draw_.word() >> 40; }

  /// Draws each input's values from near the value that it had at the worst element.
  void close_in() {
    for (Operand& input : test_.inputs) {
      const auto behind = std::ranges::find(worst_->inputs, input.name, &InputValue::operand);
      if (behind != worst_->inputs.end() && !is_integer(input.dtype)) {
        const double centre = parse_number(behind->value.hex);
        const double reach = std::abs(centre * small_step(draw_, 12));
        input.values = {Pattern::uniform, {centre - reach, centre + reach}};
      }
    }
    reseed();
  }

  /// Moves one argument of a pattern, or scales them all.
  void nudge() {
    Values* const values = some_reals();
    if (values == nullptr || values->arguments.empty()) {
      return reseed();
    }
    std::vector<double>& arguments = values->arguments;
    double& chosen = arguments[draw_.between(0, std::ssize(arguments) - 1)];
    const double factor = std::exp2(2 * small_step(draw_, 8));
    if (!has_real_arguments(*values)) {
      chosen += static_cast<double>(draw_.between(-3, 3));
      reseed();
    } else if (draw_.percent(50)) {
      chosen *= factor;
    } else {
      std::ranges::for_each(arguments, [factor](double& argument) { argument *= factor; });
    }
  }

  /// Makes the terms alike, so that their rounding errors add up instead of cancelling.
  void concentrate() {
    Values* const values = some_reals();
    if (values == nullptr || !has_real_arguments(*values)) {
      return reseed();
    }
    const double near = draw_.one_of(values->arguments);
    const double centre = near * (1 + small_step(draw_, 4) / 2);
    const double reach = std::abs(centre * small_step(draw_, 16));
    const bool is_constant = !test_.axes.empty() && draw_.percent(50);
    values->pattern = is_constant ? Pattern::constant : Pattern::uniform;
    values->arguments =
        is_constant ? std::vector{centre} : std::vector{centre - reach, centre + reach};
  }

  void redraw_one_input() {
    Case fresh = test_;
    draw_values(draw_, fresh, signature_, false);
    const std::int64_t input = draw_.between(0, std::ssize(test_.inputs) - 1);
    test_.inputs[input].values = fresh.inputs[input].values;
  }

  /// Changes an extent. Errors grow with the length of a line, and the largest error grows with the
  /// number of elements.
  void resize(std::int64_t most_effort) {
    const Shape extents = extents_of(test_, signature_);
    if (extents.empty()) {
      return;
    }
    const bool along = !test_.axes.empty() && draw_.percent(60);
    const auto place =
        static_cast<int>(along ? draw_.one_of(test_.axes) : draw_.between(0, rank_of(extents) - 1));
    const double factor = draw_.one_of({0.5, 1.25, 2.0, 4.0, 16.0});
    const auto wanted = static_cast<std::int64_t>(std::ceil(double(extents[place]) * factor));
    test_ = with_extent(std::move(test_), signature_, place, wanted);
    // Shrink the other extents, so that a line can grow even in a case that is at the size limit.
    for (int other = 0; other < rank_of(extents); ++other) {
      const std::int64_t excess = divide_up(effort_of(test_, signature_), most_effort);
      if (other != place && excess > 1 && extents[other] > 1) {
        test_ = with_extent(std::move(test_), signature_, other,
                            std::max<std::int64_t>(extents[other] / excess, 1));
      }
    }
  }

  Draw& draw_;
  Case test_;
  const std::optional<Element>& worst_;
  const Signature& signature_;
};

}  // namespace

void Hunt::offer(const Case& test, const Verdict& verdict) {
  const double units = verdict.errors.units_used;
  // A slight failure is a lead too, since a graver one may lie near it.
  const bool has_error =
      verdict.outcome == Outcome::pass ||
      (verdict.outcome == Outcome::fail && verdict.symptom == Symptom::inaccurate);
  if (has_error && verdict.outcome == Outcome::fail && !std::exchange(has_failed_, true)) {
    stretched_ = stretched(test, *signature_, *target_, most_effort_);
  }
  if (!has_error || !std::isfinite(units) || units <= 0 ||
      (leads_.size() == most_leads && units <= leads_.back().units) ||
      std::ranges::count(leads_, units, &Lead::units) > 0) {
    return;
  }
  Lead lead{test, units, verdict.worst};
  if (effort_of(test, *signature_) > most_effort_) {
    lead.test = scaled_down(test, *signature_, *target_, most_effort_);
    if (target_->compiles || effort_of(lead.test, *signature_) > most_effort_ ||
        !is_runnable(lead.test, *signature_, *target_)) {
      return;
    }
  }
  const Pattern pattern = test.inputs.front().values.pattern;
  leads_.insert(std::ranges::upper_bound(leads_, units, std::greater<>(), &Lead::units),
                std::move(lead));
  std::ptrdiff_t alike = 0;
  std::erase_if(leads_, [&](const Lead& one) {
    return one.test.inputs.front().values.pattern == pattern && ++alike > most_of_a_pattern;
  });
  leads_.resize(std::min(leads_.size(), most_leads));
}

Case Hunt::next() {
  if (std::optional<Case> longer = std::exchange(stretched_, std::nullopt)) {
    return *longer;
  }
  Draw draw({seed_, hash_text(target_->name), hunt_stream, given_++});
  // A new shape would cost a compilation.
  const bool may_reshape = !target_->compiles && target_->max_shapes == 0;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    // The lesser of two draws favours the worst cases.
    const std::int64_t one = draw.between(0, std::ssize(leads_) - 1);
    const Lead& lead = leads_[std::min(one, draw.between(0, std::ssize(leads_) - 1))];
    try {
      Case mutant = Mutation(draw, lead, *signature_).apply(may_reshape, most_effort_);
      if (is_runnable(mutant, *signature_, *target_) &&
          effort_of(mutant, *signature_) <= most_effort_) {
        return within_contents(std::move(mutant), *signature_);
      }
    } catch (const UsageError&) {
      continue;  // The new extent does not fit the others, as a window or a group needs.
    }
  }
  Case reseeded = leads_.front().test;
  reseeded.seed = draw.word() >> 40;
  return within_contents(std::move(reseeded), *signature_);
}

}  // namespace ulpfuzz
