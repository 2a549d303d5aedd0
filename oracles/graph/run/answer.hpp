// Checks the answer that a kernel gave for one line of a sort.
//
// An answer has a label at each place. Mostly that is the position itself, but several positions
// may share a label. In a right answer, the r-th place with some label then holds the r-th best of
// those.
#pragma once

#include <map>

#include "oracles/graph/graph.hpp"
#include "oracles/graph/run/block.hpp"

namespace ulpfuzz::traced {

/// A value in the sort's direction, and what decides between equal ones. The larger comes first.
template <class Number>
using Rank = std::pair<Number, std::int64_t>;

template <class Bound>
inline constexpr Rank<Bound> lowest_rank = {-infinity, std::numeric_limits<std::int64_t>::min()};
template <class Bound>
inline constexpr Rank<Bound> highest_rank = {infinity, std::numeric_limits<std::int64_t>::max()};

/// A ValueSet keeps this many numbers apart.
inline constexpr int most_listed = 3;

/// An element of a line, with the lowest and the highest rank that a kernel may give it.
template <class Real>
struct Candidate {
  Rank<Real> rank;
  std::int64_t position = 0;
  Rank<BoundOf<Real>> low;
  Rank<BoundOf<Real>> high;
};

template <class Real>
class Answer {
 public:
  using Bound = BoundOf<Real>;

  Answer(const std::vector<double>& labels, Order order) : order_(order) {
    for (const double label : labels) {
      places_.emplace_back(label, groups_[label].count++);
    }
  }

  [[nodiscard]] bool empty() const { return places_.empty(); }

  /// Some label is in doubt, so any answer may be right.
  [[nodiscard]] bool is_unsure() const { return is_unsure_; }

  void add(const Candidate<Real>& candidate, double label) {
    is_unsure_ = is_unsure_ || is_nan(label);
    const auto found = is_nan(label) ? groups_.end() : groups_.find(label);
    if (found == groups_.end()) {
      best_left_out_ = std::max(best_left_out_, candidate.low);
      return;
    }
    Group& group = found->second;
    group.best.push_back(candidate);
    if (group.best.size() > 2 * (group.count + most_listed)) {
      keep_the_best(group);
    }
  }

  /// Call it after the last `add`. Returns whether the line has a position for every place.
  bool settle() {
    for (auto& [label, group] : groups_) {
      keep_the_best(group);
      if (group.best.size() < group.count) {
        return false;
      }
      for (const Candidate<Real>& one : group.best) {
        group.lows.push_back(one.low);
        group.highs.push_back(std::max(one.high, group.best_dropped));
      }
      std::ranges::sort(group.lows, std::greater());
      std::ranges::sort(group.highs, std::greater());
      if (group.best.size() > group.count) {
        best_left_out_ = std::max(best_left_out_, group.lows[group.count]);
      }
    }
    return !empty() && !is_unsure_;
  }

  /// In order, and with none better left out.
  [[nodiscard]] bool is_right() const {
    Rank<Bound> worst = highest_rank<Bound>;
    for (const auto& [label, turn] : places_) {
      const Group& group = groups_.at(label);
      if (order_ != Order::any && worst < group.lows[turn]) {
        return false;
      }
      worst = std::min(worst, group.highs[turn]);
    }
    return worst >= best_left_out_;
  }

  [[nodiscard]] std::int64_t position_at(int place) const {
    return groups_.at(places_[place].first).best[places_[place].second].position;
  }

  /// The positions that the kernel may have meant at a place, if there are several.
  [[nodiscard]] std::optional<ValueSet<Bound>> doubt_at(int place) const {
    const ValueSet<Bound> any = ValueSet<Bound>::between(0, infinity);
    if (is_unsure_) {
      return any;
    }
    const auto& [label, turn] = places_[place];
    const Group& group = groups_.at(label);
    const bool has_order = order_ != Order::any;
    const Rank<Bound> low = group.lows[has_order ? turn : group.count - 1];
    const Rank<Bound> high = group.highs[has_order ? turn : 0];
    ValueSet<Bound> possible;
    int count = 0;
    for (const Candidate<Real>& one : group.best) {
      if (one.high >= low && one.low <= high) {
        possible.add(static_cast<Bound>(one.position));
        if (++count > most_listed) {
          return any;
        }
      }
    }
    if (group.best_dropped != lowest_rank<Bound> && group.best_dropped >= low) {
      return any;
    }
    return count > 1 ? std::optional(possible) : std::nullopt;
  }

 private:
  /// The positions with one label.
  struct Group {
    std::size_t count = 0;  ///< Of the places that have it.
    std::vector<Candidate<Real>> best;
    Rank<Bound> best_dropped = lowest_rank<Bound>;
    std::vector<Rank<Bound>> lows;  ///< Falling.
    std::vector<Rank<Bound>> highs;
  };

  static void keep_the_best(Group& group) {
    std::ranges::sort(group.best, std::greater(), &Candidate<Real>::rank);
    for (; group.best.size() > group.count + most_listed; group.best.pop_back()) {
      group.best_dropped = std::max(group.best_dropped, group.best.back().high);
    }
  }

  Order order_;
  std::map<double, Group> groups_;
  /// For each place, its label and how many earlier places have that label.
  std::vector<std::pair<double, std::size_t>> places_;
  Rank<Bound> best_left_out_ = lowest_rank<Bound>;
  bool is_unsure_ = false;
};

}  // namespace ulpfuzz::traced
