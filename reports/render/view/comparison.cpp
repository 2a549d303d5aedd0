// The differences from a baseline. Changes that are small enough to be chance are left out.
#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "reports/render/spelling.hpp"
#include "reports/render/view.hpp"

namespace ulpfuzz {
namespace {

using Differences = std::vector<ComparisonView::Difference>;

/// An error or a time that is within its margin is still listed if it changed by this factor.
constexpr double notable_factor = 1.1;

Tone fate_tone(Fate fate) {
  if (fate == Fate::appeared) {
    return Tone::bad;
  }
  return fate == Fate::fixed ? Tone::good : Tone::doubtful;
}

Tone outcome_tone(Outcome now) {
  if (now == Outcome::fail) {
    return Tone::bad;
  }
  return now == Outcome::pass ? Tone::good : Tone::doubtful;
}

void add_error_change(Differences& list, const ResultChange& change, const std::string& subject) {
  // If the runs had different cases, their largest errors differ by chance, so ask for more.
  const auto [low, high] = std::minmax(change.old_units, change.new_units);
  const bool is_notable =
      change.same_cases ? high > low * notable_factor + 0.05 : high > 2 * low + 1;
  if (!change.grew && !is_notable) {
    return;
  }
  const bool fell = !change.grew && change.new_units < change.old_units;
  const Tone tone = fell && change.same_cases ? Tone::good : Tone::neutral;
  list.push_back({change.grew ? Tone::bad : tone, fell ? "error fell" : "error grew", subject,
                  fmt::format("from {} to {} units, and from {} to {} ULP, on {} cases{}",
                              spell_error(change.old_units), spell_error(change.new_units),
                              spell_error(change.old_ulp), spell_error(change.new_ulp),
                              change.same_cases ? "the same" : "other",
                              change.grew ? ", past the margin" : "")});
}

void add_result_change(Differences& list, const ResultChange& change) {
  const std::string subject = subject_of(change.target, change.dtype);
  if (!change.new_verdict) {
    list.push_back({Tone::doubtful, "gone", subject, "only the baseline has it"});
  } else if (!change.old_verdict) {
    list.push_back({Tone::doubtful, "added", subject, "the baseline does not have it"});
  } else {
    if (change.old_verdict != change.new_verdict) {
      list.push_back({outcome_tone(*change.new_verdict), "verdict", subject,
                      fmt::format("from {} to {}", name_of(*change.old_verdict),
                                  name_of(*change.new_verdict))});
    }
    add_error_change(list, change, subject);
  }
  for (const std::string& text : change.loosened) {
    list.push_back({Tone::doubtful, "budget loosened", subject, text});
  }
}

void add_timing_change(Differences& list, const TimingChange& change) {
  const bool faster = change.old_seconds > std::max(change.new_seconds * notable_factor,
                                                    change.new_seconds + change.noise_seconds);
  if (change.slower || faster) {
    list.push_back(
        {change.slower ? Tone::bad : Tone::good, change.slower ? "slower" : "faster",
         subject_of(change.target, change.dtype),
         fmt::format("from {} to {}{}, with a noise of {}, on {}", spell_time(change.old_seconds),
                     spell_time(change.new_seconds), change.slower ? ", past the margin" : "",
                     spell_time(change.noise_seconds), change.line)});
  }
}

}  // namespace

ComparisonView view_of(const Comparison& comparison) {
  Differences list;
  for (const FindingChange& change : comparison.findings) {
    list.push_back({fate_tone(change.fate), fmt::format("{} finding", name_of(change.fate)),
                    subject_of(change.target, change.dtype), change.id + ": " + change.text});
  }
  for (const ResultChange& change : comparison.results) {
    add_result_change(list, change);
  }
  for (const TimingChange& change : comparison.timings) {
    add_timing_change(list, change);
  }
  std::ranges::sort(list, {}, [](const ComparisonView::Difference& one) {
    return std::tie(one.tone, one.kind, one.subject, one.text);
  });
  const std::string timings =
      comparison.same_device
          ? fmt::format("Both timed {}.", spell_counted(std::ssize(comparison.timings), "case"))
          : "The devices differ, so no times are compared.";
  return {fmt::format("Against {}, of {} on {}. {} of {} results judged the same cases. {}{}",
                      comparison.baseline, comparison.started, comparison.device_name,
                      std::ranges::count(comparison.results, true, &ResultChange::same_cases),
                      comparison.results.size(), timings,
                      list.empty() ? " No difference is large enough to list." : ""),
          list};
}

}  // namespace ulpfuzz
