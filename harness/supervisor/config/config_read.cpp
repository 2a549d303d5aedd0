// Reads ulpfuzz.toml. Every key is checked, since a misspelt budget would pass a merge.
#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/cli/options.hpp"
#include "harness/supervisor/config/config.hpp"
#include "harness/supervisor/config/config_text.hpp"
#include "harness/supervisor/os/shell.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t largest_file = std::int64_t{1} << 20;
constexpr std::int64_t most_cases = std::int64_t{1} << 40;

/// An error whose message already starts with the file and the line.
class PlacedError : public UsageError {
 public:
  using UsageError::UsageError;
};

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

[[noreturn]] void refuse(const toml::source_region& source, std::string_view problem) {
  throw PlacedError(fmt::format("{}: {}", place_of(source), problem));
}

using Node = toml::node;
using Readers = std::map<std::string, std::function<void(const Node&)>>;

void read_table(const Node& node, const Readers& readers,
                std::initializer_list<std::string_view> required = {}) {
  const toml::table* const table = node.as_table();
  if (table == nullptr) {
    throw UsageError("expected a table");
  }
  for (const auto& [key, value] : *table) {
    const auto reader = readers.find(std::string(key.str()));
    if (reader == readers.end()) {
      std::vector<std::string> names(readers.size());
      std::ranges::transform(readers, names.begin(), &Readers::value_type::first);
      refuse(key.source(), unknown_name("key", key.str(), names));
    }
    try {
      reader->second(value);
    } catch (const PlacedError&) {
      throw;
    } catch (const UsageError& error) {
      refuse(value.source(), fmt::format("{}: {}", key.str(), error.what()));
    }
  }
  for (const std::string_view key : required) {
    if (!table->contains(key)) {
      refuse(node.source(), fmt::format("this entry needs a line {} = \"...\"", key));
    }
  }
}

std::string text_of(const Node& node) {
  if (!node.is_string() || node.as_string()->get().empty()) {
    throw UsageError("expected some text in quotes");
  }
  return node.as_string()->get();
}

/// Blanks around a name make no difference.
std::string name_in(const Node& node) { return std::string(trimmed(text_of(node))); }

/// Reads a string, or an array of strings.
std::vector<std::string> texts_of(const Node& node) {
  if (!node.is_array()) {
    return {text_of(node)};
  }
  std::vector<std::string> texts(node.as_array()->size());
  std::ranges::transform(*node.as_array(), texts.begin(), text_of);
  return texts;
}

double amount_of(const Node& node, bool may_be_infinite = false) {
  const double amount = node.is_number() ? node.value<double>().value_or(-1) : -1;
  if (!(amount >= 0) || (std::isinf(amount) && !may_be_infinite)) {
    throw UsageError("expected a number of 0 or more, without quotes");
  }
  return amount;
}

bool flag_of(const Node& node) {
  if (!node.is_boolean()) {
    throw UsageError("expected true or false");
  }
  return node.as_boolean()->get();
}

/// Reads a choice between two words. Returns true for `on` and false for `off`.
bool choice_of(const Node& node, const std::string& off, const std::string& on) {
  const std::string word = lower_case(name_in(node));
  if (word != off && word != on) {
    throw UsageError(unknown_name("choice", word, {off, on}));
  }
  return word == on;
}

/// Returns the short name of a dtype, such as `f16` for `half`. Any other word is unchanged.
std::string with_short_dtype(const std::string& word) {
  try {
    return word.find_first_of("=*?[") == word.npos ? std::string(name_of(parse_dtype(word))) : word;
  } catch (const UsageError&) {
    return word;
  }
}

Narrow narrow_of(const Node& node) {
  return parse_name<Narrow>("narrow format", with_short_dtype(name_in(node)));
}

/// Reads a glob for case lines, and gives it the spacing, letter case and dtype names of a printed
/// case line, so that it matches however it was typed.
std::string case_glob_of(const Node& node) {
  std::string glob;
  for (const std::string& word : case_words(text_of(node))) {
    const std::size_t key = word.find("dtype=") == std::string::npos ? 0 : word.find('=') + 1;
    glob += (glob.empty() ? "" : " ") + word.substr(0, key) + with_short_dtype(word.substr(key));
  }
  return glob;
}

Readers scope_readers(Scope& scope, const Node& entry) {
  scope.place = place_of(entry.source());
  return {{"target", [&](const Node& node) { scope.glob = name_in(node); }},
          {"dtype", [&](const Node& node) {
             for (const std::string& text : texts_of(node)) {
               std::ranges::transform(split(text, ","), std::back_inserter(scope.dtypes),
                                      parse_dtype);
             }
           }}};
}

BudgetEntry read_budget(const Node& table) {
  BudgetEntry entry;
  Readers readers = scope_readers(entry.scope, table);
  const auto key = [&](const std::string& name, auto member, auto read) {
    readers[name] = [&entry, member, read](const Node& node) {
      entry.settings.emplace_back(
          [member, value = read(node)](Budget& budget) { budget.*member = value; });
    };
  };
  const auto amount = [](const Node& node) { return amount_of(node); };
  const auto cap = [](const Node& node) { return amount_of(node, true); };
  const auto choice = [](const char* off, const char* on) {
    return [=](const Node& node) { return choice_of(node, off, on); };
  };
  key("ulps", &Budget::ulps, amount);
  key("slack", &Budget::slack, amount);
  key("growth", &Budget::growth,
      [](const Node& node) { return parse_name<Growth>("growth", name_in(node)); });
  key("steps", &Budget::steps, amount);
  key("narrow", &Budget::narrow, narrow_of);
  key("max_ulp", &Budget::max_ulp, cap);
  key("max_rel", &Budget::max_rel, cap);
  key("max_abs", &Budget::max_abs, cap);
  key("subnormals", &Budget::flush_subnormals, choice("keep", "flush"));
  key("range", &Budget::full_range, choice("textbook", "full"));
  key("zeros", &Budget::signed_zeros, choice("unsigned", "signed"));
  key("ties", &Budget::first_of_ties, choice("any", "first"));
  key("rounding", &Budget::stochastic, choice("nearest", "stochastic"));
  key("deterministic", &Budget::deterministic, flag_of);
  read_table(table, readers, {"target"});
  return entry;
}

/// Reads `"finite"`, `"ordinary"`, `"positive"` or `[least, most]`.
ValueRange values_of(const Node& node) {
  const toml::array* const ends = node.as_array();
  if (ends == nullptr) {
    return parse_value_range(lower_case(name_in(node)));
  }
  if (ends->size() != 2 || !ends->front().is_number() || !ends->back().is_number()) {
    throw UsageError("expected two numbers, such as [-1e4, 1e4]");
  }
  return parse_value_range(
      fmt::format("{}..{}", ends->front().value_or(0.0), ends->back().value_or(0.0)));
}

std::int64_t count_of(const Node& node, std::int64_t least = 0,
                      std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
  // toml++ converts a float to an integer without checking that it fits.
  const bool fits = node.is_integer() || std::abs(node.value_or(0x1p63)) < 0x1p63;
  const std::optional<std::int64_t> count = fits ? node.value<std::int64_t>() : std::nullopt;
  if (!count || *count < least) {
    throw UsageError(fmt::format("expected a whole number of {} or more, without quotes", least));
  }
  if (*count > most) {
    throw UsageError(fmt::format("{} is too many; the most is {}", *count, most));
  }
  return *count;
}

KnownEntry read_known(const Node& table) {
  KnownEntry entry;
  Readers readers = scope_readers(entry.scope, table);
  readers.insert({
      {"symptom",
       [&](const Node& n) { entry.symptom = parse_name<Symptom>("symptom", name_in(n)); }},
      {"cause", [&](const Node& n) { entry.cause = parse_name<Cause>("cause", name_in(n)); }},
      {"case", [&](const Node& n) { entry.case_glob = case_glob_of(n); }},
      {"max_ulp", [&](const Node& n) { entry.max_ulp = amount_of(n, true); }},
      {"max_budget_used", [&](const Node& n) { entry.max_budget_used = amount_of(n, true); }},
      {"severity",
       [&](const Node& n) { entry.severity = parse_name<Severity>("severity", name_in(n)); }},
      {"min_bits", [&](const Node& n) { entry.min_bits = count_of(n); }},
      {"values", [&](const Node& n) { entry.values = values_of(n); }},
      {"reason", [&](const Node& n) { entry.reason = text_of(n); }},
  });
  const auto has = [&](const char* key) {
    return table.is_table() && table.as_table()->contains(key);
  };
  read_table(
      table, readers,
      {"target", has("cause") ? "cause" : (has("severity") ? "severity" : "symptom"), "reason"});
  if (has("min_bits") && entry.cause != Cause::reduced_precision &&
      entry.cause != Cause::narrow_accumulator) {
    refuse(table.source(), "min_bits needs the cause reduced_precision or narrow_accumulator");
  }
  return entry;
}

DroppedEntry read_dropped(const Node& table) {
  DroppedEntry entry;
  Readers readers = scope_readers(entry.scope, table);
  readers.insert(
      {{"case", [&](const Node& n) { entry.case_glob = case_glob_of(n); }}, {"reason", text_of}});
  read_table(table, readers, {"target", "reason"});
  return entry;
}

template <class Entry>
std::vector<Entry> read_entries(const Node& node, std::string_view name,
                                Entry (*read)(const Node&)) {
  if (!node.is_array()) {
    throw UsageError(fmt::format("write each entry under [[{}]], with two brackets", name));
  }
  std::vector<Entry> entries(node.as_array()->size());
  std::ranges::transform(*node.as_array(), entries.begin(), read);
  return entries;
}

/// Reads compiler flags: an array with one flag in each entry, or a string to split as a shell
/// does.
Words words_of(const Node& node) {
  return node.is_array() ? texts_of(node) : shell_words(text_of(node));
}

CompileFlags read_compile(const Node& table, const std::filesystem::path& folder) {
  CompileFlags flags;
  read_table(table, {{"include", [&](const Node& node) { flags.include = texts_of(node); }},
                     {"define", [&](const Node& node) { flags.define = texts_of(node); }},
                     {"nvcc_flags", [&](const Node& node) { flags.nvcc_flags = words_of(node); }},
                     {"cxx_flags", [&](const Node& node) { flags.cxx_flags = words_of(node); }}});
  for (std::string& path : flags.include) {
    path = folder / path;
  }
  return flags;
}

GateSettings read_gate(const Node& table, const std::filesystem::path& folder) {
  GateSettings gate{.place = place_of(table.source())};
  read_table(
      table,
      {{"device",
        [&](const Node& n) { gate.device = choice_of(n, "cpu", "cuda") ? "cuda" : "cpu"; }},
       {"min_cases", [&](const Node& n) { gate.min_cases = count_of(n); }},
       {"min_largest_case", [&](const Node& n) { gate.min_largest_case = count_of(n); }},
       {"seed", [&](const Node& n) { gate.seed = count_of(n); }},
       {"cases", [&](const Node& n) { gate.cases = count_of(n, 1, most_cases); }},
       {"corpus", [&](const Node& n) { gate.corpus = folder / text_of(n); }},
       {"timings", [&](const Node& n) { gate.timings = flag_of(n); }},
       {"error_margin", [&](const Node& n) { gate.margins.error = amount_of(n, true); }},
       {"slowdown_margin", [&](const Node& n) { gate.margins.slowdown = amount_of(n, true); }}});
  return gate;
}

toml::table parse_text(std::string_view plain, const std::filesystem::path& path) {
  const std::string text = screened_toml(plain, path);
  // After a syntax error, toml++ may read the letters of a string as tokens, which is not safe for
  // non-ASCII letters (see config_text.hpp). So an ASCII copy is parsed first, to find such errors.
  std::string ascii = text;
  std::ranges::replace_if(ascii, [](unsigned char byte) { return byte > 0x7F; }, '?');
  try {
    std::ignore = toml::parse(ascii, path.string());
    return toml::parse(text, path.string());
  } catch (const toml::parse_error& error) {
    refuse(error.source(), fmt::format("this is not TOML: {}", error.description()));
  }
}

}  // namespace

Config read_config(const std::filesystem::path& path) {
  return parse_config(read_text(path, largest_file), path);
}

Config parse_config(std::string_view bytes, const std::filesystem::path& path) {
  Config config{.path = path};
  const auto read_plugins = [&](const Node& node) {
    for (const std::string& name : texts_of(node)) {
      config.plugins.push_back(names_a_file(name) ? (path.parent_path() / name).string() : name);
    }
  };
  read_table(
      parse_text(plain_text(bytes, path), path),
      {{"plugins", read_plugins},
       {"fail_on", [&](const Node& n) { config.fail_on = parse_severities(texts_of(n)); }},
       {"compile", [&](const Node& n) { config.compile = read_compile(n, path.parent_path()); }},
       {"budget", [&](const Node& n) { config.budgets = read_entries(n, "budget", read_budget); }},
       {"known", [&](const Node& n) { config.known = read_entries(n, "known", read_known); }},
       {"dropped",
        [&](const Node& n) { config.dropped = read_entries(n, "dropped", read_dropped); }},
       {"gate", [&](const Node& n) { config.gate = read_gate(n, path.parent_path()); }}});
  return config;
}

}  // namespace ulpfuzz
