#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/analysis/comparison.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// Smaller changes are left out.
constexpr double notable = 1.1;

std::string_view verdict_text(const std::optional<Outcome>& verdict) {
  return verdict ? name_of(*verdict) : "absent";
}

std::string result_text(const ResultChange& change) {
  std::vector<std::string> parts;
  if (change.old_verdict != change.new_verdict) {
    parts.push_back(fmt::format("{} became {}", verdict_text(change.old_verdict),
                                verdict_text(change.new_verdict)));
  }
  // On other cases, the largest error differs by chance.
  const auto [low, high] = std::minmax(change.old_units, change.new_units);
  const bool moved = change.same_cases ? high > low * notable + 0.05 : high > 2 * low + 1;
  if (change.old_verdict && change.new_verdict && (moved || change.grew)) {
    parts.push_back(fmt::format(
        "{} units ({} ULP) became {} ({}){}", spell_error(change.old_units),
        spell_error(change.old_ulp), spell_error(change.new_units), spell_error(change.new_ulp),
        change.grew ? ", past the margin" : (change.same_cases ? "" : ", on other cases")));
  }
  if (!change.loosened.empty()) {
    parts.push_back(fmt::format("budget loosened: {}", fmt::join(change.loosened, ", ")));
  }
  return parts.empty() ? ""
                       : fmt::format("changed {} {}: {}\n", change.target, name_of(change.dtype),
                                     fmt::join(parts, "; "));
}

std::string timing_text(const TimingChange& change) {
  const bool faster = change.old_seconds > std::max(change.new_seconds * notable,
                                                    change.new_seconds + change.noise_seconds);
  if (!change.slower && !faster) {
    return "";
  }
  return fmt::format("{:7} {}: {} ms became {} ms{}, in {}\n", faster ? "faster" : "slower",
                     change.target, spell_error(change.old_seconds * 1e3),
                     spell_error(change.new_seconds * 1e3),
                     change.slower ? ", past the margin" : "", change.line);
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  std::string text;
  for (const FindingChange& change : comparison.findings) {
    text += fmt::format("{:7} {} {} {}: {}\n", name_of(change.fate), change.id, change.target,
                        name_of(change.dtype), change.text);
  }
  for (const ResultChange& change : comparison.results) {
    text += result_text(change);
  }
  for (const TimingChange& change : comparison.timings) {
    text += timing_text(change);
  }
  const std::string timings = comparison.same_device
                                  ? fmt::format("{} timing(s) compared", comparison.timings.size())
                                  : "no timing compared, since the devices differ";
  return fmt::format("Since {}: {} of {} result(s) are of the same cases; {}\n{}",
                     comparison.baseline,
                     std::ranges::count(comparison.results, true, &ResultChange::same_cases),
                     comparison.results.size(), timings, text.empty() ? "No difference\n" : text);
}

}  // namespace ulpfuzz
