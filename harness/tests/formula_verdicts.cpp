// Gives the same cases to targets and to their twins in plugins/twins.cpp, and counts the verdicts
// of the built-in oracle and of the formula. It takes the words of `ulpfuzz run`, and exits with 1
// if one of the two blames a target that the other passes in every case.
#include <array>

#include <fmt/format.h>

#include "generators/cases/plan.hpp"
#include "harness/supervisor/session.hpp"

namespace ulpfuzz {
namespace {

/// Cases, by whether the built-in oracle failed them, and then by whether the formula did.
struct Tally {
  std::array<std::array<std::int64_t, 2>, 2> cases = {};
  std::array<std::int64_t, 2> excused = {};
  std::int64_t elements = 0;
};

void compare_cases(Session& session, const TargetInfo& original, const TargetInfo& twin,
                   Dtype dtype, Tally& tally) {
  const TargetDtype subject = session.subject(original, dtype);
  TargetInfo common = original;
  common.domain = twin.domain;
  const Plan plan(common, *subject.signature, dtype, session.options().seed.value_or(1));
  const auto judge = [&](const TargetInfo& target, const std::string& line) {
    return session.client()
        .run_one({.target = target.name, .budget = subject.budget}, line, no_deadline)
        .value_or(Verdict::skip("interrupted", ""));
  };
  for (std::int64_t i = 0; i < session.options().cases.value_or(100); ++i) {
    const Case test = session.options().large == Large::only ? plan.large(i) : plan.ordinary(i);
    if (element_count(test.inputs[0].shape) == 0) {
      continue;  // The dimensions of a formula are never empty.
    }
    const std::string line = to_line(test, *subject.signature);
    const std::array verdicts = {judge(original, line),
                                 judge(twin, twin.op + line.substr(original.op.size()))};
    if (std::ranges::count(verdicts, Outcome::skipped, &Verdict::outcome) > 0) {
      continue;
    }
    const std::size_t by_oracle = verdicts[0].outcome == Outcome::pass ? 0 : 1;
    const std::size_t by_formula = verdicts[1].outcome == Outcome::pass ? 0 : 1;
    if (++tally.cases.at(by_oracle).at(by_formula) <= 3 && by_oracle != by_formula) {
      fmt::print(stderr, "only the {} fails {} '{}'\n  {}\n",
                 by_formula == 1 ? "formula" : "oracle", original.name, line,
                 verdicts.at(by_formula).detail);
    }
    tally.elements += verdicts[0].counts.elements;
    tally.excused[0] += verdicts[0].counts.excused;
    tally.excused[1] += verdicts[1].counts.excused;
  }
}

bool compare_targets(Session& session) {
  constexpr std::string_view columns = "{:28}{:>10}{:>10}{:>13}{:>14}{:>14}{:>16}\n";
  fmt::print(columns, "target", "both pass", "both fail", "only oracle", "only formula",
             "excused, %", "by formula, %");
  const std::vector<TargetInfo> targets = session.capabilities().targets;
  bool agree = true;
  for (const TargetInfo* original : session.select(session.options().arguments)) {
    const std::string op =
        "formula_" + original->op + (original->optional_outputs.empty() ? "" : "_saving");
    const auto twin = std::ranges::find(targets, op + original->name.substr(original->op.size()),
                                        &TargetInfo::name);
    if (twin == targets.end() || session.wrong_device(*original)) {
      continue;
    }
    Tally tally;
    for (const Dtype dtype : dtypes_of(*twin)) {
      if (session.wants(dtype)) {
        compare_cases(session, *original, *twin, dtype, tally);
      }
    }
    const auto& [cases, excused, elements] = tally;
    const auto share = [elements = static_cast<double>(elements)](std::int64_t part) {
      return fmt::format("{:.1f}", 100 * static_cast<double>(part) / std::max(elements, 1.0));
    };
    fmt::print(columns, original->name, cases[0][0], cases[1][1], cases[1][0], cases[0][1],
               share(excused[0]), share(excused[1]));
    std::fflush(stdout);
    agree = agree && (cases[1][1] + cases[1][0] > 0) == (cases[1][1] + cases[0][1] > 0);
  }
  return agree;
}

}  // namespace
}  // namespace ulpfuzz

int main(int count, char** words) {
  using namespace ulpfuzz;
  Console console;
  try {
    const std::optional<Options> options = parse_options(count, words);
    if (!options) {
      return 0;
    }
    Session session(*options, console);
    return compare_targets(session) ? 0 : 1;
  } catch (const std::exception& error) {
    console.warn(error.what());
    return 2;
  }
}
