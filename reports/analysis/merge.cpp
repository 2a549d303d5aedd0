#include "reports/analysis/merge.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/analysis/comparison.hpp"
#include "reports/analysis/coverage.hpp"

namespace ulpfuzz {
namespace {

Shard shard_of(const Report& report) { return report.run.shard.value_or(Shard{}); }

/// Returns how `other` differs from `first`, or nothing if both can be shards of one run.
std::string_view mismatch_of(const Report& first, const Report& other) {
  if (first.run.seed != other.run.seed) {
    return "--seed";
  }
  if (shard_of(first).count != shard_of(other).count) {
    return "number of shards";
  }
  if (first.run.device.starts_with("cpu") != other.run.device.starts_with("cpu") ||
      first.run.wave_width != other.run.wave_width) {
    return "kind of device";
  }
  const auto has_changed = [&](const auto& file) {
    const auto same = first.run.loaded_later.find(file.first);
    return same != first.run.loaded_later.end() && same->second != file.second;
  };
  if (first.run.builds != other.run.builds ||
      std::ranges::any_of(other.run.loaded_later, has_changed)) {
    return "build of a plugin";
  }
  // A shard that died early may not have recorded what it was going to run.
  if (!first.run.complete || !other.run.complete) {
    return "";
  }
  if (first.run.plan != other.run.plan) {
    return "--cases, --time, --large, --corpus or --cases-from";
  }
  const auto is_in_first = [&](const Result& result) {
    const Result* const same = find_result(first, result.target, result.dtype);
    return same != nullptr && loosenings(same->budget, result.budget).empty() &&
           loosenings(result.budget, same->budget).empty();
  };
  return first.results.size() == other.results.size() &&
                 std::ranges::all_of(other.results, is_in_first)
             ? ""
             : "set of targets, dtypes and budgets";
}

/// If two shards have the same finding, keep the graver one, or the one with more diagnosis, or
/// else the shorter case.
void add_finding(std::vector<Finding>& findings, Finding other) {
  const auto same = std::ranges::find(findings, other.id, &Finding::id);
  if (same == findings.end()) {
    findings.push_back(std::move(other));
    return;
  }
  const auto rank = [](const Finding& one) {
    return std::tuple(one.severity, one.shrunk_case == one.first_case, one.passing_case.empty(),
                      one.shrunk_case.size());
  };
  if (rank(other) < rank(*same)) {
    std::swap(*same, other);
  }
  same->count += other.count;
  if (other.remedy) {
    (same->remedy = same->remedy.value_or(Remedy{}))->widen_to(*other.remedy);
  }
  if (other.worst_errors.budget_used > same->worst_errors.budget_used) {
    same->worst_errors = other.worst_errors;
    same->worst_case = other.worst_case;
  }
  if (other.error_map.elements > same->error_map.elements) {
    same->error_map = other.error_map;
    same->error_map_case = other.error_map_case;
  }
}

class Merger {
 public:
  explicit Merger(const Part* lead) : lead_(lead) {
    if (lead != nullptr && lead->report) {
      merged_.run = lead->report->run;
      merged_.unmapped = lead->report->unmapped;
      count_ = shard_of(*lead->report).count;
    }
    merged_.run.mode = "merge";
    merged_.run.shard.reset();
  }

  void add(const std::string& name, const Report& report) {
    const Shard shard = shard_of(report);
    const std::string_view mismatch = lead_->report ? mismatch_of(*lead_->report, report) : "";
    if (!mismatch.empty()) {
      doubt("shard_foreign", fmt::format("{} is of another run than {}: it has another {}", name,
                                         lead_->name, mismatch));
    } else if (const auto [first, is_new] = seen_.try_emplace(shard.index, name); !is_new) {
      doubt("shard_repeated", fmt::format("shard {}/{} is repeated: {} and {}; give each once",
                                          shard.index, shard.count, first->second, name));
      for (const Finding& finding : report.findings) {
        if (std::ranges::count(merged_.findings, finding.id, &Finding::id) == 0) {
          merged_.findings.push_back(finding);
        }
      }
      return;
    }
    if (!report.run.complete) {
      doubt("shard_incomplete", fmt::format("shard {}/{} was cut short: {}; run it again",
                                            shard.index, shard.count, name));
    }
    add_contents(name, report);
  }

  void doubt(const char* kind, std::string text) {
    merged_.notices.push_back({.level = Level::no_verdict, .kind = kind, .text = std::move(text)});
  }

  Report finish() {
    constexpr std::size_t most_named = 20;
    std::vector<int> missing;
    for (int index = 0; index < count_ && missing.size() < most_named; ++index) {
      if (!seen_.contains(index)) {
        missing.push_back(index);
      }
    }
    if (!missing.empty()) {
      doubt("shard_missing",
            fmt::format("missing, of {} shards: {}{}; run what is missing, and merge again", count_,
                        fmt::join(missing, ", "), missing.size() == most_named ? ", ..." : ""));
    }
    merged_.run.complete =
        std::ranges::count(merged_.notices, Level::no_verdict, &Notice::level) == 0;
    const bool imports = merged_.run.plan && !merged_.run.plan->cases_from.empty();
    for (Result& result : merged_.results) {
      result.add_closing_skips(imports && merged_.run.complete);
    }
    if (merged_.run.complete) {
      std::ranges::copy(coverage_notices(merged_), std::back_inserter(merged_.notices));
    }
    return merged_;
  }

 private:
  void add_contents(const std::string& name, const Report& report) {
    RunRecord& run = merged_.run;
    run.started = std::min(run.started, report.run.started);
    run.seconds = std::max(run.seconds, report.run.seconds);
    run.loaded_later.insert(report.run.loaded_later.begin(), report.run.loaded_later.end());
    if (report.run.device_name != run.device_name || report.run.versions != run.versions) {
      merged_.notices.push_back(
          {.kind = "shard_device",
           .text =
               fmt::format("{} ran on another device, driver or library than this report names: {}",
                           name, report.run.device_name)});
    }
    for (const Result& result : report.results) {
      auto same = std::ranges::find_if(merged_.results, [&](const Result& one) {
        return one.target == result.target && one.dtype == result.dtype;
      });
      if (same == merged_.results.end()) {
        same = merged_.results.insert(same, {.target = result.target,
                                             .dtype = result.dtype,
                                             .budget = result.budget,
                                             .untried_variants = result.untried_variants,
                                             .combines_terms = result.combines_terms,
                                             .known_entries = result.known_entries,
                                             .declared = result.declared});
      }
      same->merge(result);
    }
    for (const Finding& finding : report.findings) {
      add_finding(merged_.findings, finding);
    }
    std::ranges::copy(report.benchmarks, std::back_inserter(merged_.benchmarks));
    // The cases that one shard lacks may have run in the others.
    std::ranges::remove_copy_if(report.notices, std::back_inserter(merged_.notices),
                                is_coverage_notice);
  }

  const Part* lead_;  ///< The part that the others are compared with.
  Report merged_;
  int count_ = 0;
  std::map<int, std::string> seen_;
};

}  // namespace

Report merge_shards(const std::vector<Part>& parts) {
  // In the order of the shards, so that the order of the files makes no difference.
  std::vector<const Part*> order;
  std::ranges::transform(parts, std::back_inserter(order), [](const Part& part) { return &part; });
  std::ranges::sort(order, {}, [](const Part* part) {
    return part->report
               ? std::tuple(part->report->run.complete ? 0 : 1, shard_of(*part->report).index, part)
               : std::tuple(2, 0, part);
  });
  Merger merger(order.empty() ? nullptr : order.front());
  for (const Part* part : order) {
    if (part->report) {
      merger.add(part->name, *part->report);
    } else {
      merger.doubt("shard_missing", part->name + " has no report; that shard is missing");
    }
  }
  return merger.finish();
}

}  // namespace ulpfuzz
