#include "harness/supervisor/results/recorder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/case/work.hpp"
#include "core/util/text.hpp"
#include "generators/cases/combinations.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "harness/supervisor/results/run_record.hpp"
#include "reports/analysis/coverage.hpp"
#include "reports/store/json.hpp"

namespace ulpfuzz {
namespace {

/// A gate lists at most this many cases in each suite, to bound the size of its report.
constexpr std::int64_t most_listed_cases = 5000;
/// Results reach the journal at an interval that grows with the run, so that the counts of a killed
/// run are behind by at most this share. Findings are written at once.
constexpr double most_unflushed_share = 0.05;
/// A flush rewrites each changed result, which would slow fast cases if it came more often.
constexpr double shortest_unflushed_seconds = 1;
/// However long a run is, its journal is never more out of date than this.
constexpr double longest_unflushed_seconds = 60;

bool is_campaign(const Session& session) {
  return session.options().command == Command::run || session.options().command == Command::gate;
}

}  // namespace

Recorder::Recorder(Session& session, const std::filesystem::path& folder, std::uint64_t seed)
    : Recorder(session, OutFolder(folder), describe_run(session, seed)) {
  folder_.set_aside(session.console());
  begin();
}

Recorder::Recorder(Session& session, OutFolder folder, RunRecord run)
    : session_(session),
      folder_(std::move(folder)),
      journal_(folder_.journal(),
               [&session](const std::string& why) {
                 session.console().warn(why);
                 interrupt_run();
               }),
      run_(std::move(run)),
      started_(after(Clock::now(), -run_.seconds)) {
  journal_.append(run_);
}

void Recorder::begin() {
  flush();
  journal_.open();
  folder_.write(journal_.fold());
}

Result& Recorder::result_of(const TargetDtype& subject) {
  const auto [entry, is_new] = results_.try_emplace({subject.target->name, subject.dtype});
  if (is_new) {
    entry->second = {subject.target->name, subject.dtype, subject.budget};
    entry->second.combines_terms = subject.signature->combination != Combination::none;
    if (!subject.signature->remark.empty()) {
      adopt({.kind = "definition",
             .target = subject.target->name,
             .text = subject.signature->remark});
    }
    entry->second.declared = describe_target(*subject.target);
    if (is_campaign(session_)) {
      entry->second.untried_variants = subject.target->variants;
      if (session_.options().cases_from.empty()) {
        entry->second.combinations =
            Combinations(*subject.target, *subject.signature, subject.dtype).wanted();
      }
    }
    for (const KnownEntry& known : session_.config().known) {
      if (known.scope.covers(subject.target->name, subject.dtype)) {
        entry->second.known_entries.emplace(failures_matched_by(known), known.reason);
      }
    }
    journal_.append(entry->second);
  }
  return entry->second;
}

const Result& Recorder::enrol(const TargetDtype& subject) { return result_of(subject); }

void Recorder::require(const TargetDtype& subject, std::int64_t cases) {
  result_of(subject).required_cases = cases;
  changed_results_.insert(&result_of(subject));
}

TrialOptions Recorder::order_for(const TargetDtype& subject) {
  const Result& result = result_of(subject);
  return {.target = subject.target->name,
          .budget = subject.budget,
          .records = result.cases > 0 ? std::optional(result.errors) : std::nullopt,
          .profile = true};
}

void Recorder::record_skip(const TargetDtype& subject, const Verdict& skip) {
  Result& result = result_of(subject);
  result.add("", 0, skip);
  changed_results_.insert(&result);
}

void Recorder::record(const Calibration& calibration) {
  run_.calibration = calibration;
  journal_.append(run_);
}

void Recorder::record(const PlanRecord& plan) {
  run_.plan = plan;
  journal_.append(run_);
}

void Recorder::count_planned(const TargetDtype& subject, bool large, const Case& test,
                             const Verdict& verdict) {
  Result& result = result_of(subject);
  if (verdict.outcome == Outcome::pass) {
    (large ? result.large_suite : result.suite)
        .add(to_line(test, *subject.signature), verdict.errors);
    changed_results_.insert(&result);
  }
  list_for_gate(subject, large, test, verdict);
}

void Recorder::list_for_gate(const TargetDtype& subject, bool large, const Case& test,
                             const Verdict& verdict) {
  if (session_.options().command != Command::gate || verdict.outcome == Outcome::skipped) {
    return;
  }
  Result& result = result_of(subject);
  Suite& suite = large ? result.large_suite : result.suite;
  const std::string line = to_line(test, *subject.signature);
  if (const auto watched = watched_.find(hash_text(result.target + line));
      watched != watched_.end()) {
    watched->second = true;
  }
  std::vector<ListedCase>& list =
      unlisted_[verdict.outcome == Outcome::pass ? &suite.passed : &suite.failed];
  if (std::ssize(list) < most_listed_cases) {
    list.push_back({line, listed_units(verdict)});
  }
}

void Recorder::watch_for(const Report& baseline) {
  for (const Result& result : baseline.results) {
    for (const Suite* suite : {&result.suite, &result.large_suite}) {
      for (const auto* list : {&suite->passed, &suite->failed}) {
        for (const ListedCase& listed : *list) {
          watched_.emplace(hash_text(result.target + listed.line), false);
        }
      }
    }
  }
}

bool Recorder::has_judged(const std::string& target, const std::string& line) const {
  return watched_.at(hash_text(target + line));
}

void Recorder::record_probe(const TargetDtype& subject) {
  Result& result = result_of(subject);
  ++result.probes;
  changed_results_.insert(&result);
}

void Recorder::count(const TargetDtype& subject, const Case& test, const Verdict& verdict) {
  Result& result = result_of(subject);
  const std::string line = to_line(test, *subject.signature);
  result.add(line, largest_operand(test), verdict, work_of(test, *subject.signature).bytes);
  changed_results_.insert(&result);
  // The bundled plugins and the adapters load no file of the user's.
  if (names_a_file(subject.target->plugin) || names_a_problem(subject.target->plugin)) {
    session_.client().loaded_code().keep_if_first(
        fmt::format("{} {}", name_of(subject.dtype), test.variant), result.target, line, verdict);
  }
  record_loaded_code();
  if (verdict.outcome != Outcome::skipped) {
    ++cases_;
    std::erase(result.untried_variants, test.variant);
    note_combinations(test, *subject.signature, result.combinations);
    for (std::size_t i = 0; i < std::min<std::size_t>(test.outputs.size(), 64); ++i) {
      if (((verdict.sharp_outputs | verdict.blind_outputs) >> i & 1) != 0) {
        ++((verdict.sharp_outputs >> i & 1) != 0 ? result.sharp_cases
                                                 : result.blind_cases)[test.outputs[i].name];
      }
    }
  }
  if (seconds_since(flushed_) > std::clamp(seconds_since(started_) * most_unflushed_share,
                                           shortest_unflushed_seconds, longest_unflushed_seconds)) {
    flush();
  }
}

void Recorder::adopt(Notice notice) {
  // In a gate, nothing passes by not running.
  if (session_.options().command == Command::gate &&
      (notice.kind == "short_of_memory" || notice.kind == "outage")) {
    notice.level = Level::no_verdict;
  }
  if (std::ranges::none_of(journal_.fold().notices, [&](const Notice& given) {
        return given.kind == notice.kind && given.target == notice.target;
      })) {
    record(notice);
  }
}

// The journal has to name the code before it records any verdict that the code earned.
void Recorder::record_loaded_code() {
  const LoadedCode& code = session_.client().loaded_code();
  if (std::exchange(code_revision_, code.revision()) == code.revision()) {
    return;
  }
  if (run_.loaded_later != code.by_path()) {
    run_.loaded_later = code.by_path();
    journal_.append(run_);
  }
  if (session_.options().command == Command::run) {
    journal_.append_state("loads", "", encode_json(code.history()));
  }
}

void Recorder::flush() {
  record_loaded_code();
  for (const Result* result : std::exchange(changed_results_, {})) {
    journal_.append(with_carried(*result));
  }
  for (const Finding* finding : std::exchange(changed_findings_, {})) {
    write(finding->id);
  }
  while (noticed_ < session_.client().notices().size()) {
    adopt(session_.client().notices()[noticed_++]);
  }
  flushed_ = Clock::now();
}

// A gate's lists of cases are long, so they are written to the journal only here.
Report Recorder::snapshot() {
  for (auto& [list, cases] : std::exchange(unlisted_, {})) {
    std::ranges::move(cases, std::back_inserter(*list));
  }
  for (const auto& [key, result] : results_) {
    changed_results_.insert(&result);
  }
  flush();
  return journal_.fold();
}

Report Recorder::finish(bool complete) {
  const bool ran_all_imports = complete && !session_.options().cases_from.empty();
  for (auto& [key, result] : results_) {
    drop_recurred(result);
    if (result.add_closing_skips(ran_all_imports)) {
      changed_results_.insert(&result);
    }
  }
  flush();
  if (const std::optional<Notice> notice = session_.client().closing_notice()) {
    adopt(*notice);
  }
  for (const Notice& notice :
       complete ? coverage_notices(journal_.fold()) : std::vector<Notice>()) {
    record(notice);
  }
  run_.complete = complete;
  run_.seconds = seconds_since(started_);
  journal_.append(run_);
  try {
    if (!journal_.is_open()) {
      journal_.open();  // The disk may have room again, at least for a compacted journal.
    }
  } catch (const std::runtime_error&) {
    session_.console().warn(folder_.journal().string() + " ends where the writing failed");
  }
  return folder_.publish(journal_.fold(), session_.console());
}

}  // namespace ulpfuzz
