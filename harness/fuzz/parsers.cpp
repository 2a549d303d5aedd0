// libFuzzer's targets for every reader of what users hand in; ci/fuzz_parsers builds and runs them.
// A reader may refuse its input with a UsageError. Any other exception is a find, since a user
// would get no place and the wrong exit code.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>

#include <sys/mman.h>

#include "core/case/work.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/fuzz/mutation.hpp"
#include "harness/supervisor/cases/corpus_file.hpp"
#include "harness/supervisor/cases/imports/entries.hpp"
#include "harness/supervisor/cases/imports/fitting.hpp"
#include "harness/supervisor/cases/imports/paddle.hpp"
#include "harness/supervisor/cli/origin_token.hpp"
#include "oracles/catalogue.hpp"
#include "oracles/graph/graph.hpp"
#include "reports/analysis/fitting.hpp"
#include "reports/analysis/merge.hpp"
#include "reports/render/html.hpp"
#include "reports/render/junit.hpp"
#include "reports/render/markdown.hpp"
#include "reports/render/text.hpp"
#include "reports/store/journal.hpp"
#include "reports/store/storage.hpp"

namespace ulpfuzz {
namespace {

void expect_same(const std::string& first, const std::string& second) {
  if (first != second) {
    std::fprintf(stderr, "These should be the same:\n%s\n%s\n", first.c_str(), second.c_str());
    std::abort();
  }
}

template <class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

const Capabilities& capabilities() {
  static const Capabilities all{.signatures = op_signatures()};
  return all;
}

/// A file in memory that holds the bytes, until the next call.
std::filesystem::path file_of(std::string_view bytes) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  OutputFile(path).append(bytes);
  return path;
}

std::string as_windows_saves(std::string_view text) {
  std::string saved(byte_order_mark);
  for (const char letter : text) {
    saved += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
  }
  return saved;
}

/// `describe` says what a file comes to, which must not depend on how it was saved.
void check_file(std::string_view bytes, std::string (*describe)(std::string_view)) {
  const auto outcome = [&](std::string_view some) {
    return unless_refused([&] { return describe(some); }).value_or("refused");
  };
  const std::string first = outcome(bytes);
  if (bytes.find('\r') == bytes.npos && !bytes.starts_with(byte_order_mark)) {
    expect_same(first, outcome(as_windows_saves(bytes)));
  }
}

/// All that decides a case's bits, told without `to_line`, which could leave something out.
std::string meaning_of(const Case& test) {
  std::string text = test.op + to_string(test.axes) + test.in_place + test.variant +
                     (test.poisons_unused ? " unused" : "");
  for (const Attribute& attribute : test.attributes) {
    text += " " + to_string(attribute.integers) + spell_number(attribute.real);
  }
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const auto& [name, dtype, shape, layout, values, classes, least_index, unused] :
         *operands) {
      text += " " + name + std::string(name_of(dtype)) + to_string(shape) + " " +
              to_string(storage_of(shape, layout).strides) + " " + std::to_string(layout.offset) +
              std::string(name_of(values.pattern));
      for (const double argument : values.arguments) {
        // bits(-0) starts where bits(0) does.
        text += "," + spell_number(values.pattern == Pattern::bits ? argument + 0.0 : argument);
      }
      for (const auto* patches : {&values.along, &values.at}) {
        text += ";";
        for (const Patch& patch : *patches) {
          text += to_string({patch.first, patch.last}) + ":" + spell_number(patch.value) + ",";
        }
      }
    }
  }
  return text + std::to_string(test.seed);
}

/// A case that was accepted has sizes, and a line that means the same.
std::string checked_line(const Case& test) {
  const Signature& signature = find_signature(capabilities().signatures, test.op);
  try {
    storage_bytes(test);
    work_of(test, signature);
    effort_of(test, signature);
    const std::string line = to_line(test, signature);
    const Case again = parse_case(line, capabilities().signatures);
    expect_same(line, to_line(again, signature));
    expect_same(meaning_of(test), meaning_of(again));
    return line + "\n";
  } catch (const UsageError& error) {
    throw std::logic_error(std::string("accepted, and then refused: ") + error.what());
  }
}

void fuzz_case(std::string_view line) {
  if (const auto test =
          unless_refused([&] { return parse_case(line, capabilities().signatures); })) {
    checked_line(*test);
  }
}

std::string describe_config(std::string_view bytes) {
  const Config config = read_config(file_of(bytes));
  const Budget budget = config.budget_for("softmax/wave", Dtype::f16, {});
  std::string text = spell_number(budget.slack) + std::string(name_of(budget.growth));
  for (const KnownEntry& entry : config.known) {
    text += entry.scope.place + entry.scope.glob + entry.case_glob + entry.reason;
  }
  const Signature& softmax = find_signature(op_signatures(), "softmax");
  const bool is_known =
      config.expecting("softmax/wave", softmax, default_case(softmax, Dtype::f16, {8}), {},
                       {Cause::tail}) != nullptr;
  return text + config.gate.place + shell_command(config.plugins) + (is_known ? " known" : "");
}

std::string describe_corpus(std::string_view bytes) {
  std::string text;
  for (const StoredCase& one : parse_corpus(plain_text(bytes, "f"), "f", capabilities()).cases) {
    text += one.place + one.target + checked_line(one.test);
  }
  return text;
}

std::string describe_entry(const Entry& entry, std::optional<Dtype> dtype) {
  const std::vector<Signature>& signatures = capabilities().signatures;
  std::string text;
  for (const std::string& line :
       entry.call ? case_lines_of(*entry.call, dtype, signatures)
                  : std::vector{dtype ? with_dtype(entry.text, *dtype) : entry.text}) {
    const Case test = parse_case(line, signatures);
    text += checked_line(
        entry.call ? in_own_form(test, {.own_outputs = true}, find_signature(signatures, test.op))
                   : test);
  }
  return text;
}

std::string describe_imports(std::string_view bytes) {
  std::string text;
  for (const Entry& entry : parse_entries(plain_text(bytes, "f"), "f")) {
    text += entry.place + entry.target + entry.flaw;
    for (const auto dtype : {std::optional<Dtype>(), std::optional(Dtype::bf16)}) {
      text += unless_refused([&] { return describe_entry(entry, dtype); }).value_or("unmapped");
    }
  }
  return text;
}

/// Does what the commands on reports do.
void use_report(const Report& report) {
  const std::string json = report_json(report);
  expect_same(json, report_json(read_report(file_of(json))));
  Report other = report;
  other.run.shard = Shard{1, 2};
  other.findings.clear();
  Report merged = merge_shards({{"a", report}, {"b", other}});
  merged.comparison = compare(report, merged, {});
  fit_budgets(report);
  const Report& shown = report.comparison ? report : merged;
  const ReportView view = view_of(shown);
  summary_text(shown);
  report_html(view, shown);
  report_junit(view);
  report_markdown(view);
}

void fuzz_report(std::string_view bytes) {
  for (const auto read : {read_report, fold_journal}) {
    if (const auto report = unless_refused([&] { return read(file_of(bytes)); })) {
      use_report(*report);
    }
  }
}

/// Each value that is read has a spelling that is read as the same.
void fuzz_options(std::string_view bytes) {
  const std::string text(bytes);
  const auto check = [&](auto parse, auto spell) {
    if (const auto value = unless_refused([&] { return parse(text); })) {
      expect_same(spell(*value), spell(parse(spell(*value))));
    }
  };
  const auto decimal = [](auto number) { return std::to_string(number); };
  const auto itself = [](const std::string& word) { return word; };
  check(parse_duration, decimal);
  check(parse_size, decimal);
  check(parse_seed, decimal);
  check(parse_integer, decimal);
  check(parse_number, spell_number);
  check(parse_device, itself);
  check(parse_origin, itself);
  check(parse_dtype, [](Dtype dtype) { return std::string(name_of(dtype)); });
  check(parse_shard,
        [&](Shard shard) { return decimal(shard.index) + "/" + decimal(shard.count); });
  check(shell_words, shell_command);
}

void fuzz_formula(std::string_view text) {
  const auto signature = unless_refused([&] {
    std::optional<traced::Outline> outline;
    const traced::Graph graph = traced::read_graph(text, &outline);
    return traced::signature_of(graph, outline);
  });
  if (!signature) {
    return;
  }
  const std::string line =
      to_line(default_case(*signature, Dtype::f32, smallest_shape(*signature)), *signature);
  expect_same(line, to_line(parse_case(line, {*signature}), *signature));
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string, Target> targets = {
      {"case", fuzz_case},
      {"config", [](std::string_view bytes) { check_file(bytes, describe_config); }},
      {"corpus", [](std::string_view bytes) { check_file(bytes, describe_corpus); }},
      {"imports", [](std::string_view bytes) { check_file(bytes, describe_imports); }},
      {"formula", fuzz_formula},
      {"report", fuzz_report},
      {"options", fuzz_options}};
  return targets.at(environment_variable("ULPFUZZ_PARSER"));
}

}  // namespace
}  // namespace ulpfuzz

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) {
    return LLVMFuzzerMutate(data, size, most);
  }
  const std::string text =
      ulpfuzz::with_another_word({data, data + size}, ulpfuzz::capabilities().signatures, random);
  std::copy_n(text.begin(), std::min(text.size(), most), data);
  return std::min(text.size(), most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ulpfuzz::Target target = ulpfuzz::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
