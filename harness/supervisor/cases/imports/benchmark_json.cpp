// Reads the configurations of PaddlePaddle/benchmark.
#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "harness/supervisor/cases/imports/entries.hpp"

namespace ulpfuzz {
namespace {

using Json = nlohmann::json;
using Kind = Literal::Kind;

struct Source {
  std::int64_t line;
  std::string text;  ///< Without the blanks between tokens.
};

/// Splits a valid JSON list into its elements, with their line numbers. The JSON library does not
/// keep line numbers.
std::vector<Source> sources_of(std::string_view text, bool is_list) {
  std::vector<Source> sources;
  std::int64_t line = 1;
  int depth = is_list ? -1 : 0;
  bool in_string = false;
  bool escaped = false;
  bool between = true;
  for (const char letter : text.substr(0, is_list ? text.rfind(']') : text.size())) {
    line += letter == '\n' ? 1 : 0;
    if (in_string) {
      in_string = escaped || letter != '"';
      escaped = !escaped && letter == '\\';
    } else if (depth < 0) {
      depth += letter == '[' ? 1 : 0;
      continue;
    } else if (letter <= ' ' || letter > '~' || (depth == 0 && letter == ',')) {
      between = between || letter == ',';
      continue;
    } else {
      if (std::exchange(between, false)) {
        sources.push_back({line, {}});
      }
      in_string = letter == '"';
      depth += letter == '[' || letter == '{' ? 1 : (letter == ']' || letter == '}' ? -1 : 0);
    }
    sources.back().text += letter;
  }
  return sources;
}

/// A value is usually a string that holds Python source, but plain JSON is accepted too.
std::string python_of(const Json& parameter, const std::string& key) {
  const auto value = parameter.find(key);
  if (value == parameter.end()) {
    throw UsageError("it has no \"" + key + "\"");
  }
  if (value->is_boolean()) {
    return value->get<bool>() ? "True" : "False";
  }
  if (value->is_null()) {
    return "None";
  }
  return value->is_string() ? std::string(trimmed(value->get<std::string>())) : value->dump();
}

Literal argument_of(const Json& parameter) {
  const std::string type = python_of(parameter, "type");
  if (type == "Variable") {
    Literal shape = parse_literal(python_of(parameter, "shape"));
    if (shape.kind != Kind::list) {
      throw UsageError("its shape is no list");
    }
    return {Kind::tensor, python_of(parameter, "dtype"), std::move(shape.items)};
  }
  if (type == "list<Variable>") {
    return {Kind::other, "a list of tensors"};
  }
  if (parameter.contains("shape")) {
    throw UsageError("it has a shape, but the type '" + type + "' in place of 'Variable'");
  }
  const std::string value = python_of(parameter, "value");
  return type == "string" && value != "None" ? Literal{Kind::word, value} : parse_literal(value);
}

Entry entry_of(const Json& config, const Source& source, const std::string& file) {
  Entry entry{file + ":" + std::to_string(source.line), source.text};
  if (!config.contains("op") || !config["op"].is_string() || !config.contains("param_info") ||
      !config["param_info"].is_object()) {
    throw UsageError(entry.place + R"(: this is no entry of PaddlePaddle/benchmark; write one as )"
                                   R"({"op": "softmax", "param_info": {...}})");
  }
  PaddleCall call{.function = python_of(config, "op"), .is_benchmark = true};
  for (const auto& [name, parameter] : config["param_info"].items()) {
    try {
      call.arguments.push_back(argument_of(parameter));
      call.arguments.back().keyword = name.empty() ? "\"\"" : name;
    } catch (const UsageError& error) {
      entry.flaw = "parameter " + name + ": " + error.what();
      return entry;
    }
  }
  entry.call = std::move(call);
  return entry;
}

[[noreturn]] void fail(const std::string& place, std::string_view what, std::string_view lead) {
  constexpr std::size_t longest_shown = 200;
  what = what.substr(what.find(lead) + lead.size(), longest_shown);
  throw UsageError(place + ": this is not valid JSON (" + std::string(what) +
                   "); mend it there, or copy the file again");
}

}  // namespace

std::vector<Entry> parse_benchmark(std::string_view text, const std::string& file) {
  check_json_nesting(text, file);
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::parse_error& error) {
    const auto line = 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n');
    fail(file + ":" + std::to_string(line), error.what(), ": ");
  } catch (const Json::exception& error) {
    fail(file, error.what(), "] ");
  }
  std::vector<Entry> entries;
  for (const Source& source : sources_of(text, json.is_array())) {
    entries.push_back(entry_of(json.is_array() ? json.at(entries.size()) : json, source, file));
  }
  return entries;
}

}  // namespace ulpfuzz
