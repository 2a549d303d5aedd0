#include "reports/render/markup/differences.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "reports/render/markup/phrases.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

Trend trend_of(Fate fate) {
  if (fate == Fate::appeared) {
    return Trend::worse;
  }
  return fate == Fate::fixed ? Trend::better : Trend::doubtful;
}

Trend trend_of(Outcome now) {
  if (now == Outcome::fail) {
    return Trend::worse;
  }
  return now == Outcome::pass ? Trend::better : Trend::doubtful;
}

void add(std::vector<Difference>& list, const ResultChange& change) {
  const std::string subject = subject_of(change.target, change.dtype);
  if (!change.new_verdict) {
    list.push_back({Trend::doubtful, "gone", subject, "only the baseline has it"});
  } else if (!change.old_verdict) {
    list.push_back({Trend::doubtful, "added", subject, "the baseline does not have it"});
  } else if (change.old_verdict != change.new_verdict) {
    list.push_back(
        {trend_of(*change.new_verdict), "verdict", subject,
         fmt::format("from {} to {}", name_of(*change.old_verdict), name_of(*change.new_verdict))});
  }
  if (change.grew) {
    list.push_back({Trend::worse, "error grew", subject,
                    fmt::format("from {} to {} units, and from {} to {} ULP, on the same cases",
                                spell_error(change.old_units), spell_error(change.new_units),
                                spell_error(change.old_ulp), spell_error(change.new_ulp))});
  }
  for (const std::string& text : change.loosened) {
    list.push_back({Trend::doubtful, "budget loosened", subject, text});
  }
}

}  // namespace

std::vector<Difference> differences_of(const Comparison& comparison) {
  std::vector<Difference> list;
  for (const FindingChange& change : comparison.findings) {
    list.push_back({trend_of(change.fate), fmt::format("{} finding", name_of(change.fate)),
                    subject_of(change.target, change.dtype), change.id + ": " + change.text});
  }
  for (const ResultChange& change : comparison.results) {
    add(list, change);
  }
  for (const TimingChange& change : comparison.timings) {
    if (change.slower) {
      list.push_back({Trend::worse, "slower", subject_of(change.target, change.dtype),
                      fmt::format("from {} to {}, with a noise of {}, on {}",
                                  spell_time(change.old_seconds), spell_time(change.new_seconds),
                                  spell_time(change.noise_seconds), change.line)});
    }
  }
  std::ranges::sort(list, {}, [](const Difference& one) {
    return std::tie(one.trend, one.kind, one.subject, one.text);
  });
  return list;
}

std::string scope_of(const Comparison& comparison) {
  return fmt::format(
      "Against {}, of {} on {}. {} of {} results judged the same cases. {}", comparison.baseline,
      comparison.started, comparison.device_name,
      std::ranges::count(comparison.results, true, &ResultChange::same_cases),
      comparison.results.size(),
      comparison.same_device
          ? fmt::format("Both timed {}.", spell_counted(std::ssize(comparison.timings), "case"))
          : "The devices differ, so no times are compared.");
}

}  // namespace ulpfuzz
