#include "reports/analysis/comparison.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reports/analysis/known_failures.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// The growth that is always allowed. One more rounding of a term adds about half a unit, and must
/// not fail a kernel that used no units before.
constexpr double free_units = 0.5;

bool have_same_cases(const Suite& a, const Suite& b) { return a.cases > 0 && a.digest == b.digest; }

/// The cases that passed in both suites, and the most units that they used.
struct Common {
  std::int64_t cases = 0;
  double old_units = 0;
  double new_units = 0;
  std::string line;
};

Common common_of(const Suite& old, const Suite& now) {
  if (have_same_cases(old, now)) {
    return {now.cases, old.errors.units_used, now.errors.units_used, now.worst_case};
  }
  std::map<std::string_view, double> units;
  for (const ListedCase& passed : now.passed) {
    units[passed.line] = passed.units_used;
  }
  Common common;
  for (const ListedCase& passed : old.passed) {
    if (const auto same = units.find(passed.line); same != units.end()) {
      common.old_units = std::max(common.old_units, passed.units_used);
      if (common.cases++ == 0 || same->second > common.new_units) {
        common.new_units = same->second;
        common.line = passed.line;
      }
    }
  }
  return common;
}

ResultChange compare_result(const Result* old, const Result* now, const Margins& margins) {
  const Result& either = now != nullptr ? *now : *old;
  ResultChange change{either.target, either.dtype};
  if (old != nullptr) {
    change.old_verdict = old->verdict;
    change.old_units = old->errors.units_used;
    change.old_ulp = old->errors.ulp;
  }
  if (now != nullptr) {
    change.new_verdict = now->verdict;
    change.new_units = now->errors.units_used;
    change.new_ulp = now->errors.ulp;
  }
  if (old == nullptr || now == nullptr) {
    return change;
  }
  change.loosened = loosenings(old->budget, now->budget);
  const bool varies = old->unrepeatable_cases + now->unrepeatable_cases > 0;
  // Report the errors of the ordinary cases. Report the large cases instead only if they alone
  // grew, or if the runs have no ordinary case in common.
  for (const auto suite : {&Result::suite, &Result::large_suite}) {
    const Common common = common_of(old->*suite, now->*suite);
    const bool grew = has_grown(common.old_units, common.new_units, margins, varies);
    change.common_cases += common.cases;
    if (common.cases > 0 && (!change.same_cases || (grew && !change.grew))) {
      change.same_cases = true;
      change.old_units = common.old_units;
      change.new_units = common.new_units;
      change.old_ulp = (old->*suite).errors.ulp;
      change.new_ulp = (now->*suite).errors.ulp;
      change.grew = grew;
      change.line = common.line;
    }
  }
  return change;
}

std::string describe(const Finding& finding) {
  return fmt::format(
      "{}: {}{}{}", name_of(finding.severity), name_of(finding.symptom),
      finding.cause == Cause::unknown ? "" : fmt::format(" from {}", name_of(finding.cause)),
      finding.known ? ", known" : "");
}

/// An id changes when a cause is named, or a known entry comes or goes.
bool may_be_same_fault(const Finding& a, const Finding& b) {
  const bool either_is_unknown = a.cause == Cause::unknown || b.cause == Cause::unknown;
  return a.target == b.target && a.dtype == b.dtype &&
         (either_is_unknown ? a.symptom == b.symptom : a.cause == b.cause);
}

FindingChange fate_of_absent(const Finding& finding, const Report& old, const Report& now) {
  FindingChange change{Fate::untried, finding.id, finding.target, finding.dtype, describe(finding)};
  const Result* const before = find_result(old, finding.target, finding.dtype);
  const Result* const after = find_result(now, finding.target, finding.dtype);
  const bool may_need_size =
      finding.cause == Cause::index_overflow || finding.cause == Cause::unknown;
  if (after == nullptr || after->cases == 0) {
    change.text += "; no case of it ran";
  } else if (before != nullptr && may_need_size &&
             before->largest_case_elements >= large_elements &&
             after->largest_case_elements < large_elements) {
    change.text += "; no large case ran";
  } else if (old.run.wave_width != now.run.wave_width ||
             old.run.device.starts_with("cpu") != now.run.device.starts_with("cpu")) {
    change.text += "; it was seen on another kind of device";
  } else {
    change.fate = Fate::fixed;
    if (!old.run.plan || old.run.plan->seconds || old.run.plan != now.run.plan ||
        old.run.seed != now.run.seed) {
      change.text += "; other cases ran, so confirm it with " + finding.replay;
    }
  }
  return change;
}

std::vector<FindingChange> compare_findings(const Report& old, const Report& now) {
  std::vector<FindingChange> changes;
  std::vector<const Finding*> absent;
  for (const Finding& finding : old.findings) {
    if (std::ranges::count(now.findings, finding.id, &Finding::id) == 0) {
      absent.push_back(&finding);
    }
  }
  for (const Finding& finding : now.findings) {
    const auto add = [&](Fate fate, const std::string& text) {
      changes.push_back({fate, finding.id, finding.target, finding.dtype, text});
    };
    const auto same = std::ranges::find(old.findings, finding.id, &Finding::id);
    const auto renamed = std::ranges::find_if(
        absent, [&](const Finding* other) { return may_be_same_fault(*other, finding); });
    if (same != old.findings.end()) {
      const double before = same->worst_errors.ulp;
      const double after = finding.worst_errors.ulp;
      if (describe(*same) != describe(finding) || after > 2 * before || before > 2 * after) {
        add(Fate::changed, fmt::format("was {} at {} ULP, and is {} at {}", describe(*same),
                                       spell_error(before), describe(finding), spell_error(after)));
      }
    } else if (renamed != absent.end()) {
      add(Fate::changed, fmt::format("was {}, {}, and is {}", (*renamed)->id, describe(**renamed),
                                     describe(finding)));
      absent.erase(renamed);
    } else {
      add(Fate::appeared, fmt::format("{}; {}", describe(finding), finding.replay));
    }
  }
  for (const Finding* finding : absent) {
    changes.push_back(fate_of_absent(*finding, old, now));
  }
  std::ranges::sort(changes, {}, [](const FindingChange& one) {
    return std::tie(one.fate, one.target, one.dtype, one.id);
  });
  return changes;
}

}  // namespace

std::vector<std::string> loosenings(const Budget& old, const Budget& now) {
  std::vector<std::string> changes;
  const auto note = [&](bool looser, std::string_view key, const auto& from, const auto& to) {
    if (looser) {
      changes.push_back(fmt::format("{} from {} to {}", key, from, to));
    }
  };
  for (const auto& [key, member] :
       {std::pair("ulps", &Budget::ulps), std::pair("slack", &Budget::slack),
        std::pair("max_ulp", &Budget::max_ulp), std::pair("max_rel", &Budget::max_rel),
        std::pair("max_abs", &Budget::max_abs)}) {
    note(now.*member > old.*member, key, old.*member, now.*member);
  }
  note(now.growth > old.growth, "growth", name_of(old.growth), name_of(now.growth));
  note(now.steps > std::max(old.steps, 0.0), "steps", std::max(old.steps, 0.0), now.steps);
  // A change to `output` may loosen the budget too, since in some dtypes it is the coarser format.
  note(now.steps > 0 && old.steps > 0 && now.narrow != old.narrow &&
           (now.narrow > old.narrow || now.narrow == Narrow::output),
       "narrow", name_of(old.narrow), name_of(now.narrow));
  note(now.flush_subnormals && !old.flush_subnormals, "subnormals", "keep", "flush");
  note(old.full_range && !now.full_range, "range", "full", "textbook");
  note(old.signed_zeros && !now.signed_zeros, "zeros", "signed", "unsigned");
  note(old.first_of_ties && !now.first_of_ties, "ties", "first", "any");
  note(now.stochastic && !old.stochastic, "rounding", "nearest", "stochastic");
  note(old.deterministic && !now.deterministic, "deterministic", true, false);
  return changes;
}

bool has_grown(double old_units, double new_units, const Margins& margins, bool varies) {
  const double times = varies ? 2 : 1;
  return new_units > old_units + times * (old_units * margins.error + free_units);
}

bool is_same_device(const RunRecord& a, const RunRecord& b) {
  return !a.device_name.empty() && a.device_name == b.device_name;
}

// Samples agree far better within one process than between two, so the noise has a floor. The
// fastest sample must be slower too, because other work on the machine seldom delays every sample.
TimingChange compare_timing(const Benchmark& old, const Benchmark& now, const RunRecord& run,
                            const Margins& margins) {
  const bool on_cpu = run.device == "cpu";
  const Statistics& before = old.seconds;
  const Statistics& after = now.seconds;
  const double spread = (before.upper_quartile - before.lower_quartile + after.upper_quartile -
                         after.lower_quartile) /
                        2;
  const double noise =
      std::max({3 * std::hypot(before.noise, after.noise), spread, on_cpu ? 1e-4 : 1e-6});
  const double factor = 1 + margins.slowdown.value_or(on_cpu ? 1 : 0.1);
  const bool slower = after.median > before.median * factor &&
                      after.median > before.median + noise &&
                      after.fastest > before.fastest * factor && after.fastest > before.median;
  return {now.target, now.dtype, now.line, before.median, after.median, noise, slower};
}

Comparison compare(const Report& old, const Report& now, const Margins& margins) {
  Comparison comparison{.started = old.run.started,
                        .device_name = old.run.device_name,
                        .same_device = is_same_device(old.run, now.run),
                        .findings = compare_findings(old, now)};
  for (const Result& result : now.results) {
    comparison.results.push_back(
        compare_result(find_result(old, result.target, result.dtype), &result, margins));
    compare_known_failures(comparison.results.back(), old, now, margins);
  }
  for (const Result& result : old.results) {
    if (find_result(now, result.target, result.dtype) == nullptr) {
      comparison.results.push_back(compare_result(&result, nullptr, margins));
    }
  }
  for (const Benchmark& after : now.benchmarks) {
    const auto before = std::ranges::find_if(old.benchmarks, [&](const Benchmark& one) {
      return one.target == after.target && one.line == after.line;
    });
    if (comparison.same_device && before != old.benchmarks.end() && before->seconds.median > 0 &&
        after.seconds.median > 0) {
      comparison.timings.push_back(compare_timing(*before, after, now.run, margins));
    }
  }
  return comparison;
}

}  // namespace ulpfuzz
