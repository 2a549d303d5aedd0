#include "oracles/graph/run/plan.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace ulpfuzz::traced {
namespace {

/// A matrix product takes this many terms in the time that a pointwise node takes for an element.
constexpr double products_for_an_element = 8;
/// Setting up a piece takes as long as this many of its elements.
constexpr double overhead_of_a_piece = 128;

struct Demand {
  std::vector<Region> regions;
  int last_user = 0;

  /// Two regions become one unless most of their hull would be unused.
  void add(Region region) {
    for (auto other = regions.begin(); other != regions.end();) {
      const Region both = region.hull(*other);
      if (both.weight() <= 2 * (region.weight() + other->weight())) {
        region = both;
        regions.erase(other);
        other = regions.begin();
      } else {
        ++other;
      }
    }
    regions.push_back(region);
  }
};

double memory_of(const std::vector<Plan::Piece>& pieces) {
  std::multimap<int, double> held_until;
  double held = 0;
  double most = 0;
  for (const Plan::Piece& piece : pieces) {
    for (auto old = held_until.begin(); old != held_until.end() && old->first < piece.node;) {
      held -= old->second;
      old = held_until.erase(old);
    }
    held += held_until.emplace(piece.last_user, piece.region.weight())->second;
    most = std::max(most, held);
  }
  return most;
}

}  // namespace

Plan plan_of(const Schedule& schedule, std::span<const Part> wanted,
             const StandsAlone& stands_alone) {
  std::map<int, Demand, std::greater<>> pending;
  const auto demand = [&](const Part& part, int user) {
    Demand& own = pending[part.node];
    own.last_user = std::max(own.last_user, user);
    own.add(part.region);
  };
  for (const Part& part : wanted) {
    demand(part, std::numeric_limits<int>::max());
  }
  Plan plan;
  for (; !pending.empty(); pending.erase(pending.begin())) {
    const auto& [node, own] = *pending.begin();
    for (const Region& region : own.regions) {
      const Kind kind = schedule.node(node).kind;
      const bool is_alone = (is_fold(kind) || is_lookup(kind)) && stands_alone(node, region);
      plan.pieces.push_back({node, region, is_alone, own.last_user});
      plan.largest = std::max(plan.largest, region.weight());
      plan.cost += region.weight() + overhead_of_a_piece;
      if (is_alone) {
        continue;
      }
      if (schedule.node(node).kind == Kind::contract) {
        const double terms = schedule.terms_of(node, region).weight();
        plan.terms = std::max(plan.terms, terms);
        plan.cost += terms / products_for_an_element;
      }
      for (const Part& part : schedule.needs(node, region)) {
        demand(part, node);
      }
    }
  }
  std::ranges::reverse(plan.pieces);
  plan.terms = std::max(plan.terms, plan.largest);
  plan.memory = memory_of(plan.pieces);
  return plan;
}

Coordinates fitted_shape(const Region& whole, unsigned axes, unsigned folded,
                         const std::function<Plan(const Region&)>& plan_for) {
  constexpr double cheap_share = 0.58;   // Of the cost, for half the elements.
  constexpr double useful_share = 0.85;  // Of the memory.
  constexpr double tolerance = 1.02;     // Earlier axes win ties, so that rows stay whole.
  Region window = whole;
  for (Plan plan = plan_for(window); plan.largest > preferred_elements;) {
    Region best;
    Plan best_plan;
    double best_share = std::numeric_limits<double>::infinity();
    for (int axis = 0; axis < most_axes; ++axis) {
      if (window.count[axis] == 1 || (axes >> axis & 1U) == 0) {
        continue;
      }
      // It is tried at the far end, where a part of a scan needs the most.
      const std::int64_t half = divide_up(window.count[axis], 2);
      const std::int64_t start = whole.first[axis] + (whole.count[axis] / half - 1) * half;
      const Region smaller = window.along(axis, start, half);
      Plan own = plan_for(smaller);
      const double share = own.cost / plan.cost * window.weight() / smaller.weight() / 2;
      if (share * tolerance < best_share) {
        best = smaller;
        best_plan = std::move(own);
        best_share = share;
      }
    }
    const bool must =
        window.along(folded, Region()).weight() > most_held_elements / 4 ||
        (plan.memory > most_held_elements && best_plan.memory < useful_share * plan.memory);
    if (best_plan.pieces.empty() || (best_share > cheap_share && !must)) {
      break;
    }
    window = best;
    plan = std::move(best_plan);
  }
  return window.count;
}

}  // namespace ulpfuzz::traced
