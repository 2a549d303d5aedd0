#include "harness/supervisor/campaign/run_limits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "core/util/errors.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

/// Enough to meet most kinds of shape and value once, and few enough for a short run of many
/// targets.
constexpr std::int64_t cases_for_a_pass = 30;
/// A gate divides this many cases among a target's dtypes, so that each target costs about the
/// same.
constexpr std::int64_t gate_cases_for_target = 1200;
/// A target with many dtypes still gets this many cases in each.
constexpr std::int64_t least_gate_cases = 300;
/// A gate judges one large case past 2^32, and one on each side of 2^31. It only probes the rest.
constexpr std::int64_t gate_large_cases = 3;
/// The plan's large cases go through this many sizes, and then start over.
constexpr std::int64_t large_sizes = 13;
/// With `--cases`, one case in this many is large, since a large case costs far more than the rest.
constexpr std::int64_t cases_for_each_large = 100;

std::string digest_of(const Imported& imported, const Capabilities& capabilities) {
  std::string lines;
  for (const StoredCase& stored : imported.cases) {
    lines += stored.target +
             to_line(stored.test, find_signature(capabilities.signatures, stored.test.op));
  }
  return fmt::format("{:016x}", hash_text(lines));
}

}  // namespace

// A short run needs only half of its cases, since some may not fit in memory or be too slow.
std::int64_t Quota::required() const { return std::min(divide_up(ordinary, 2), cases_for_a_pass); }

Quota RunLimits::quota_for(const TargetDtype& subject, bool leads_its_target) const {
  if (!is_planned) {
    return {};
  }
  if (is_gate && !cases) {
    const std::int64_t dtypes = std::ssize(dtypes_of(*subject.target));
    const bool has_large = large != Large::off && leads_its_target;
    return {large == Large::only ? 0
                                 : std::max({divide_up(gate_cases_for_target, dtypes),
                                             least_gate_cases, baseline_cases}),
            has_large ? gate_large_cases : 0, has_large ? large_sizes : 0};
  }
  const std::int64_t all = cases.value_or(unlimited);
  if (large == Large::only) {
    return {0, all, cases ? 0 : unlimited};
  }
  // Rounding up gives a run of two or more cases at least one large case.
  const std::int64_t some = large == Large::on ? divide_up(all - 1, cases_for_each_large) : 0;
  return {all - some, some, cases ? 0 : some};
}

RunLimits limits_of(const Session& session, std::uint64_t seed) {
  const Options& options = session.options();
  RunLimits limits{.seed = seed,
                   .cases = options.cases,
                   .seconds = options.seconds,
                   .large = options.large,
                   .shard = options.shard.value_or(Shard{}),
                   .is_gate = options.command == Command::gate,
                   .is_planned = options.cases_from.empty()};
  if (!limits.seconds && !limits.cases && limits.is_planned && !limits.is_gate) {
    limits.seconds = session.needs_patience() ? default_patient_seconds : default_run_seconds;
  }
  if (limits.large == Large::automatic) {
    limits.large = session.capabilities().device.kind() == "cpu" ? Large::off : Large::on;
  }
  if (options.cases && !limits.is_planned) {
    session.console().warn("--cases has no effect, since --cases-from runs all of its cases");
  }
  return limits;
}

PlanRecord plan_of(const Session& session, const RunLimits& limits, const Imported& imported) {
  return {limits.cases, limits.seconds, std::string(name_of(limits.large)),
          limits.is_planned ? "" : digest_of(imported, session.capabilities()),
          session.options().corpus.has_value()};
}

std::variant<Case, std::string> case_for(const Session& session, const TargetDtype& subject,
                                         const std::string& line) {
  try {
    Case test = parse_case(line, session.capabilities().signatures);
    const TargetInfo& target = *subject.target;
    const bool has_variant = test.variant.empty()
                                 ? target.variants.empty()
                                 : std::ranges::count(target.variants, test.variant) > 0;
    if (test.op != target.op || test.dtype() != subject.dtype || !has_variant) {
      return "the target has other variants, or is of another op";
    }
    if (const auto reason = outside_domain(target, test, *subject.signature)) {
      return *reason;
    }
    return test;
  } catch (const UsageError& error) {
    return error.what();
  }
}

std::optional<Case> runnable_case(const Session& session, const TargetDtype& subject,
                                  const std::string& line) {
  const std::variant<Case, std::string> test = case_for(session, subject, line);
  return std::holds_alternative<Case>(test) ? std::optional(std::get<Case>(test)) : std::nullopt;
}

std::vector<TargetDtype> subjects_of(const Session& session,
                                     const std::vector<const TargetInfo*>& targets) {
  std::vector<TargetDtype> subjects;
  for (const TargetInfo* target : targets) {
    for (const Dtype dtype : dtypes_of(*target)) {
      if (session.wants(dtype)) {
        subjects.push_back(session.subject(*target, dtype));
      }
    }
  }
  if (subjects.empty()) {
    session.console().warn(
        "no selected target takes a dtype in --dtype; 'ulpfuzz list' shows what they take");
  }
  return subjects;
}

}  // namespace ulpfuzz
