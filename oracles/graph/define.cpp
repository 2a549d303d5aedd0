// Enters formulas, references and their gradients in the catalogue.
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/util/text.hpp"
#include "oracles/catalogue.hpp"
#include "oracles/graph/declarations.hpp"
#include "oracles/graph/run/oracle.hpp"
#include "oracles/graph/run/unused.hpp"

namespace ulpfuzz::traced {
namespace {

/// The graphs of a reference, by the shapes, dtypes and attributes of their cases.
class Traces {
 public:
  /// The first `given` inputs are the function's own. The rest are gradients of its outputs.
  Traces(std::function<Trace(const Case&)> trace, std::size_t given)
      : trace_(std::move(trace)), given_(given) {}

  struct Entry {
    std::shared_ptr<const Graph> graph;
    std::string refusal;
  };

  const Entry& entry_for(const Case& test) {
    if (const auto known = entries_.find(key_of(test)); known != entries_.end()) {
      return known->second;
    }
    if (nodes_ > most_nodes_kept) {
      entries_.clear();
      nodes_ = 0;
    }
    const Trace trace = trace_(test);
    Entry entry{.refusal = trace.refusal};
    if (trace.refusal.empty()) {
      try {
        entry.graph = std::make_shared<Graph>(read_graph(trace.text));
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("in the reference of {}: {}", test.op, error.what()));
      }
    }
    nodes_ += entry.graph ? entry.graph->nodes.size() : 1;
    reads_values_ = reads_values_ || trace.reads_values;
    return entries_[key_of(test)] = std::move(entry);
  }

  std::optional<std::string> settle(Case& test, const Signature& signature) {
    const Entry& entry = entry_for(test);
    if (!entry.graph) {
      return entry.refusal;
    }
    for (std::size_t i = given_; i < test.inputs.size(); ++i) {
      take_shape(test.inputs[i], *entry.graph, entry.graph->inputs.at(i));
      test.inputs[i].dtype = dtype_of(entry.graph->inputs[i], test);
    }
    for (std::size_t i = 0; i < test.outputs.size(); ++i) {
      take_shape(test.outputs[i], *entry.graph, entry.graph->outputs.at(i));
      // A target may declare an output of another dtype.
      if (test.outputs[i].dtype == default_dtype(signature.outputs[i], test)) {
        test.outputs[i].dtype = dtype_of(entry.graph->outputs[i], test);
      }
    }
    try {
      validate(test, signature);
    } catch (const UsageError& error) {
      return error.what();
    }
    return std::nullopt;
  }

 private:
  /// They take about 30 MB.
  static constexpr std::size_t most_nodes_kept = 30'000;

  [[nodiscard]] std::string key_of(const Case& test) const {
    std::string key = fmt::format("{}", fmt::join(test.axes, ","));
    const auto end = std::back_inserter(key);
    for (const Operand& input : std::span(test.inputs).first(given_)) {
      fmt::format_to(end, " {}{}", name_of(input.dtype), input.shape);
      if (reads_values_) {
        const Values& values = input.values;
        fmt::format_to(end, "{}{}{}{}", test.seed, name_of(values.pattern), values.arguments,
                       input.layout.step);
        for (const auto& [kind, patches] :
             {std::pair('l', &values.along), std::pair('t', &values.at)}) {
          for (const auto& [first, last, value] : *patches) {
            fmt::format_to(end, "{}{}:{}:{}", kind, first, last, value);
          }
        }
      }
    }
    for (const Attribute& attribute : test.attributes) {
      key += " " + spell_attribute(attribute);
    }
    return key;
  }

  static void take_shape(Operand& operand, const Graph& graph, const Declared& declared) {
    Shape shape;
    for (const Extent& extent : graph.nodes[declared.node].extents) {
      shape.push_back(extent.number().value_or(0));
    }
    if (shape.size() != operand.shape.size()) {
      operand.layout = {.offset = operand.layout.offset};
    }
    operand.shape = shape;
  }

  static Dtype dtype_of(const Declared& declared, const Case& test) {
    return default_dtype({.content = declared.content, .dtype_of = declared.dtype_of}, test);
  }

  std::function<Trace(const Case&)> trace_;
  std::size_t given_;
  std::map<std::string, Entry> entries_;
  std::size_t nodes_ = 0;
  bool reads_values_ = false;  ///< Some trace has done so.
};

std::optional<std::string> why_unsortable(const std::shared_ptr<const Graph>& graph,
                                          const Case& test) {
  const auto sorts = [](const Node& node) {
    return node.kind == Kind::sort || node.kind == Kind::argsort;
  };
  if (std::ranges::none_of(graph->nodes, sorts)) {
    return std::nullopt;
  }
  const Schedule schedule(graph, test);
  for (int number = 0; number < std::ssize(graph->nodes); ++number) {
    if (const Node& node = schedule.node(number); sorts(node)) {
      const std::int64_t count = schedule[number].extents[node.index];
      const std::int64_t most =
          std::min(schedule[node.operands[0]].extents[node.index], longest_sort);
      if (count > most) {
        return fmt::format("it sorts out {} elements of a line, and can take {} at most", count,
                           most);
      }
    }
  }
  return std::nullopt;
}

struct Defined {
  std::string essence;
  std::string place;
  std::shared_ptr<Traces> traces;  ///< Null for a formula.
  GraphOf graph_of = {};
};

std::map<std::string, Defined, std::less<>>& defined_ops() {
  static auto& ops = *new std::map<std::string, Defined, std::less<>>();  // Tracers outlive Python.
  return ops;
}

/// The steps alone, which are the same in two builds of a source, and can be in two languages.
std::string essence_of(std::string_view text) {
  std::string essence;
  for (std::string_view line : split(text, "\n")) {
    const bool is_step = !line.starts_with("at ") && !line.starts_with("about ");
    while (is_step && !trimmed(line).empty()) {
      essence.append(next_word(line)).append(" ");
    }
  }
  return essence;
}

OperandSignature gradient_of(const std::vector<OperandSignature>& rules, Words& words) {
  const std::string name = checked_name("a gradient", words.next());
  const auto model = std::ranges::find(rules, words.next(), &OperandSignature::name);
  if (model == rules.end()) {
    throw UsageError(fmt::format("{} is the gradient of no operand", name));
  }
  return {.name = name,
          .shape = model->shape == ShapeRule::free ? ShapeRule::broadcast : model->shape,
          .dimensions = model->dimensions,
          .dtype_of = model->dtype_of,
          .factors = model->factors,
          .computed = model->computed};
}

/// Reads `gradient NAME OP`, and then a line `of NAME OUTPUT` for each further input and a line
/// `by NAME INPUT` for each output. A line `remark TEXT` may follow.
Signature gradient_signature(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, "\n");
  Words words{lines.front()};
  words.next();
  const std::string name = checked_name("an op", words.next());
  const Signature& forward = find_op(words.next()).signature;
  Signature signature = forward;
  signature.name = name;
  signature.formula = "the gradients of " + forward.name;
  signature.outputs.clear();
  signature.optional_outputs.clear();
  signature.converts = false;
  signature.steps = 0;
  signature.has_other_steps = true;
  signature.depth = 3 * forward.depth;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    words = {line};
    if (const std::string_view verb = words.next(); verb == "remark") {
      signature.remark +=
          fmt::format("{}{}", signature.remark.empty() ? "" : "; ", trimmed(words.rest));
    } else if (verb == "of") {
      signature.inputs.push_back(gradient_of(forward.outputs, words));
    } else {
      signature.outputs.push_back(gradient_of(forward.inputs, words));
    }
  }
  return signature;
}

void enter(Signature signature, const GraphOf& graph_of, Defined defined) {
  const std::string name = signature.name;
  const auto earlier = defined_ops().find(name);
  if (earlier != defined_ops().end() && earlier->second.essence == defined.essence &&
      (!defined.traces || earlier->second.place == defined.place)) {
    return;
  }
  if (!enter_op(op_of(std::move(signature), graph_of))) {
    throw UsageError(fmt::format(
        "{}: the op {} {}; give this one another name", defined.place, name,
        earlier == defined_ops().end() ? "is built in"
                                       : "has another formula at " + earlier->second.place));
  }
  defined.graph_of = graph_of;
  defined_ops()[name] = std::move(defined);
}

void define_reference(const Definition& definition, Signature signature, std::size_t given,
                      const std::string& place) {
  const auto traces = std::make_shared<Traces>(definition.trace, given);
  const auto graph_of = [traces](const Case& test) {
    const Traces::Entry& entry = traces->entry_for(test);
    return entry.graph ? entry.graph : throw std::logic_error(entry.refusal);
  };
  enter(std::move(signature), graph_of, {essence_of(definition.text), place, traces});
}

}  // namespace
}  // namespace ulpfuzz::traced

namespace ulpfuzz {

void define_op(const Definition& definition) {
  using namespace traced;
  if (definition.trace && definition.text.starts_with("gradient ")) {
    const Signature signature = gradient_signature(definition.text);
    Words words{definition.text};
    words.next();
    words.next();
    const Signature& forward = find_op(split(words.next(), "\n").front()).signature;
    define_reference(definition, signature, forward.inputs.size(), "backward=True");
    return;
  }
  std::optional<Outline> outline;
  auto graph = std::make_shared<const Graph>(read_graph(definition.text, &outline));
  if (outline.has_value() != static_cast<bool>(definition.trace)) {
    throw UsageError(graph->place + ": only a reference has results without steps");
  }
  if (definition.trace) {
    define_reference(definition, signature_of(*graph, outline), graph->inputs.size(), graph->place);
  } else {
    enter(signature_of(*graph, outline), [graph](const Case&) { return graph; },
          {essence_of(definition.text), graph->place});
  }
}

std::optional<std::string> settle_operands(Case& test) {
  const auto found = traced::defined_ops().find(test.op);
  if (found == traced::defined_ops().end()) {
    return std::nullopt;
  }
  const traced::Defined& defined = found->second;
  const auto refusal =
      defined.traces ? defined.traces->settle(test, find_op(test.op).signature) : std::nullopt;
  return refusal ? refusal : traced::why_unsortable(defined.graph_of(test), test);
}

bool is_reference(std::string_view op) {
  const auto found = traced::defined_ops().find(op);
  return found != traced::defined_ops().end() && found->second.traces != nullptr;
}

void find_unused(Case& test, const Inputs& inputs, Executor& executor) {
  const auto found = traced::defined_ops().find(test.op);
  if (found != traced::defined_ops().end()) {
    const traced::Schedule schedule(found->second.graph_of(test), test);
    auto runs = traced::unused_runs(schedule, {test, inputs, executor});
    for (std::size_t i = 0; i < runs.size(); ++i) {
      test.inputs[i].unused = std::move(runs[i]);
    }
  }
}

}  // namespace ulpfuzz
