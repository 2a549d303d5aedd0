#include "reports/model/records.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "core/util/sorting.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::string_view ended_first = "the run ended first";
constexpr std::string_view nothing_imported = "no imported case was for it";

void add_skips(std::vector<Skips>& skipped, const Skips& more) {
  const auto same = std::ranges::find(skipped, more.reason, &Skips::reason);
  if (same == skipped.end()) {
    skipped.push_back(more);
  } else {
    same->count += more.count;
  }
}

void add_timing(std::vector<SizeTiming>& timings, const SizeTiming& fresh) {
  const auto power_of_four = [](const SizeTiming& timing) {
    return (std::bit_width(static_cast<std::uint64_t>(timing.elements)) - 1) / 2;
  };
  auto same = std::ranges::lower_bound(timings, power_of_four(fresh), {}, power_of_four);
  if (same == timings.end() || power_of_four(*same) != power_of_four(fresh)) {
    timings.insert(same, fresh);
    return;
  }
  const std::int64_t cases = same->cases + fresh.cases;
  if (fresh.target_seconds * double(same->elements) <
      same->target_seconds * double(fresh.elements)) {
    *same = fresh;
  }
  same->cases = cases;
}

/// Digests add up, so the order of the cases and their split into shards make no difference.
std::string sum_of_digests(const std::string& digest, std::uint64_t more) {
  return fmt::format("{:016x}", std::strtoull(digest.c_str(), nullptr, 16) + more);
}

Outcome verdict_of(const Result& result) {
  const bool only_excused = result.counts.checked == 0 && result.counts.excused > 0;
  if (result.failed_cases > 0) {
    return Outcome::fail;
  }
  const bool has_too_few = result.cases < std::max<std::int64_t>(result.required_cases, 1);
  return only_excused || has_too_few || result.skips_for(refused_too_often) != nullptr
             ? Outcome::skipped
             : Outcome::pass;
}

}  // namespace

const Skips* Result::skips_for(std::string_view reason) const {
  const auto found = std::ranges::find(skipped, reason, &Skips::reason);
  return found == skipped.end() ? nullptr : &*found;
}

void Result::add(const std::string& line, std::int64_t elements, const Verdict& outcome,
                 std::int64_t bytes) {
  if (outcome.outcome == Outcome::skipped) {
    add_skips(skipped, {outcome.reason, 1, line, outcome.detail});
    verdict = verdict_of(*this);
    return;
  }
  const bool failed = outcome.outcome == Outcome::fail;
  if (cases == 0 || outcome.errors.budget_used > errors.budget_used ||
      (failed && failed_cases == 0)) {
    worst_case = line;
    worst_element = outcome.worst;
  }
  if (cases == 0 || elements > largest_case_elements) {
    largest_case_elements = elements;
    largest_case = line;
    timings.largest_case_target_seconds = outcome.target_seconds;
  }
  ++cases;
  failed_cases += failed ? 1 : 0;
  unrepeatable_cases += outcome.repeatable ? 0 : 1;
  unfenced_cases += outcome.unfenced ? 1 : 0;
  counts += outcome.counts;
  verdict = verdict_of(*this);
  errors = largest_of(errors, outcome.errors);
  max_relative_diff = std::max(max_relative_diff, outcome.relative_diff);
  timings.target_seconds += outcome.target_seconds;
  timings.total_seconds += outcome.total_seconds;
  if (!failed && elements > 0) {
    add_timing(timings.by_size, {1, elements, outcome.target_seconds, bytes});
  }
  profile.merge(outcome.profile);
  if (outcome.error_map.elements > error_map.elements) {
    error_map = outcome.error_map;
    error_map_case = line;
  }
}

void Result::merge(const Result& other) {
  for (const Skips& some : other.skipped) {
    // A skip that names no case applies to the whole run, so every shard reports the same skip.
    const bool repeats = some.first_case.empty() && skips_for(some.reason) != nullptr;
    const bool closes = some.reason == ended_first || some.reason == nothing_imported ||
                        some.reason == untried_variant;
    if (!repeats && !closes) {
      add_skips(skipped, some);
    }
  }
  std::erase_if(untried_variants, [&](const std::string& variant) {
    return std::ranges::count(other.untried_variants, variant) == 0;
  });
  combinations.resize(std::max(combinations.size(), other.combinations.size()), '-');
  for (std::size_t i = 0; i < other.combinations.size(); ++i) {
    combinations[i] = std::max(combinations[i], other.combinations[i]);
  }
  probes += other.probes;
  required_cases += other.required_cases;
  verdict = verdict_of(*this);
  if (other.cases == 0) {
    return;
  }
  if (cases == 0 || std::pair(other.failed_cases > 0, other.errors.budget_used) >
                        std::pair(failed_cases > 0, errors.budget_used)) {
    worst_case = other.worst_case;
    worst_element = other.worst_element;
  }
  if (cases == 0 || other.largest_case_elements > largest_case_elements) {
    largest_case_elements = other.largest_case_elements;
    largest_case = other.largest_case;
    timings.largest_case_target_seconds = other.timings.largest_case_target_seconds;
  }
  for (const auto count : {&Result::cases, &Result::failed_cases, &Result::unrepeatable_cases,
                           &Result::unfenced_cases, &Result::hunted_cases}) {
    this->*count += other.*count;
  }
  counts += other.counts;
  verdict = verdict_of(*this);
  errors = largest_of(errors, other.errors);
  max_relative_diff = std::max(max_relative_diff, other.max_relative_diff);
  timings.target_seconds += other.timings.target_seconds;
  timings.total_seconds += other.timings.total_seconds;
  for (const SizeTiming& timing : other.timings.by_size) {
    add_timing(timings.by_size, timing);
  }
  profile.merge(other.profile);
  if (other.error_map.elements > error_map.elements) {
    error_map = other.error_map;
    error_map_case = other.error_map_case;
  }
  for (const auto tally : {&Result::sharp_cases, &Result::blind_cases}) {
    for (const auto& [output, count] : other.*tally) {
      (this->*tally)[output] += count;
    }
  }
  suite.merge(other.suite);
  large_suite.merge(other.large_suite);
}

bool Result::add_closing_skips(bool ran_all_imports) {
  // A declined case is replaced by another, and a skip that names no case covers all remaining
  // cases.
  std::int64_t accounted_for = cases;
  for (const Skips& some : skipped) {
    if (some.first_case.empty()) {
      accounted_for += required_cases;
    } else if (some.reason != declined_case) {
      accounted_for += some.count;
    }
  }
  if (accounted_for < required_cases || (cases == 0 && skipped.empty())) {
    skipped.push_back(ran_all_imports ? Skips{std::string(nothing_imported), 1, "",
                                              "add one, or name fewer targets or dtypes"}
                                      : Skips{std::string(ended_first), 1, "",
                                              "give it more --time, or fewer targets"});
    return true;
  }
  if (cases == 0 || untried_variants.empty()) {
    return false;
  }
  skipped.push_back({std::string(untried_variant), std::ssize(untried_variants), "",
                     untried_variants.front() + " ran no case"});
  return true;
}

void Remedy::widen_to(const Remedy& other) {
  rounding = widest_of(rounding, other.rounding);
  is_partial = is_partial || other.is_partial;
}

bool fails_the_run(const Finding& finding, const RunRecord& run) {
  return !finding.known && std::ranges::count(run.fail_on, finding.severity) > 0;
}

void sort_by_severity(std::vector<Finding>& findings) { sort_stably(findings, &Finding::severity); }

const Result* find_result(const Report& report, std::string_view target, Dtype dtype) {
  const auto found = std::ranges::find_if(report.results, [&](const Result& result) {
    return result.dtype == dtype && result.target == target;
  });
  return found == report.results.end() ? nullptr : &*found;
}

Standing standing_of(const Result& result, const Report& report) {
  if (result.verdict != Outcome::fail) {
    return result.verdict == Outcome::pass ? Standing::pass : Standing::skipped;
  }
  Standing standing = Standing::fail;
  for (const Finding& finding : report.findings) {
    if (finding.target == result.target && finding.dtype == result.dtype) {
      if (fails_the_run(finding, report.run)) {
        return Standing::fail;
      }
      standing =
          finding.known && standing != Standing::allowed ? Standing::known : Standing::allowed;
    }
  }
  return standing;
}

double growth_of(Growth growth, double terms) {
  const double n = std::max(terms, 1.0);
  return std::array{0.0, std::log2(n), std::sqrt(n), 2 * n}.at(static_cast<std::size_t>(growth));
}

// An op that allows no rounding has no units, so the share of the budget stands in for them.
double listed_units(const Verdict& verdict) {
  if (verdict.outcome == Outcome::pass) {
    return verdict.errors.units_used;
  }
  return verdict.symptom == Symptom::inaccurate
             ? std::max(verdict.errors.units_used, verdict.errors.budget_used)
             : std::numeric_limits<double>::infinity();
}

void Suite::add(const std::string& line, const Errors& of_case) {
  Suite one{1, sum_of_digests("", hash_text(line)), {}, line};
  for (const auto measure : error_measures) {
    one.errors.*measure = std::isfinite(of_case.*measure) ? of_case.*measure : 0;
  }
  merge(one);
}

void Suite::merge(const Suite& other) {
  if (other.cases == 0) {
    return;
  }
  if (cases == 0 || std::tie(other.errors.units_used, other.worst_case) >
                        std::tie(errors.units_used, worst_case)) {
    worst_case = other.worst_case;
  }
  cases += other.cases;
  digest = sum_of_digests(digest, std::strtoull(other.digest.c_str(), nullptr, 16));
  errors = largest_of(errors, other.errors);
}

}  // namespace ulpfuzz
