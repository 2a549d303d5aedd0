#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/case/dimensions.hpp"
#include "harness/protocol/fields.hpp"
#include "harness/supervisor/commands/commands.hpp"

namespace ulpfuzz {
namespace {

/// What an input's indices mean, such as `: index(n) or -100`. Empty for other operands.
std::string indexing_text(const Signature& signature, const OperandSignature& rule) {
  if (rule.classes.factor == 0) {
    return "";
  }
  std::vector<std::string> factors = axis_names(signature, {.dimensions = rule.classes.letters});
  if (rule.classes.factor != 1 || factors.empty()) {
    factors.insert(factors.begin(), fmt::format("{:.0f}", rule.classes.factor));
  }
  return fmt::format(": {}({}){}", name_of(rule.indexing), fmt::join(factors, "*"),
                     rule.sentinel ? fmt::format(" or {}", *rule.sentinel) : "");
}

std::string op_text(const Signature& signature) {
  std::vector<std::string> parameters;
  for (const OperandSignature& input : signature.inputs) {
    parameters.push_back(input.name);
  }
  if (signature.axis == AxisRule::one || signature.axis == AxisRule::several) {
    parameters.emplace_back("axis");
  }
  for (const AttributeSignature& attribute : signature.attributes) {
    parameters.push_back(attribute.name);
  }
  std::string text = fmt::format("  {:48} {}\n",
                                 fmt::format("{}({})", signature.name, fmt::join(parameters, ", ")),
                                 signature.formula);
  std::vector<std::string> notes;
  for (const auto* rules : {&signature.inputs, &signature.outputs}) {
    for (const OperandSignature& rule : *rules) {
      if (named_rank(rule) > 0) {
        notes.push_back(fmt::format("{}[{}]{}", rule.name,
                                    fmt::join(axis_names(signature, rule), ","),
                                    indexing_text(signature, rule)));
      }
    }
  }
  for (const OperandSignature& output : signature.optional_outputs) {
    notes.push_back("optional output " + output.name);
  }
  return text + (notes.empty() ? "" : fmt::format("  {:48} {}\n", "", fmt::join(notes, "; ")));
}

/// Returns a line that lists the items, or an empty string if there are none.
std::string listed(std::string_view what, const std::vector<std::string>& words) {
  return words.empty() ? "" : fmt::format("\n    {}: {}", what, fmt::join(words, " "));
}

std::vector<Dtype> wanted_dtypes(const Session& session, const TargetInfo& target) {
  std::vector<Dtype> dtypes = dtypes_of(target);
  std::erase_if(dtypes, [&](Dtype dtype) { return !session.wants(dtype); });
  return dtypes;
}

std::string target_text(const Session& session, const TargetInfo& target) {
  std::string dtypes;
  for (const Dtype dtype : wanted_dtypes(session, target)) {
    dtypes += fmt::format("{} ", name_of(dtype));
  }
  const Budget& budget = target.budget;
  const std::optional<Verdict> skip = session.wrong_device(target);
  return fmt::format(
      "  {:32} {:46} {:g} ULP, slack {:g}, growth {}{}{}{}\n", target.name, dtypes, budget.ulps,
      budget.slack, name_of(budget.growth),
      budget.steps > 0 ? fmt::format(", steps {:g}", budget.steps) : "",
      (target.tags.empty() ? "" : "; " + target.tags) + (skip ? "; " + skip->detail : ""),
      listed("variants", target.variants) + listed("optional outputs", target.optional_outputs) +
          listed("fixed", target.fixed));
}

}  // namespace

int list_command(const Options& options, Console& console) {
  const Session session(options, console);
  std::vector<const TargetInfo*> targets = session.select(options.arguments);
  std::erase_if(targets,
                [&](const TargetInfo* target) { return wanted_dtypes(session, *target).empty(); });
  std::vector<Signature> ops = session.capabilities().signatures;
  if (!options.arguments.empty()) {
    std::erase_if(ops, [&](const Signature& op) {
      return std::ranges::count(targets, op.name, &TargetInfo::op) == 0;
    });
  }

  if (options.json) {
    Json json = {{"ops", encode_json(ops)}, {"targets", Json::array()}};
    for (const TargetInfo* target : targets) {
      json["targets"].emplace_back(encode_json(*target))["dtypes"] =
          encode_json(dtypes_of(*target));
    }
    console.print(dump_json(json, 2) + "\n");
    return 0;
  }
  std::string text = "Ops\n";
  for (const Signature& op : ops) {
    text += op_text(op);
  }
  text += fmt::format("\nTargets in {}, with their dtypes and declared budgets\n",
                      fmt::join(session.plugins(), ", "));
  for (const TargetInfo* target : targets) {
    text += target_text(session, *target);
  }
  console.print(text);
  return 0;
}

}  // namespace ulpfuzz
