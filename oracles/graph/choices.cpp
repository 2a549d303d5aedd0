#include "oracles/graph/choices.hpp"

#include <map>
#include <set>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "oracles/graph/trails.hpp"

namespace ulpfuzz::traced {
namespace {

bool is_comparison(const Node& node) { return node.kind >= Kind::less && node.kind <= Kind::equal; }

/// Its result is a whole number, and the other side of its jump is the next one.
bool steps_by_one(const Node& node) {
  return is_comparison(node) || (node.kind == Kind::function && gives_whole(node.function));
}

/// For each node, whether `is_source` is true of it or of one that it is made from.
template <class Predicate>
std::vector<bool> made_from(const Graph& graph, Predicate is_source) {
  std::vector<bool> found(graph.nodes.size());
  for (int number = 0; number < std::ssize(found); ++number) {
    found[number] =
        is_source(number) || std::ranges::any_of(graph.nodes[number].operands,
                                                 [&](int operand) { return found[operand]; });
  }
  return found;
}

/// A jump whose side an output shows.
struct Choice {
  int output = 0;
  int node = 0;
  /// The nodes that lead from there to the output, last first. They work element by element.
  std::vector<int> way = {};
  bool is_direct = false;    ///< They change no value.
  bool is_resorted = false;  ///< They sort the positions that a sort chose.
};

class Follower {
 public:
  Follower(Graph& graph, Builder& builder)
      : graph_(graph), builder_(builder), varies_(made_from(graph, [&](int number) {
          return builder[number].kind == Kind::input || builder[number].kind == Kind::random;
        })) {}

  void run() {
    std::multimap<int, Choice> choices;
    for (int output = 0; output < std::ssize(graph_.outputs); ++output) {
      if (std::optional<Choice> choice = choice_of(output)) {
        choices.emplace(choice->node, std::move(*choice));
      }
    }
    const std::map<int, Labelled> labelled = labelled_answers(choices);
    std::map<int, int> copies;
    std::map<int, std::map<int, int>> checked;  // For each output, its sorts with their answers.
    for (int number = 0; number < std::ssize(varies_) && !(choices.empty() && labelled.empty());
         ++number) {
      const int own = copied(number, copies);
      int next = own;
      if (const auto found = choices.lower_bound(number);
          found != choices.end() && found->first == number) {
        next = follow(found->second, own);
      } else if (const auto shown = labelled.find(number); shown != labelled.end()) {
        Node sort = with_labelled_answer(own, shown->second);
        checked[shown->second.output][number] = builder_.append(sort);
        sort.takes_any_answer = true;
        next = builder_.append(std::move(sort));
      }
      if (next != number) {
        copies[number] = next;
      }
    }
    for (auto& [number, own_copies] : checked) {
      Declared& output = graph_.outputs[number];
      for (int node = own_copies.begin()->first; node <= output.node; ++node) {
        own_copies.try_emplace(node, own_copies.contains(node) ? node : copied(node, own_copies));
      }
      output.following = own_copies[output.node];
      output.is_followed = true;
    }
    for (Declared& output : graph_.outputs) {
      if (!output.is_followed) {
        output.following = copies.contains(output.node) ? copies[output.node] : output.node;
      }
    }
    refuse_hidden_draws();
    refuse_hidden_order();
  }

 private:
  /// A sort whose answer an output holds in another form.
  struct Labelled {
    int output = 0;
    Trail trail;
  };

  /// By the sort's node. It leaves out the sorts and the outputs that have a choice already.
  std::map<int, Labelled> labelled_answers(const std::multimap<int, Choice>& choices) {
    std::map<int, Labelled> found;
    for (int output = 0; output < std::ssize(graph_.outputs); ++output) {
      const Declared& declared = graph_.outputs[output];
      const auto is_own = [&](const auto& one) { return one.second.output == output; };
      if (!is_discrete(declared.content) || declared.coding != Coding::none ||
          std::ranges::any_of(choices, is_own)) {
        continue;
      }
      for (const Trail& trail : trails_to(builder_, declared.node)) {
        if (!choices.contains(trail.sort)) {
          found.try_emplace(trail.sort, output, trail);
        }
      }
    }
    return found;
  }

  /// A node that `ranks`, as an argsort that checks an answer.
  [[nodiscard]] Node with_answer(int sort, int answer) const {
    const Node& own = builder_[sort];
    return {.kind = Kind::argsort,
            .operands = {own.operands[0], answer},
            .extents = own.extents,
            .type = Type::integer,
            .number = own.kind == Kind::argsort ? own.number : 1,
            .index = ranked_axis(own),
            .order = own.order};
  }

  Node with_labelled_answer(int sort, const Labelled& shown) {
    const int stored = stored_values(builder_, shown.output, graph_.outputs[shown.output].node);
    Node node = with_answer(sort, moved_back(builder_, shown.trail, stored));
    if (shown.trail.labels >= 0) {
      node.operands.push_back(shown.trail.labels);
    }
    return node;
  }

  /// The node itself, unless `copies` replaces one of its operands.
  int copied(int number, const std::map<int, int>& copies) {
    Node node = builder_[number];
    for (int& operand : node.operands) {
      const auto copy = copies.find(operand);
      operand = copy == copies.end() ? operand : copy->second;
    }
    return node.operands == builder_[number].operands ? number : builder_.append(std::move(node));
  }

  /// The output, if the choice's node were `value`.
  int output_for(const Choice& choice, int value) {
    std::map<int, int> copies = {{choice.node, value}};
    for (auto number = choice.way.rbegin(); number != choice.way.rend(); ++number) {
      value = copies[*number] = copied(*number, copies);
    }
    return value;
  }

  [[nodiscard]] bool is_shared(int node, int output) const {
    const std::vector<bool> follows =
        made_from(graph_, [node](int number) { return number == node; });
    return std::ranges::any_of(graph_.outputs, [&](const Declared& other) {
      return &other != &graph_.outputs[output] && follows[other.node];
    });
  }

  /// Whether each element is made from the one at its own place in each operand that varies.
  [[nodiscard]] bool works_in_place(const Node& node) const {
    const auto fits = [&](int operand) {
      return !varies_[operand] || builder_[operand].extents == node.extents;
    };
    return graph_.keeps_order(node) ||
           (is_pointwise(node.kind) && std::ranges::all_of(node.operands, fits));
  }

  /// Whether the output holds the result of a rounding as it is.
  [[nodiscard]] bool holds(const Declared& output, const Node& rounding) const {
    return output.dtype_of == rounding.dtype_of || rounding.dtype_of.starts_with("f8") ||
           rounding.dtype_of.starts_with("f4");
  }

  // Goes back from the output for as long as one node decides it, and takes the last jump there
  // that another output depends on too.
  std::optional<Choice> choice_of(int output) {
    Declared& declared = graph_.outputs[output];
    Choice choice{.output = output, .is_direct = true};
    std::optional<Choice> found;
    for (std::set<int, std::greater<>> open = {declared.node}; !open.empty();) {
      choice.node = open.extract(open.begin()).value();
      const Node& node = builder_[choice.node];
      const bool is_read =
          choice.is_direct &&
          (node.kind == Kind::random || (node.kind == Kind::round && holds(declared, node)));
      if (open.empty() && !found &&
          (ranks(node) ? choice.is_direct
                       : (is_read || steps_by_one(node)) && is_shared(choice.node, output))) {
        found = choice;
      }
      const bool resorts = node.kind == Kind::sort && choice.is_direct && !choice.is_resorted &&
                           builder_[node.operands[0]].kind == Kind::argsort &&
                           builder_[node.operands[0]].extents == node.extents;
      if (!works_in_place(node) && !resorts) {
        declared.is_random = open.empty() && node.kind == Kind::random;
        break;
      }
      choice.way.push_back(choice.node);
      choice.is_resorted = choice.is_resorted || resorts;
      const bool converts = node.kind == Kind::wrap || node.kind == Kind::narrow;
      choice.is_direct = choice.is_direct && (!is_pointwise(node.kind) || converts);
      std::ranges::copy_if(node.operands, std::inserter(open, open.end()),
                           [&](int operand) { return varies_[operand]; });
    }
    return found;
  }

  /// Sets the output's `following`. Returns the node that the other outputs take for the choice.
  int follow(const Choice& choice, int own) {
    Declared& output = graph_.outputs[choice.output];
    output.is_followed = true;
    if (ranks(builder_[own])) {
      const int stored = stored_values(builder_, choice.output, own);
      Node checked = with_answer(own, stored);
      checked.order = choice.is_resorted ? Order::any : checked.order;
      const bool has_lost_its_order = choice.is_resorted && builder_[own].order != Order::any;
      output.following = output_for(choice, builder_.append(std::move(checked)));
      return has_lost_its_order ? in_order(stored, own) : stored;
    }
    output.following = output_for(choice, own);
    const bool is_stored =
        !steps_by_one(builder_[own]) || (choice.is_direct && is_comparison(builder_[own]));
    return is_stored ? stored_values(builder_, choice.output, own) : nearest_side(choice, own);
  }

  /// Some positions along the operand of a sort, in the order of their values.
  int in_order(int positions, int sort) {
    const Node model = builder_[sort];
    const int values = builder_.gather(model.operands[0], positions, model.index);
    return builder_.gather(positions, builder_.sort(model, values, model.extents[model.index]),
                           model.index);
  }

  /// Of the exact side of a jump and its neighbours, the one whose output is nearest to the stored
  /// one. If the output does not tell them apart, the jump stays in doubt.
  int nearest_side(const Choice& choice, int own) {
    const auto assumed = [&](int x) { return builder_.function(Unary::assumed, x); };
    const int stored = stored_values(builder_, choice.output, graph_.outputs[choice.output].node);
    const auto distance = [&](int side) {
      const int gap =
          builder_.function(Unary::abs, builder_.add(output_for(choice, side), stored, -1));
      return assumed(builder_.append(
          {.kind = Kind::reshape, .operands = {gap}, .extents = builder_[own].extents}));
    };
    const auto less = [&](int a, int b) {
      return builder_.pointwise({.kind = Kind::less, .operands = {a, b}});
    };
    const int one = builder_.constant(1);
    const int exact = assumed(own);
    const bool has_two_sides = is_comparison(builder_[own]);
    const int above =
        assumed(has_two_sides ? builder_.add(one, exact, -1) : builder_.add(exact, one));
    const int below = has_two_sides ? above : assumed(builder_.add(exact, one, -1));
    const std::array distances = {distance(exact), distance(above), distance(below)};
    const int from_below = builder_.where(less(distances[0], distances[2]), exact, own);
    const int kept = builder_.where(less(distances[0], distances[1]), from_below, own);
    const int lower = builder_.where(less(distances[2], distances[0]), below, kept);
    return builder_.where(less(distances[1], distances[0]), above, lower);
  }

  /// Whether a node keeps nothing of the order of its operand's last axis.
  [[nodiscard]] bool forgets_order(const Node& node, int operand) const {
    if (node.kind == Kind::gather) {  // It picks from places that the reference has read.
      return operand == node.operands[1];
    }
    const bool picks_one_place = node.kind == Kind::view && !node.only_arranges &&
                                 node.rank() > 0 && node.extents.back().is_one();
    return picks_one_place || is_lookup(node.kind) ||
           (is_fold(node.kind) && node.kind != Kind::scan);
  }

  void refuse_hidden_order() const {
    std::vector<bool> has_no_order(graph_.nodes.size());
    for (std::size_t number = 0; number < has_no_order.size(); ++number) {
      const Node& node = graph_.nodes[number];
      has_no_order[number] =
          (node.kind == Kind::argsort && node.order == Order::any && node.operands.size() == 1) ||
          std::ranges::any_of(node.operands, [&](int operand) {
            return has_no_order[operand] && !forgets_order(node, operand);
          });
    }
    if (std::ranges::any_of(graph_.outputs,
                            [&](const Declared& one) { return has_no_order[one.following]; })) {
      throw UsageError(
          "an output depends on the order of a topk with sorted=False, and none shows that order; "
          "return the indices as topk gives them, or use sorted=True");
    }
  }

  void refuse_hidden_draws() const {
    std::set<int> shown;
    for (const Declared& output : graph_.outputs) {
      for (int node = output.is_random && output.is_followed ? output.node : -1; node >= 0;) {
        const std::vector<int>& operands = builder_[node].operands;
        const auto next =
            std::ranges::find_if(operands, [&](int operand) { return varies_[operand]; });
        shown.insert(next == operands.end() ? node : -1);
        node = next == operands.end() ? -1 : *next;
      }
    }
    const std::vector<bool> is_hidden = made_from(graph_, [&](int number) {
      return builder_[number].kind == Kind::random && !shown.contains(number);
    });
    for (const Declared& output : graph_.outputs) {
      if (!output.is_random && is_hidden[output.node]) {
        throw UsageError(fmt::format(
            "{}: in the op {}: {} depends on random numbers, so it has no one right answer; return "
            "the mask or the noise too, or make that an input",
            output.place, graph_.name, output.name));
      }
    }
  }

  Graph& graph_;
  Builder& builder_;
  std::vector<bool> varies_;  ///< For each node, whether it is made from an input or a draw.
};

}  // namespace

void follow_choices(Graph& graph, Builder& builder) { Follower(graph, builder).run(); }

int stored_values(Builder& builder, int output, int model) {
  const Declared& declared = builder.graph().outputs[output];
  Node leaf{.kind = Kind::stored,
            .extents = builder[declared.coding == Coding::none ? model : declared.node].extents,
            .type = is_discrete(declared.content) ? Type::integer : Type::real,
            .index = output};
  if (declared.coding == Coding::none) {
    return builder.append(std::move(leaf));
  }
  if (declared.coding == Coding::f4e2m1) {
    leaf.extents.back() = leaf.extents.back().over(2).value();
  }
  const int values = builder.unpack(builder.append(std::move(leaf)), declared.coding);
  return builder.append(
      {.kind = Kind::reshape, .operands = {values}, .extents = builder[model].extents});
}

}  // namespace ulpfuzz::traced
