// Marks go back from the outputs, node by node. A gather or a `where` passes on only the marks of
// what it selects, if that follows from integer inputs alone. A factor of 0 does not stop a mark,
// since 0 times NaN is NaN in the op too.
#include "oracles/graph/run/unused.hpp"

#include "oracles/graph/run/evaluator.hpp"

namespace ulpfuzz::traced {
namespace {

/// Stored cases depend on this limit.
constexpr double most_marks = 1 << 24;

using Marks = std::vector<char>;

class Marker {
 public:
  Marker(const Schedule& schedule, const Problem& problem)
      : schedule_(schedule),
        setting_(schedule, problem, {Rule({}, Dtype::f64), false, 1, false}),
        marks_(schedule.graph().nodes.size()),
        is_known_(marks_.size()) {
    for (int number = 0; number < std::ssize(marks_); ++number) {
      const Node& node = schedule.node(number);
      const bool varies = node.kind == Kind::stored || node.kind == Kind::random ||
                          (node.kind == Kind::input && node.type == Type::real);
      is_known_[number] = !varies && std::ranges::all_of(node.operands, [&](int operand) {
        return is_known_[operand];
      });
    }
  }

  /// Returns the marks of each input. Those of an input that is not used at all are empty.
  std::vector<Marks> run() {
    const Graph& graph = schedule_.graph();
    for (const Declared& output : graph.outputs) {
      marks_[output.node].assign(schedule_.whole(output.node).size(), 1);
    }
    std::vector<Marks> of_inputs(graph.inputs.size());
    for (int number = static_cast<int>(marks_.size()) - 1; number >= 0; --number) {
      Marks own = std::move(marks_[number]);
      if (const Node& node = schedule_.node(number); node.kind == Kind::input) {
        of_inputs[node.index] = std::move(own);
      } else if (!own.empty() && !is_known_[number]) {
        pass_on(number, own);
      }
    }
    return of_inputs;
  }

 private:
  Marks& marks_of(int node) {
    marks_[node].resize(schedule_.whole(node).size());
    return marks_[node];
  }

  static void add(const Marks& marks, const Indices& offsets, Marks& to) {
    for (int i = 0; i < offsets.size(); ++i) {
      to[offsets[i]] = static_cast<char>(to[offsets[i]] | marks[i]);
    }
  }

  static Marks taken(const Marks& marks, const Indices& offsets) {
    Marks some(offsets.size());
    std::ranges::transform(offsets.span(), some.begin(),
                           [&](std::int64_t at) { return marks[at]; });
    return some;
  }

  /// For an operand that broadcasts to a node, and whose whole lines along `axes` each element
  /// takes.
  void add_lines(const Marks& marks, const Region& whole, unsigned axes, int operand) {
    const Region own = schedule_.whole(operand);
    Region shared = whole.along(axes, Region());
    for (int axis = 0; axis < most_axes; ++axis) {
      shared.count[axis] = std::min(shared.count[axis], own.count[axis]);
    }
    Marks of_lines(shared.size());
    add(marks, offsets_of(Placement::of(whole, shared)), of_lines);
    add(taken(of_lines, offsets_of(Placement::of(own, shared))),
        offsets_of(Placement::of(own, own)), marks_of(operand));
  }

  /// The first operand of a node, broadcast to it. Null unless that is known, and exactly so.
  SharedBlock<double> selector_of(int number) {
    const int node = schedule_.node(number).operands.front();
    if (!is_known_[node]) {
      return nullptr;
    }
    const SharedBlock<double> block =
        Evaluator<double>(setting_, 0).block({node, schedule_.whole(node)});
    return any_of(allowed_errors(*block), [](double allowed) { return allowed != 0; })
               ? nullptr
               : gathered(block, Placement::of(schedule_.whole(number), schedule_.whole(node)));
  }

  void add_gathered(const Marks& marks, const Region& whole, const Node& node,
                    const Block<double>& indices) {
    const Region source = schedule_.whole(node.operands[1]);
    Placement placement = Placement::of(whole, source);
    const std::int64_t stride = std::exchange(placement.strides[node.index], 0);
    Indices offsets = offsets_of(placement);
    for (int i = 0; i < offsets.size(); ++i) {
      offsets[i] += stride * std::clamp<std::int64_t>(std::llround(indices.value[i]), 0,
                                                      source.count[node.index] - 1);
    }
    add(marks, offsets, marks_of(node.operands[1]));
  }

  void pass_on(int number, const Marks& marks) {
    const Node& node = schedule_.node(number);
    const Region whole = schedule_.whole(number);
    const SharedBlock<double> selector =
        node.kind == Kind::where || node.kind == Kind::gather ? selector_of(number) : nullptr;
    std::int64_t start = 0;
    for (std::size_t k = selector ? 1 : 0; k < node.operands.size(); ++k) {
      const int operand = node.operands[k];
      const Region own = schedule_.whole(operand);
      if (node.kind == Kind::join) {
        const Region place = whole.along(node.index, start, own.count[node.index]);
        add_lines(taken(marks, offsets_of(Placement::of(place, whole))), own, 0, operand);
        start += own.count[node.index];
      } else if (is_move(node.kind)) {
        add(marks, offsets_of(schedule_.placement(number, whole, own)), marks_of(operand));
      } else if (selector && node.kind == Kind::gather) {
        add_gathered(marks, whole, node, *selector);
      } else if (selector) {
        Marks chosen = marks;
        for (int i = 0; i < selector->size(); ++i) {
          chosen[i] = (selector->value[i] != 0) == (k == 1) ? chosen[i] : char{0};
        }
        add_lines(chosen, whole, 0, operand);
      } else {
        add_lines(marks, whole, is_lookup(node.kind) ? 1U << node.index : node.axes, operand);
      }
    }
  }

  const Schedule& schedule_;
  Setting<double> setting_;
  std::vector<Marks> marks_;
  std::vector<bool> is_known_;  ///< It is made from constants and integer inputs alone.
};

}  // namespace

std::vector<std::vector<double>> unused_runs(const Schedule& schedule, const Problem& problem) {
  for (int node = 0; node < std::ssize(schedule.graph().nodes); ++node) {
    if (const double size = schedule.whole(node).weight(); size > most_marks || size == 0) {
      return {};
    }
  }
  std::vector<std::vector<double>> runs;
  for (const Marks& marks : Marker(schedule, problem).run()) {
    const Operand& input = problem.test.inputs[runs.size()];
    std::vector<double>& edges = runs.emplace_back();
    // Elements with a step of 0 share their memory, and one of them may be used.
    if (is_integer(input.dtype) || std::ranges::count(input.layout.step, 0) > 0) {
      continue;
    }
    for (std::size_t i = 0; i <= marks.size() && edges.size() < max_list_size; ++i) {
      const bool is_unused = i < marks.size() && marks[i] == 0;
      if (is_unused != (edges.size() % 2 == 1)) {
        edges.push_back(static_cast<double>(i));
      }
    }
  }
  return runs;
}

}  // namespace ulpfuzz::traced
