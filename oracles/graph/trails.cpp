#include "oracles/graph/trails.hpp"

#include <bit>
#include <map>

namespace ulpfuzz::traced {
namespace {

class Tracker {
 public:
  explicit Tracker(Builder& builder) : builder_(builder) {}

  std::vector<Trail> run(int last) {
    std::vector<bool> is_needed(last + 1);
    is_needed[last] = true;
    for (int number = last; number >= 0; --number) {
      for (const int operand : builder_[number].operands) {
        is_needed[operand] = is_needed[operand] || is_needed[number];
      }
    }
    for (int number = 0; number <= last; ++number) {
      if (is_needed[number]) {
        extend_to(number);
      }
    }
    return trails_[last];
  }

 private:
  void extend_to(int number) {
    const Node node = builder_[number];
    if (ranks(node)) {
      trails_[number] = {{.sort = number}};
      return;
    }
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      for (Trail trail : trails_[node.operands[k]]) {
        const auto is_same = [&](const Trail& other) { return other.sort == trail.sort; };
        if (std::ranges::none_of(trails_[number], is_same) && extend(trail, {number, k}, node)) {
          trails_[number].push_back(std::move(trail));
        }
      }
    }
  }

  /// Returns false if the trail ends at this node.
  bool extend(Trail& trail, const Trail::Move& move, const Node& node) {
    if (node.only_arranges || node.kind == Kind::reshape || node.kind == Kind::join) {
      trail.moves.push_back(move);
      const auto keeps_order = [&](const Trail::Move& one) {
        return builder_.graph().keeps_order(builder_[one.node]);
      };
      if (node.extents == builder_[trail.sort].extents &&
          std::ranges::all_of(trail.moves, keeps_order)) {
        trail.moves.clear();
      }
      return true;
    }
    if (builder_[node.operands[move.operand]].extents != node.extents) {
      return false;
    }
    if (node.kind == Kind::gather) {
      return move.operand == 0 && look_up(trail, node);
    }
    return is_pointwise(node.kind) && relabel(trail, node);
  }

  bool look_up(Trail& trail, const Node& gather) {
    const int axis = ranked_axis(builder_[trail.sort]);
    int table = gather.operands[1];
    std::vector<Extent> extents = builder_[table].extents;
    const Extent length = std::exchange(extents[gather.index], Extent::constant(1));
    if (std::ranges::all_of(extents, &Extent::is_one)) {
      extents.assign(builder_[trail.sort].rank(), Extent::constant(1));
      extents[axis] = length;
      table = builder_.append({.kind = Kind::reshape, .operands = {table}, .extents = extents});
    } else if (!trail.moves.empty() || gather.index != axis) {
      return false;
    }
    trail.labels = builder_.gather(table, labels_of(trail), axis);
    return true;
  }

  bool relabel(Trail& trail, Node node) {
    for (int& operand : node.operands) {
      const std::vector<Trail>& own = trails_[operand];
      const auto same = std::ranges::find(own, trail.sort, &Trail::sort);
      operand = same != own.end() && same->moves == trail.moves ? labels_of(*same)
                                                                : for_all_places(trail, operand);
      if (operand < 0) {
        return false;
      }
    }
    node.extents.clear();
    trail.labels = builder_.pointwise(std::move(node));
    return true;
  }

  /// An operand that is the same at every place of an answer, without that axis. Otherwise -1.
  int for_all_places(const Trail& trail, int operand) {
    Node node = builder_[operand];
    const auto is_scalar = [&](int x) {
      return std::ranges::all_of(builder_[x].extents, &Extent::is_one);
    };
    if (is_scalar(operand) || (node.kind == Kind::view && is_scalar(node.operands[0]))) {
      return builder_.append(
          {.kind = Kind::reshape, .operands = {is_scalar(operand) ? operand : node.operands[0]}});
    }
    const int axis = ranked_axis(builder_[trail.sort]);
    if (!trail.moves.empty() || node.extents[axis].is_one()) {
      return trail.moves.empty() ? operand : -1;
    }
    if (node.kind != Kind::view || std::ranges::count(node.strides, axis, &Stride::axis) > 0) {
      return -1;
    }
    node.extents[axis] = Extent::constant(1);
    return builder_.append(std::move(node));
  }

  int labels_of(const Trail& trail) {
    if (trail.labels >= 0) {
      return trail.labels;
    }
    const int axis = ranked_axis(builder_[trail.sort]);
    const std::vector<Extent> extents = builder_[builder_[trail.sort].operands[0]].extents;
    return builder_.append({.kind = Kind::view,
                            .operands = {builder_.positions(extents[axis])},
                            .extents = extents,
                            .starts = {Extent()},
                            .strides = {{axis, 0}}});
  }

  Builder& builder_;
  std::map<int, std::vector<Trail>> trails_;
};

}  // namespace

bool ranks(const Node& node) {
  return node.kind == Kind::argsort ||
         (node.kind == Kind::reduce && node.fold == Fold::argmax && std::has_single_bit(node.axes));
}

int ranked_axis(const Node& node) {
  return node.kind == Kind::argsort ? node.index : std::countr_zero(node.axes);
}

std::vector<Trail> trails_to(Builder& builder, int node) { return Tracker(builder).run(node); }

int moved_back(Builder& builder, const Trail& trail, int x) {
  for (auto move = trail.moves.rbegin(); move != trail.moves.rend(); ++move) {
    const Node node = builder[move->node];
    const std::vector<Extent> extents = builder[node.operands[move->operand]].extents;
    if (node.kind == Kind::join) {
      Extent start;
      for (const int before : std::span(node.operands).first(move->operand)) {
        start = start.plus(builder[before].extents[node.index]);
      }
      x = builder.slice(x, node.index, start, extents[node.index], 1);
    } else if (node.kind == Kind::reshape) {
      x = builder.append({.kind = Kind::reshape, .operands = {x}, .extents = extents});
    } else {
      std::vector<int> sources(extents.size(), -1);
      for (const Stride& stride : node.strides) {
        sources[stride.source] = stride.axis;
      }
      x = builder.arrange(x, sources);
    }
  }
  return x;
}

}  // namespace ulpfuzz::traced
