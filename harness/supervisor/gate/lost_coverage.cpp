// Every case that the baseline judged has to be judged again. Otherwise a change could pass by
// narrowing its domain, declining the hard cases or renaming its target.
#include <algorithm>

#include <fmt/format.h>

#include "harness/supervisor/gate/gate.hpp"
#include "reports/render/spelling.hpp"

namespace ulpfuzz {
namespace {

bool is_selected(const Session& session, const Result& old) {
  const std::vector<std::string>& globs = session.options().arguments;
  const auto names_it = [&](const std::string& glob) { return glob_names(glob, old.target); };
  return session.wants(old.dtype) && (globs.empty() || std::ranges::any_of(globs, names_it));
}

/// Whether `--plugin` selects only some of the configuration's plugins, and omits the plugin that
/// this result came from.
bool is_of_an_omitted_plugin(const Session& session, const Result& old) {
  const auto is_its_plugin = [&](const std::filesystem::path& plugin) {
    return old.declared &&
           plugin.filename() == std::filesystem::path(old.declared->plugin).filename();
  };
  return !session.config().plugins.empty() && session.is_of_an_omitted_plugin(old.target) &&
         std::ranges::none_of(session.plugins(), is_its_plugin);
}

/// Returns how the target now asks for fewer checks than it did in the baseline, if it does.
std::optional<std::string> weaker_declaration(const Result& old, const Result& now) {
  // Such a baseline has no cases to run again, so any sign of a narrower domain has to count.
  const bool lists_no_cases = old.suite.passed.empty() && old.suite.failed.empty() &&
                              old.large_suite.passed.empty() && old.large_suite.failed.empty();
  constexpr const char* cannot_tell =
      ", and only a gate's report shows whether it still takes the "
      "baseline's cases";
  if (lists_no_cases && now.skips_for(declined_case) != nullptr &&
      old.skips_for(declined_case) == nullptr) {
    return fmt::format("it now declines cases{}", cannot_tell);
  }
  if (!old.declared || !now.declared) {
    return std::nullopt;
  }
  if (lists_no_cases && old.declared->domain != now.declared->domain) {
    return fmt::format("its domain has changed{}", cannot_tell);
  }
  for (const std::string& output : old.declared->optional_outputs) {
    if (std::ranges::count(now.declared->optional_outputs, output) == 0) {
      return fmt::format("the baseline judged its output {}, which it no longer declares", output);
    }
  }
  for (const std::string& exemption : now.declared->exemptions) {
    if (std::ranges::count(old.declared->exemptions, exemption) == 0) {
      return fmt::format("it now declares '{}', which turns off a check that the baseline passed",
                         exemption);
    }
  }
  return std::nullopt;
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
                                        const Report& report, const std::vector<LostCase>& lost) {
  std::vector<Notice> notices;
  for (const Result& old : baseline.results) {
    if (old.cases == 0 || !is_selected(session, old) || is_of_an_omitted_plugin(session, old) ||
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
    const auto is_its = [&](const LostCase& one) {
      return one.result == &old && !session.config().drops(old.target, old.dtype, one.line);
    };
    if (const auto first = std::ranges::find_if(lost, is_its); first != lost.end()) {
      notices.push_back(
          lost_notice("no_longer_runs", old,
                      fmt::format("{} of the baseline no longer ran, such as '{}': {}",
                                  spell_counted(std::ranges::count_if(lost, is_its), "case"),
                                  first->line, first->reason)));
    } else if (const Result* const now = find_result(report, old.target, old.dtype)) {
      if (const std::optional<std::string> how = weaker_declaration(old, *now)) {
        notices.push_back(lost_notice("declares_less", old, *how));
      }
    }
  }
  return notices;
}

}  // namespace ulpfuzz
