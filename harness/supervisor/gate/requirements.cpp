// What the configuration, the command and the corpus require of a gate.
// reports/analysis/coverage.hpp has what every run requires.
#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/gate/gate.hpp"
#include "reports/analysis/coverage.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

using Results = std::vector<const Result*>;

bool was_judged(const Result* result) { return result->verdict != Outcome::skipped; }

class RequirementCheck {
 public:
  RequirementCheck(const Session& session, const Report& report)
      : session_(session), report_(report) {}

  void check_device() {
    const GateSettings& gate = session_.config().gate;
    if (!gate.device.empty() && gate.device != session_.capabilities().device.kind()) {
      unmet("requirement", "",
            fmt::format("{}: [gate] needs device = \"{}\", and this ran on {}", gate.place,
                        gate.device, session_.capabilities().device.id));
    }
  }

  void check_sizes(const TargetInfo& target) {
    const GateSettings& gate = session_.config().gate;
    const Results results = covered_by({.glob = target.name});
    std::int64_t cases = 0;
    std::int64_t largest = 0;
    for (const Result* result : results) {
      cases += result->cases;
      largest = std::max(largest, result->largest_case_elements);
    }
    if (!results.empty() && cases < gate.min_cases) {
      unmet("requirement", target.name,
            fmt::format("{}: [gate] needs min_cases = {}, and {} ran {}; {}", gate.place,
                        gate.min_cases, target.name, cases,
                        cases == 0 ? why_skipped(*results.front()) : "raise --cases"));
    }
    if (!results.empty() && largest < gate.min_largest_case) {
      unmet("requirement", target.name,
            fmt::format("{}: [gate] needs min_largest_case = {}, and the largest of {} had {} "
                        "elements; it takes large cases, and the memory for them",
                        gate.place, gate.min_largest_case, target.name, spell_count(largest)));
    }
  }

  /// If an entry lists several dtypes, each dtype is checked separately.
  void check_budget(const Scope& scope) {
    if (scope.dtypes.size() > 1) {
      for (const Dtype dtype : scope.dtypes) {
        check_budget({scope.place, scope.glob, {dtype}});
      }
      return;
    }
    const std::string budget =
        fmt::format("{}: the budget of '{}'{}", scope.place, scope.glob,
                    scope.dtypes.empty() ? "" : fmt::format(" in {}", name_of(scope.dtypes[0])));
    const auto is_covered = [&](const TargetInfo& target) {
      return std::ranges::any_of(dtypes_of(target),
                                 [&](Dtype dtype) { return scope.covers(target.name, dtype); });
    };
    const Results results = covered_by(scope);
    if (std::ranges::none_of(session_.capabilities().targets, is_covered) &&
        !session_.is_of_an_omitted_plugin(scope.glob)) {
      unmet("budget_missing", "",
            budget + " has no loaded target; load its plugin, or mend or remove the entry");
    } else if (results.empty()) {
      notices_.push_back({.kind = "budget_left_out",
                          .text = budget + " was not checked, since the command leaves it out"});
    } else if (std::ranges::none_of(results, was_judged)) {
      unmet("budget_skipped", results.front()->target,
            fmt::format("{} judged no case; {}", budget, why_skipped(*results.front())));
    }
  }

  void check_named(const std::string& glob) {
    if (const Results results = covered_by({.glob = glob});
        !results.empty() && std::ranges::none_of(results, was_judged)) {
      unmet("target_skipped", results.front()->target,
            fmt::format("'{}' judged no case; {}", glob, why_skipped(*results.front())));
    }
  }

  void check_corpus(const Corpus& corpus, std::vector<UnrunCase> unrun) {
    for (const std::string& gap : corpus.gaps()) {
      unmet("corpus", "", gap);
    }
    for (const StoredCase& stored : corpus.unread()) {
      if (!session_.is_of_an_omitted_plugin(stored.target)) {
        unrun.push_back({&stored, "no loaded plugin defines its op"});
      }
    }
    for (const auto& [stored, reason] : unrun) {
      unmet("corpus", stored->target,
            fmt::format("{}: this case of the corpus could not run; {}", stored->place, reason));
    }
  }

  void note_silent(const KnownEntry& entry) {
    if (std::ranges::any_of(covered_by(entry.scope), was_judged)) {
      notices_.push_back(
          {.kind = "known_silent",
           .text = fmt::format("{}: the known entry for '{}' no longer fires; remove it if the "
                               "fault is fixed, or keep its case in the corpus",
                               entry.scope.place, entry.scope.glob)});
    }
  }

  [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }

 private:
  [[nodiscard]] Results covered_by(const Scope& scope) const {
    Results results;
    for (const Result& result : report_.results) {
      if (scope.covers(result.target, result.dtype)) {
        results.push_back(&result);
      }
    }
    return results;
  }

  void unmet(std::string kind, std::string target, std::string text) {
    notices_.push_back(
        {Level::no_verdict, std::move(kind), std::move(target), std::nullopt, std::move(text)});
  }

  const Session& session_;
  const Report& report_;
  std::vector<Notice> notices_;
};

}  // namespace

std::vector<Notice> check_requirements(const Session& session, const Recorder& recorder,
                                       const Report& report, const Corpus& corpus,
                                       const std::vector<UnrunCase>& unrun) {
  RequirementCheck list(session, report);
  list.check_device();
  for (const TargetInfo* target : session.select(session.options().arguments)) {
    list.check_sizes(*target);
  }
  for (const BudgetEntry& entry : session.config().budgets) {
    list.check_budget(entry.scope);
  }
  for (const std::string& glob : session.options().arguments) {
    list.check_named(glob);
  }
  list.check_corpus(corpus, unrun);
  for (const KnownEntry& entry : session.config().known) {
    if (!recorder.has_fired(entry)) {
      list.note_silent(entry);
    }
  }
  return list.notices();
}

}  // namespace ulpfuzz
