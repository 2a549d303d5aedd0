#include "harness/supervisor/bench/groups.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "core/shape/shape_text.hpp"
#include "core/util/text.hpp"
#include "generators/cases/attributes.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/values/contents.hpp"
#include "harness/supervisor/cases/imports/fitting.hpp"

namespace ulpfuzz {
namespace {

using Targets = std::vector<const TargetInfo*>;

/// Returns the exponents of the default sizes, which are powers of two. On a GPU, the first size is
/// bound by latency, the second is near the size of the cache, and the third is far past it.
std::vector<int> default_sizes(bool on_cpu) {
  return on_cpu ? std::vector{12, 16} : std::vector{16, 22, 28};
}

/// Returns the dtypes of --dtype that the targets support. Without --dtype, returns f32 and f16,
/// and the first dtype of each target that supports neither.
std::set<Dtype> default_dtypes(const Session& session, const Targets& targets) {
  std::set<Dtype> dtypes;
  for (const TargetInfo* target : targets) {
    std::vector<Dtype> own = dtypes_of(*target);
    const bool free_choice = session.options().dtypes.empty();
    std::erase_if(own, [&](Dtype dtype) {
      return free_choice ? dtype != Dtype::f32 && dtype != Dtype::f16 : !session.wants(dtype);
    });
    if (own.empty() && free_choice) {
      own.push_back(dtypes_of(*target).front());
    }
    dtypes.insert(own.begin(), own.end());
  }
  return dtypes;
}

std::vector<Case> default_cases(const Session& session, const Signature& signature,
                                const Targets& targets) {
  const std::set<Dtype> dtypes = default_dtypes(session, targets);
  Signature narrowed = signature;
  for (const TargetInfo* target : targets) {
    narrowed = within_contract(narrowed, *target);
  }
  std::vector<Case> cases;
  for (const int power : default_sizes(session.capabilities().device.kind() == "cpu")) {
    for (const Dtype dtype : dtypes) {
      Case test = sized_case(signature, dtype, std::int64_t{1} << power);
      for (const TargetInfo* target : targets) {
        test = within_dims(std::move(test), signature, *target);
      }
      cases.push_back(within_contents(std::move(test), narrowed));
    }
  }
  // The targets of one op share their cases. If several targets fix an attribute, the first wins.
  for (Case& test : cases) {
    for (auto target = targets.rbegin(); target != targets.rend(); ++target) {
      Case fixed = test;
      fix_attributes(fixed, **target, signature);
      if (fixed.attributes != test.attributes &&
          signature.outputs[0].shape != ShapeRule::permuted) {
        fixed = with_extent(fixed, signature, 0, extents_of(fixed, signature).front());
        test = is_runnable(fixed, signature, **target) ? fixed : test;
      }
    }
  }
  // Add the largest cases along axis 0 too. There the elements of a line lie far apart, so a target
  // usually needs a different kernel.
  const auto takes_any_axis = [](const TargetInfo* target) {
    return !target->domain.last_axis_only;
  };
  if ((signature.axis == AxisRule::one || signature.axis == AxisRule::several) &&
      std::ranges::any_of(targets, takes_any_axis)) {
    for (Case test : std::vector(cases.end() - std::ssize(dtypes), cases.end())) {
      test.axes = {0};
      derive_shapes(test, signature);
      cases.push_back(test);
    }
  }
  return cases;
}

std::vector<Case> given_cases(const Session& session, const std::string& line) {
  const auto parse = [&](const std::string& text) {
    try {
      return parse_case(text, session.capabilities().signatures);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("--case '{}': {}", text, error.what()));
    }
  };
  const Case as_given = parse(line);
  const Signature& signature = find_signature(session.capabilities().signatures, as_given.op);
  if (const auto note = note_on_shapes(line, as_given, signature)) {
    session.console().warn(*note);
  }
  std::vector<Case> cases;
  for (const Dtype dtype : session.options().dtypes) {
    cases.push_back(parse(with_dtype(line, dtype)));
  }
  return cases.empty() ? std::vector{as_given} : cases;
}

class Planner {
 public:
  explicit Planner(const Session& session)
      : session_(session), judged_(session.select(session.options().judged)) {}

  /// Enters each variant of the target, unless the case names one.
  void enter(const TargetInfo& target, Case test) {
    const TargetDtype subject = session_.subject(target, test.dtype());
    const bool is_pinned = !test.variant.empty() && !target.variants.empty();
    if (is_pinned && std::ranges::count(target.variants, test.variant) == 0) {
      throw UsageError(target.name + ": " + unknown_name("variant", test.variant, target.variants));
    }
    std::vector<std::string> variants = is_pinned ? std::vector{test.variant} : target.variants;
    variants.resize(std::max<std::size_t>(variants.size(), 1));
    std::optional<Verdict> skip = session_.cannot_run(target, subject.dtype);
    if (const auto reason = outside_domain(target, test, *subject.signature)) {
      skip = Verdict::skip(std::string(outside_the_domain), *reason);
    }
    test.variant.clear();
    const auto [place, is_new] =
        places_.try_emplace(to_line(test, *subject.signature), groups_.size());
    BenchGroup& group = is_new ? groups_.emplace_back() : groups_[place->second];
    for (const std::string& variant : variants) {
      test.variant = variant;
      if (std::ranges::none_of(group, [&](const BenchEntry& other) {
            return other.subject.target == &target && other.test.variant == variant;
          })) {
        group.push_back({subject, test, std::ranges::count(judged_, &target) > 0, skip});
      }
    }
  }

  void enter_defaults(const Signature& signature, const Targets& targets) {
    for (const Case& test : default_cases(session_, signature, targets)) {
      for (const TargetInfo* target : targets) {
        if (std::ranges::count(dtypes_of(*target), test.dtype()) > 0) {
          enter(*target, in_own_mix(test, *target));
        }
      }
    }
  }

  [[nodiscard]] const std::vector<BenchGroup>& groups() const { return groups_; }

 private:
  const Session& session_;
  Targets judged_;
  std::map<std::string, std::size_t> places_;
  std::vector<BenchGroup> groups_;
};

Targets targets_of(Targets targets, const std::string& op) {
  std::erase_if(targets, [&](const TargetInfo* target) { return target->op != op; });
  return targets;
}

}  // namespace

Benchmark benchmark_of(const BenchEntry& entry, const Measurement& measurement) {
  const Case& test = entry.test;
  const Signature& signature = *entry.subject.signature;
  const Work work =
      work_of(with_optional_outputs(test, *entry.subject.target, signature), signature);
  return {.target = entry.subject.target->name,
          .variant = test.variant,
          .dtype = test.dtype(),
          .line = to_line(test, signature),
          .shape = (forward_of(test.op) ? test.outputs : test.inputs).front().shape,
          .bytes = work.bytes,
          .flops = work.flops,
          .verdict = measurement.verdict.outcome,
          .errors = measurement.verdict.errors,
          .sampling = measurement.sampling};
}

std::vector<BenchGroup> plan_groups(const Session& session,
                                    const std::vector<StoredCase>& imported) {
  const Options& options = session.options();
  const Targets selected = session.select(options.arguments);
  Planner planner(session);
  for (const std::string& line : options.case_lines) {
    for (const Case& test : given_cases(session, line)) {
      const Targets targets = targets_of(selected, test.op);
      if (targets.empty()) {
        throw UsageError(
            fmt::format("--case '{}': no selected target is of {}; name one, or leave the case out",
                        line, test.op));
      }
      for (const TargetInfo* target : targets) {
        planner.enter(*target, test);
      }
    }
  }
  for (const StoredCase& stored : imported) {
    const auto is_its = [&](const TargetInfo* target) { return target->name == stored.target; };
    planner.enter(**std::ranges::find_if(selected, is_its), stored.test);
  }
  const bool has_cases = !options.case_lines.empty() || !options.cases_from.empty();
  for (const Signature& signature : session.capabilities().signatures) {
    const Targets targets = targets_of(selected, signature.name);
    if (!has_cases && !targets.empty()) {
      planner.enter_defaults(signature, targets);
    }
  }
  if (planner.groups().empty() && !has_cases) {
    throw UsageError(
        "no selected target takes a dtype in --dtype; 'ulpfuzz list' shows what they take");
  }
  return planner.groups();
}

}  // namespace ulpfuzz
