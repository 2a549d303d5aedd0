#include "harness/supervisor/resume/code_check.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

std::optional<Verdict> run_sample(Session& session, const std::vector<TargetDtype>& subjects,
                                  const SampleCase& sample) {
  for (const TargetDtype& subject : subjects) {
    if (subject.target->name != sample.target) {
      continue;
    }
    if (const std::optional<Case> test = runnable_case(session, subject, sample.line)) {
      const TrialOptions order{sample.target, subject.budget, unbeatable_records()};
      return run_if_it_can_finish(session.client(), subject, order, *test, no_deadline).verdict;
    }
  }
  return std::nullopt;
}

bool has_contents(const LoadedCode::Digests& files, const std::string& digest) {
  return std::ranges::count(files | std::views::values, digest) > 0;
}

class CodeCheck {
 public:
  CodeCheck(Session& session, const SavedRun& saved)
      : session_(session),
        saved_(saved),
        before_(saved.report.run.loaded_later),
        now_(session.client().loaded_code().by_path()) {}

  std::vector<std::string> run(const std::vector<TargetDtype>& subjects) {
    run_samples(subjects);
    find_changed_files();
    find_new_files();
    find_modules_no_longer_loaded();
    return lines_;
  }

 private:
  void run_samples(const std::vector<TargetDtype>& subjects) {
    std::map<std::pair<std::string, std::string>, std::optional<Verdict>> verdicts;
    for (const SampleCase& sample : saved_.loads.samples) {
      const auto [entry, is_new] = verdicts.try_emplace({sample.target, sample.line});
      std::optional<Verdict>& verdict = entry->second;
      if (is_new) {
        verdict = run_sample(session_, subjects, sample);
      }
      if (was_interrupted()) {
        throw Unavailable("interrupted");
      }
      if (verdict && verdict->outcome != Outcome::skipped) {
        expected_modules_.insert(sample.modules.begin(), sample.modules.end());
      }
      // This may be the only sign of a file that native code reads. A target that has a finding
      // already may fail only now and then, and has no pass to lose.
      if (is_new && sample.passed && verdict && verdict->outcome == Outcome::fail &&
          std::ranges::count(saved_.report.findings, sample.target, &Finding::target) == 0) {
        lines_.push_back(
            fmt::format("{}: it passed '{}', and now fails that case", sample.target, sample.line));
      }
    }
  }

  void find_changed_files() {
    for (const auto& [path, digest] : before_) {
      const std::string digest_now = digest_of_code(path);
      const bool has_moved = digest_now == unreadable_digest && has_contents(now_, digest);
      if (digest_now != digest && !has_moved && !is_written_by_the_plugins(path)) {
        lines_.push_back(path + ": a target loaded it, and it has changed");
        expected_modules_.erase(path);
      }
    }
  }

  // Contents are compared and not paths, since a target may build its code in a temporary folder.
  void find_new_files() {
    for (const auto& [path, digest] : now_) {
      if (!before_.contains(path) && !has_contents(before_, digest) &&
          !is_written_by_the_plugins(path)) {
        lines_.push_back(path + ": a target loads it, and did not before");
      }
    }
  }

  void find_modules_no_longer_loaded() {
    for (const std::string& path : expected_modules_) {
      if (before_.contains(path) && !has_contents(now_, before_.at(path)) &&
          !is_written_by_the_plugins(path)) {
        lines_.push_back(path + ": a target loaded it, and no longer does");
      }
    }
  }

  [[nodiscard]] bool is_written_by_the_plugins(const std::string& path) const {
    return saved_.loads.was_written(path) ||
           session_.client().loaded_code().history().was_written(path);
  }

  Session& session_;
  const SavedRun& saved_;
  const LoadedCode::Digests& before_;
  const LoadedCode::Digests& now_;  ///< It grows while the samples run.
  std::set<std::string> expected_modules_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> differences_in_code(Session& session, const SavedRun& saved,
                                             const std::vector<TargetDtype>& subjects) {
  return CodeCheck(session, saved).run(subjects);
}

}  // namespace ulpfuzz
