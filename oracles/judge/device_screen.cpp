#include "oracles/judge/device_screen.hpp"

#include <map>
#include <numeric>

#include "core/case/work.hpp"
#include "core/util/random_word.hpp"
#include "oracles/graph/run/precision.hpp"
#include "oracles/judge/apart.hpp"
#include "oracles/judge/screen_base.hpp"
#include "oracles/screens/device/arguments.hpp"

namespace ulpfuzz {
namespace {

/// An audit has up to this many elements, and at least one.
constexpr std::size_t most_audited = 32;
/// It stops adding elements at this many terms.
constexpr std::int64_t terms_for_an_audit = 1 << 21;
/// The host works an element out again only if that costs less than this share of the whole case.
constexpr std::int64_t most_share_for_an_element = 100;
/// The two screens round differently, but by far less than this share of the allowed error.
constexpr double agreement = 1.0 / 1024;

/// Newton's iteration, modulo 2^32. Each step doubles the bits that are right.
unsigned inverse_of(unsigned odd) {
  unsigned inverse = odd;
  for (int bits = 3; bits < 32; bits *= 2) {
    inverse *= 2 - odd * inverse;
  }
  return inverse;
}

template <class Real>
Truth<Real> truth_from(const screens::Expectation& e) {
  return {e.exact, 0, e.scale, e.carried, e.exact, e.terms, e.narrow_scale};
}

/// One output.
class Review {
 public:
  Review(const Op& op, const Problem& problem, const Standard& standard, Outputs& outputs,
         int output)
      : op_(op),
        problem_(problem),
        standard_(standard),
        outputs_(outputs),
        output_(output),
        dtype_(problem.test.outputs[output].dtype),
        rule_(standard.budget, dtype_),
        limits_(limits_of(problem.test, output, standard, outputs.poison(output))),
        most_cost_(std::max(terms_for_an_audit,
                            effort_of(problem.test, op.signature) / most_share_for_an_element)) {}

  /// In a scan, the first element of the survey is the cheapest, or else the last is.
  [[nodiscard]] bool can_be_audited() const {
    return limits_.elements > 0 &&
           std::min(cost_of(surveyed_index(0)), cost_of(surveyed_index(survey_size() - 1))) <=
               most_cost_;
  }

  std::optional<Tally> run() {
    found_ = standard_.device(problem_, output_, limits_);
    if (!found_) {
      return std::nullopt;
    }
    if (static_cast<std::int64_t>(found_->examined) != limits_.elements) {
      total_.disagreement = static_cast<std::int64_t>(found_->examined);
      return total_;
    }
    choose_audit();
    choose_holders();
    recheck();
    if (has_tie_ && !total_.disagreement) {
      return std::nullopt;
    }
    judge_cells();
    add_survey();
    return total_;
  }

 private:
  /// An element that the host works out again.
  struct Nominee {
    std::optional<screens::Expectation> cleared;  ///< Set if the device has cleared it.
    std::optional<double> got;                    ///< As the device has read it.
    bool is_suspect = false;
  };

  [[nodiscard]] std::int64_t cost_of(std::int64_t index) const {
    return op_.oracle(problem_.test.outputs[output_]).any_formula().cost(problem_.test, index);
  }
  [[nodiscard]] std::int64_t survey_size() const {
    return divide_up(limits_.elements - limits_.survey_first, limits_.survey_stride);
  }
  [[nodiscard]] std::int64_t surveyed_index(std::int64_t number) const {
    return limits_.survey_first + number * limits_.survey_stride;
  }

  /// Both ends of the survey come first, and then a seeded choice.
  void choose_audit() {
    const std::int64_t size = survey_size();
    std::int64_t spent = 0;
    for (std::size_t turn = 0; turn < most_audited && spent < terms_for_an_audit; ++turn) {
      const std::int64_t number =
          turn < 2 ? static_cast<std::int64_t>(turn) * (size - 1)
                   : static_cast<std::int64_t>(random_word(problem_.test.seed, turn) % size);
      const screens::Surveyed& one = found_->survey[number];
      const std::int64_t index = surveyed_index(number);
      if (one.ruling == screens::Ruling::unseen) {
        total_.disagreement = index;
      } else if (one.ruling == screens::Ruling::right && !nominees_.contains(index)) {
        if (const std::int64_t cost = cost_of(index); cost <= most_cost_) {
          nominees_[index] = {one.expectation, one.got};
          spent += cost;
          largest_cost_ = std::max(largest_cost_, cost);
        }
      }
    }
  }

  /// The largest exact value is only a divisor in the report.
  [[nodiscard]] bool may_be_reported(int kind, double score) const {
    const auto measure = error_measures.at(kind % error_measures.size());
    return kind != screens::largest_exact &&
           score * (1 + agreement) > standard_.records.value_or(Errors()).*measure;
  }

  void choose_holders() {
    for (int kind = 0; kind < screens::record_kinds; ++kind) {
      const auto [score, index] = found_->records[kind];
      const bool is_suspect = kind >= screens::of_suspects;
      // A poison that is also a valid result, and a tied index, take the host's own look.
      if (score == 0 || (is_suspect && !has_distinct_poison(dtype_))) {
        is_confirmed_ = is_confirmed_ && score == 0;
        continue;
      }
      const std::int64_t cost = cost_of(index);
      if (cost <=
          (is_suspect || may_be_reported(kind, score) ? most_cost_ : most_terms_on_one_core)) {
        Nominee& nominee = nominees_[index];
        nominee.is_suspect = nominee.is_suspect || is_suspect;
        if (kind < screens::largest_exact) {
          nominee.cleared = found_->expectations[kind];
        }
        largest_cost_ = std::max(largest_cost_, cost);
      } else if (is_suspect) {
        is_confirmed_ = false;
      } else if (!is_integer(dtype_)) {
        take_on_trust(index, found_->expectations[kind]);
      }
    }
  }

  /// For the figures of an element that has passed, and that would take the host too long.
  void take_on_trust(std::int64_t index, const screens::Expectation& e) {
    const Expected<double> expected{.exact = {1, e.exact},
                                    .scale = {1, e.scale},
                                    .terms = {1, e.terms},
                                    .carried = {1, e.carried},
                                    .narrow_scale = {1, e.narrow_scale},
                                    .exact_at_zero_scale = true};
    if (Tally own = screen_given(problem_.test, standard_, outputs_, output_, index, expected);
        own.counts.wrong == 0) {
      total_.merge(own);
    }
  }

  /// What is allowed does not depend on the result, as long as that is finite and not exact.
  [[nodiscard]] double allowed(const Truth<double>& truth, Reading reading) const {
    return rule_.assess(truth.exact == 0 ? 1 : -truth.exact / 2, truth, reading).allowed;
  }

  [[nodiscard]] bool agrees(const Nominee& nominee, const Rechecked& own) const {
    if (nominee.got && *nominee.got != own.got && !(is_nan(*nominee.got) && is_nan(own.got))) {
      return false;
    }
    const Truth<double> theirs = truth_from<double>(*nominee.cleared);
    if (is_integer(dtype_) || own.tally.counts.excused > 0 ||
        !(std::abs(theirs.exact) <= limits_.largest)) {
      return own.tally.counts.wrong == 0;
    }
    const double most = allowed(own.truth, Reading::lenient);
    return std::abs(theirs.exact - own.truth.exact) <=
               agreement * (most + rule_.spacing(std::abs(theirs.exact))) &&
           allowed(theirs, Reading::harsh) <= (1 + agreement) * most;
  }

  /// Where a graph compares values that are mathematically equal, the two screens may take either
  /// side of the jump. The allowed error covers both, and the host then judges the output alone.
  [[nodiscard]] bool may_be_a_tie(const screens::Expectation& theirs, const Rechecked& own) const {
    const double gap = std::abs(theirs.exact - own.truth.exact);
    const double most = allowed(own.truth, Reading::lenient);
    return gap > agreement * most && gap <= most;
  }

  void recheck() {
    const std::vector<std::pair<std::int64_t, Nominee>> all(nominees_.begin(), nominees_.end());
    std::vector<Rechecked> results(all.size());
    // The steps of a graph take one core however many they are.
    const bool is_graph = static_cast<bool>(op_.oracle(problem_.test.outputs[output_]).graph_of);
    for_each_apart(problem_, std::ssize(all), is_graph ? 0 : largest_cost_,
                   [&](const Problem& own, std::int64_t i, int thread) {
                     results[i] = screen_element(op_, own, standard_, outputs_, output_,
                                                 all[i].first, thread);
                   });
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto& [index, nominee] = all[i];
      if (nominee.cleared && !agrees(nominee, results[i])) {
        if (is_graph && may_be_a_tie(*nominee.cleared, results[i])) {
          has_tie_ = true;
        } else {
          total_.disagreement = index;
        }
      }
      is_confirmed_ = is_confirmed_ && (!nominee.is_suspect || results[i].tally.counts.wrong > 0);
      total_.merge(results[i].tally);
    }
  }

  /// Judges the cells that have doubts. Unless the host has confirmed the suspects that it looked
  /// at, it judges the cells with suspects too.
  void judge_cells() {
    Focus focus;
    ErrorMap places = ErrorMap::of(limits_.elements);
    std::int64_t open = 0;
    std::int64_t wrong = 0;
    for (int number = 0; number < screens::cell_count; ++number) {
      const screens::Cell& cell = found_->cells[number];
      const auto suspects = static_cast<std::int64_t>(cell.suspects);
      const std::int64_t left =
          static_cast<std::int64_t>(cell.doubts) + (is_confirmed_ ? 0 : suspects);
      const std::int64_t first = divide_up(number * limits_.elements, screens::cell_count);
      if (left > 0) {
        focus.ranges.push_back(
            {first, divide_up((number + 1) * limits_.elements, screens::cell_count) - first});
        open += left;
      }
      if (is_confirmed_ && suspects > 0) {
        places.add(first, suspects, from_bits(cell.budget_used));
        wrong += suspects;
      }
    }
    Tally own;
    if (open > 0 && !total_.disagreement) {
      Problem narrowed = problem_;
      narrowed.focus = &focus;
      own = screen_output(op_, narrowed, standard_, outputs_, output_);
    }
    // The host's elements overlap with the device's, so each count is the larger of the two.
    const std::int64_t unseen = limits_.elements - own.counts.checked - own.counts.excused;
    const Counts counts{.checked = limits_.elements - own.counts.excused -
                                   (focus.was_sampled ? std::min(open, unseen) : 0),
                        .excused = own.counts.excused,
                        .weak = std::max(own.counts.weak, static_cast<std::int64_t>(found_->weak)),
                        .wrong = std::max({own.counts.wrong, wrong, total_.counts.wrong})};
    const std::int64_t poisoned =
        std::max({own.poisoned, total_.poisoned,
                  is_confirmed_ ? static_cast<std::int64_t>(found_->poisoned) : 0});
    if (output_ == 0 && counts.wrong > total_.counts.wrong) {
      total_.wrong_places = wrong > own.counts.wrong ? places : own.wrong_places;
    }
    own.wrong_places = {};
    total_.merge(own);
    total_.counts = counts;
    total_.poisoned = poisoned;
  }

  void add_survey() {
    total_.surveyed.clear();
    for (std::int64_t number = 0; number < survey_size(); ++number) {
      const screens::Surveyed& one = found_->survey[number];
      if (one.ruling == screens::Ruling::doubt ||
          (is_integer(dtype_) && one.ruling != screens::Ruling::right)) {
        continue;
      }
      const Truth<long double> truth = truth_from<long double>(one.expectation);
      const Suspect element{
          output_, surveyed_index(number),
          is_integer(dtype_) ? std::llround(one.got) : encode(rule_.output(), one.got), truth,
          is_integer(dtype_) ? Errors() : rule_.assess(one.got, truth, Reading::literal).errors};
      if (!total_.first && nominees_.contains(element.index) && is_finite(one.got)) {
        total_.first = element;
      }
      if (output_ == 0 && is_finite(truth.scale)) {
        total_.surveyed.push_back(element);
      }
    }
  }

  const Op& op_;
  const Problem& problem_;
  const Standard& standard_;
  Outputs& outputs_;
  int output_;
  Dtype dtype_;
  Rule rule_;
  screens::Limits limits_;
  std::int64_t most_cost_;
  std::unique_ptr<screens::Findings> found_;
  std::map<std::int64_t, Nominee> nominees_;
  std::int64_t largest_cost_ = 0;  ///< Of a nominee.
  bool is_confirmed_ = true;       ///< Every suspect that the device has named is wrong.
  bool has_tie_ = false;
  Tally total_;
};

}  // namespace

screens::Limits limits_of(const Case& test, int output, const Standard& standard,
                          std::optional<std::uint64_t> poison) {
  const Dtype dtype = test.outputs[output].dtype;
  const Budget budget = is_integer(dtype) ? Budget{.ulps = 0} : standard.budget;
  const Rule rule(budget, is_integer(dtype) ? Dtype::f32 : dtype);
  const traced::Precision precision(rule, true, 1, false);
  const FloatFormat& format = rule.output();
  const std::int64_t elements = element_count(test.outputs[output].shape);
  // An odd stride does not stay in the same columns of a width that is a power of two.
  const std::int64_t stride = (elements / 128) | 1;
  return {.smallest_normal = format.smallest_normal(),
          .epsilon = format.epsilon(),
          .top_binade = power_of_two(format.max_exponent),
          .largest = format.largest,
          .beyond = rule.beyond<double>(),
          .ulps = budget.ulps,
          .slack = budget.slack,
          .step_error = rule.noise(1.0, 1.0, 0.0, 0.0),
          .step_underflow = rule.noise(1.0, 0.0, 1.0, 0.0),
          .max_ulp = budget.max_ulp,
          .max_rel = budget.max_rel,
          .max_abs = budget.max_abs,
          .growth = static_cast<int>(budget.growth),
          .is_plain = rule.is_plain() && !budget.flush_subnormals && !budget.signed_zeros,
          .flushes = budget.flush_subnormals,
          .signed_zeros = budget.signed_zeros,
          .has_poison = poison && has_distinct_poison(dtype),
          .may_pass_poison_on = may_pass_poison_on(test, standard),
          .poison = poison.value_or(0),
          .narrow = precision.narrow,
          .arithmetic = precision.arithmetic,
          .function = precision.function,
          .underflow = precision.underflow,
          .elements = elements,
          .survey_first = static_cast<std::int64_t>(random_word(test.seed, output) % stride),
          .survey_stride = stride,
          .survey_inverse = inverse_of(stride)};
}

// An output whose every element takes the whole case, as the gradient of a weight does, cannot be
// audited. The device screens it only if another output of the case has passed an audit.
std::vector<std::optional<Tally>> screen_on_device(const Op& op, const Problem& problem,
                                                   const Standard& standard, Outputs& outputs) {
  std::vector<std::optional<Tally>> tallies(problem.test.outputs.size());
  std::vector<int> postponed;
  bool has_audit = false;
  for (int output = 0; output < std::ssize(tallies) && standard.device; ++output) {
    if (Review review(op, problem, standard, outputs, output); review.can_be_audited()) {
      tallies[output] = review.run();
      has_audit = has_audit || tallies[output].has_value();
    } else {
      postponed.push_back(output);
    }
  }
  for (const int output : has_audit ? postponed : std::vector<int>()) {
    tallies[output] = Review(op, problem, standard, outputs, output).run();
  }
  return tallies;
}

}  // namespace ulpfuzz
