// Every case that the baseline judged has to be judged again. Otherwise a change could pass by
// narrowing its domain, declining the hard cases or renaming its target.
#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/gate/gate.hpp"
#include "reports/render/markup/phrases.hpp"

namespace ulpfuzz {
namespace {

bool is_selected(const Session& session, const Result& old) {
  const std::vector<std::string>& globs = session.options().arguments;
  const auto names_it = [&](const std::string& glob) { return glob_names(glob, old.target); };
  return session.wants(old.dtype) && (globs.empty() || std::ranges::any_of(globs, names_it));
}

Notice lost_notice(const char* kind, const Result& old, const std::string& text) {
  return {
      Level::no_verdict, kind, old.target, old.dtype,
      fmt::format("{}: {}. If that is meant, add a [[dropped]] entry to ulpfuzz.toml, or make a "
                  "new baseline",
                  subject_of(old.target, old.dtype), text)};
}

}  // namespace

std::vector<Notice> check_lost_coverage(const Session& session, const Report& baseline,
                                        const std::vector<Campaign::Lost>& lost) {
  std::vector<Notice> notices;
  for (const Result& old : baseline.results) {
    if (old.cases == 0 || !is_selected(session, old) ||
        session.config().drops(old.target, old.dtype, "")) {
      continue;
    }
    const auto target =
        std::ranges::find(session.capabilities().targets, old.target, &TargetInfo::name);
    if (target == session.capabilities().targets.end() ||
        std::ranges::count(dtypes_of(*target), old.dtype) == 0) {
      notices.push_back(
          lost_notice("gone", old, "the baseline has it, and it is no longer loaded"));
      continue;
    }
    if (const std::optional<Verdict> skip = session.cannot_run(*target, old.dtype)) {
      notices.push_back(lost_notice(
          "no_longer_runs", old, "the baseline judged it, and now it is skipped: " + skip->detail));
      continue;
    }
    const auto is_its = [&](const Campaign::Lost& one) {
      return one.result == &old && !session.config().drops(old.target, old.dtype, one.line);
    };
    if (const auto first = std::ranges::find_if(lost, is_its); first != lost.end()) {
      notices.push_back(
          lost_notice("no_longer_runs", old,
                      fmt::format("{} of the baseline no longer ran, such as '{}': {}",
                                  spell_counted(std::ranges::count_if(lost, is_its), "case"),
                                  first->line, first->reason)));
    }
  }
  return notices;
}

}  // namespace ulpfuzz
