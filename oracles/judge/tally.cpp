#include "oracles/judge/tally.hpp"

#include <algorithm>
#include <utility>

namespace ulpfuzz {
namespace {

constexpr std::size_t most_marginal = 8;

bool comes_before(const Suspect& a, const Suspect& b) {
  return std::pair(a.output, a.index) < std::pair(b.output, b.index);
}

bool is_worse(const Suspect& a, const Suspect& b, double Errors::* measure) {
  return a.errors.*measure == b.errors.*measure ? comes_before(a, b)
                                                : a.errors.*measure > b.errors.*measure;
}

void keep_first(std::optional<Suspect>& kept, const std::optional<Suspect>& other) {
  if (other && (!kept || comes_before(*other, *kept))) {
    kept = other;
  }
}

void keep_worst(std::optional<Suspect>& kept, const Suspect& other, double Errors::* measure) {
  if (!kept || is_worse(other, *kept, measure)) {
    kept = other;
  }
}

void merge_records(Records& into, const Records& other) {
  for (const std::optional<Suspect>& holder : other.holders) {
    if (holder) {
      into.offer(*holder);
    }
  }
}

}  // namespace

bool Records::is_beaten_by(const Errors& other) const {
  return std::ranges::any_of(error_measures, [&](auto measure) {
    return other.*measure > 0 && other.*measure >= errors.*measure;
  });
}

void Records::offer(const Suspect& suspect) {
  for (std::size_t i = 0; i < error_measures.size(); ++i) {
    if (suspect.errors.*error_measures[i] > 0) {
      keep_worst(holders[i], suspect, error_measures[i]);
    }
  }
  errors = largest_of(errors, suspect.errors);
}

void Tally::add_wrong(const Suspect& suspect, bool wrong_class, bool holds_poison) {
  ++counts.wrong;
  first_wrong = std::min(first_wrong, suspect.index);
  if (holds_poison) {
    ++poisoned;
    keep_first(first_poisoned, suspect);
  }
  if (wrong_class) {
    keep_first(first_wrong_class, suspect);
  } else {
    keep_worst(worst_inaccurate, suspect, &Errors::budget_used);
  }
}

void Tally::add_marginal(const Suspect& suspect) {
  const auto worse = [](const Suspect& a, const Suspect& b) {
    return is_worse(a, b, &Errors::budget_used);
  };
  marginal.insert(std::ranges::upper_bound(marginal, suspect, worse), suspect);
  marginal.resize(std::min(marginal.size(), most_marginal));
}

void Tally::merge(const Tally& other) {
  counts += other.counts;
  sharp_outputs |= other.sharp_outputs;
  blind_outputs |= other.blind_outputs;
  largest_exact = std::max(largest_exact, other.largest_exact);
  merge_records(records, other.records);
  merge_records(doubtful_records, other.doubtful_records);
  first_wrong = std::min(first_wrong, other.first_wrong);
  poisoned += other.poisoned;
  keep_first(first, other.first);
  keep_first(first_poisoned, other.first_poisoned);
  keep_first(first_wrong_class, other.first_wrong_class);
  keep_first(bad_scale, other.bad_scale);
  disagreement = disagreement ? disagreement : other.disagreement;
  if (other.worst_inaccurate) {
    keep_worst(worst_inaccurate, *other.worst_inaccurate, &Errors::budget_used);
  }
  surveyed.insert(surveyed.end(), other.surveyed.begin(), other.surveyed.end());
  for (const auto& [output, bias] : other.biases) {
    biases[output].merge(bias);
  }
  wrong_places.merge(other.wrong_places);
  for (const Suspect& suspect : other.marginal) {
    add_marginal(suspect);
  }
}

}  // namespace ulpfuzz
