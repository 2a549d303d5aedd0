// The keys of report.json and the journal. They are part of the format: add, but never rename.
#pragma once

#include "reports/model/records.hpp"
#include "reports/store/decoded.hpp"
#include "reports/store/json.hpp"

namespace ulpfuzz {

void fields(auto field, Budget& budget) {
  field("ulps", budget.ulps);
  field("slack", budget.slack);
  field("growth", budget.growth);
  field("steps", budget.steps);
  field("narrow", budget.narrow);
  field("max_ulp", budget.max_ulp);
  field("max_rel", budget.max_rel);
  field("max_abs", budget.max_abs);
  field("flush_subnormals", budget.flush_subnormals);
  field("full_range", budget.full_range);
  field("signed_zeros", budget.signed_zeros);
  field("deterministic", budget.deterministic);
  field("first_of_ties", budget.first_of_ties);
  field("stochastic", budget.stochastic);
}

void fields(auto field, Errors& errors) {
  field("ulp", errors.ulp);
  field("rel", errors.rel);
  field("abs", errors.abs);
  field("budget_used", errors.budget_used);
  field("units_used", errors.units_used);
}

void fields(auto field, Counts& counts) {
  field("elements", counts.elements);
  field("elements_checked", counts.checked);
  field("elements_excused", counts.excused);
  field("elements_weak", counts.weak);
  field("elements_wrong", counts.wrong);
  field("elements_unsampled", counts.unsampled);
}

void fields(auto field, Numeral& numeral) {
  field("decimal", numeral.decimal);
  field("hex", numeral.hex);
}

void fields(auto field, InputValue& input) {
  field("operand", input.operand);
  field("position", input.position);
  field("value", input.value);
}

void fields(auto field, Element& element) {
  field("output", element.output);
  field("index", element.index);
  field("position", element.position);
  field("inputs", element.inputs);
  field("terms", element.terms);
  field("got", element.got);
  field("exact", element.exact);
  field("allowed", element.allowed);
  field("errors", element.errors);
  field("tier", element.tier);
}

void fields(auto field, Point& point) {
  field("at", point.at);
  field("ulp", point.ulp);
  field("units_used", point.units_used);
  field("budget_used", point.budget_used);
}

void fields(auto field, Profile& profile) {
  field("ulp_histogram", profile.ulp_histogram);
  field("by_length", profile.by_length);
  field("by_input", profile.by_input);
}

void fields(auto field, ErrorMap& map) {
  field("elements", map.elements);
  field("wrong", map.wrong);
  field("budget_used", map.budget_used);
}

void fields(auto field, Shard& shard) {
  field("index", shard.index);
  field("count", shard.count);
}

void fields(auto field, PlanRecord& plan) {
  field("cases", plan.cases);
  field("seconds", plan.seconds);
  field("large", plan.large);
  field("cases_from", plan.cases_from);
  field("corpus", plan.corpus);
}

void fields(auto field, ListedCase& listed) {
  field("case", listed.line);
  field("units_used", listed.units_used);
}

void fields(auto field, Declared& declared) {
  field("plugin", declared.plugin);
  field("domain", declared.domain);
  field("optional_outputs", declared.optional_outputs);
  field("exemptions", declared.exemptions);
  field("contract", declared.contract);
}

void fields(auto field, Suite& suite) {
  field("cases", suite.cases);
  field("digest", suite.digest);
  field("errors", suite.errors);
  field("worst_case", suite.worst_case);
  field("passed", suite.passed);
  field("failed", suite.failed);
}

void fields(auto field, CompileFlags& flags) {
  field("include", flags.include);
  field("define", flags.define);
  field("nvcc_flags", flags.nvcc_flags);
  field("cxx_flags", flags.cxx_flags);
}

void fields(auto field, Calibration& calibration) {
  field("copy_bytes", calibration.copy_bytes);
  field("copy_bytes_per_second", calibration.copy_bytes_per_second);
  field("empty_seconds", calibration.empty_seconds);
  field("peak_bytes_per_second", calibration.limits.bytes_per_second);
  field("peak_flops_per_second", calibration.limits.flops_per_second);
  field("cache_bytes", calibration.limits.cache_bytes);
}

void fields(auto field, RunRecord& run) {
  field("mode", run.mode);
  field("command", run.command);
  field("seed", run.seed);
  field("device", run.device);
  field("device_name", run.device_name);
  field("wave_width", run.wave_width);
  field("complete", run.complete);
  field("started", run.started);
  field("seconds", run.seconds);
  field("timeout_seconds", run.timeout_seconds);
  field("compile_timeout_seconds", run.compile_timeout_seconds);
  field("plugins", run.plugins);
  field("compile", run.compile);
  field("unfenced", run.unfenced);
  field("config", run.config);
  field("versions", run.versions);
  field("calibration", run.calibration);
  field("peak_bytes_per_second", run.peak_bytes_per_second);
  field("jobs", run.jobs);
  field("builds", run.builds);
  field("loaded_later", run.loaded_later);
  field("plan", run.plan);
  field("shard", run.shard);
  field("fail_on", run.fail_on);
  field("accept", run.accept);
}

void fields(auto field, Skips& skips) {
  field("reason", skips.reason);
  field("count", skips.count);
  field("first_case", skips.first_case);
  field("detail", skips.detail);
}

void fields(auto field, SizeTiming& timing) {
  field("cases", timing.cases);
  field("elements", timing.elements);
  field("target_seconds", timing.target_seconds);
  field("bytes", timing.bytes);
}

void fields(auto field, Timings& timings) {
  field("target_seconds", timings.target_seconds);
  field("total_seconds", timings.total_seconds);
  field("largest_case_target_seconds", timings.largest_case_target_seconds);
  field("by_size", timings.by_size);
}

void fields(auto field, Sweep& sweep) {
  field("inputs", sweep.inputs);
  field("inputs_judged", sweep.inputs_judged);
  field("seconds", sweep.seconds);
  field("max_ulp_case", sweep.max_ulp_case);
  field("max_ulp_element", sweep.max_ulp_element);
}

void fields(auto field, Result& result) {
  field("target", result.target);
  field("dtype", result.dtype);
  field("verdict", result.verdict);
  field("cases", result.cases);
  field("failed_cases", result.failed_cases);
  field("unrepeatable_cases", result.unrepeatable_cases);
  field("unfenced_cases", result.unfenced_cases);
  field("probes", result.probes);
  fields(field, result.counts);
  field("largest_case_elements", result.largest_case_elements);
  field("largest_case", result.largest_case);
  field("max_ulp", result.errors.ulp);
  field("max_rel", result.errors.rel);
  field("max_abs", result.errors.abs);
  field("max_budget_used", result.errors.budget_used);
  field("max_units_used", result.errors.units_used);
  field("max_relative_diff", result.max_relative_diff);
  field("worst_case", result.worst_case);
  field("worst_element", result.worst_element);
  field("budget", result.budget);
  field("timings", result.timings);
  field("skipped", result.skipped);
  field("hunted_cases", result.hunted_cases);
  field("sweep", result.sweep);
  field("profile", result.profile);
  field("error_map", result.error_map);
  field("error_map_case", result.error_map_case);
  field("suite", result.suite);
  field("large_suite", result.large_suite);
  field("untried_variants", result.untried_variants);
  field("combines_terms", result.combines_terms);
  field("required_cases", result.required_cases);
  field("known_entries", result.known_entries);
  field("declared", result.declared);
  field("sharp_cases", result.sharp_cases);
  field("blind_cases", result.blind_cases);
  field("combinations", result.combinations);
}

void fields(auto field, Showing& showing) {
  field("case", showing.line);
  field("verdict", showing.outcome);
  field("errors", showing.errors);
  field("relative_diff", showing.relative_diff);
  field("detail", showing.detail);
}

void fields(auto field, Rounding& rounding) {
  field("steps", rounding.steps);
  field("narrow", rounding.narrow);
}

void fields(auto field, Remedy& remedy) {
  fields(field, remedy.rounding);
  field("is_partial", remedy.is_partial);
}

void fields(auto field, Finding& finding) {
  field("id", finding.id);
  field("target", finding.target);
  field("dtype", finding.dtype);
  field("severity", finding.severity);
  field("symptom", finding.symptom);
  field("cause", finding.cause);
  field("evidence", finding.evidence);
  field("case", finding.shrunk_case);
  field("first_case", finding.first_case);
  field("count", finding.count);
  field("replay", finding.replay);
  field("element", finding.element);
  field("known", finding.known);
  field("passing_case", finding.passing_case);
  field("worst_case", finding.worst_case);
  field("worst_errors", finding.worst_errors);
  field("precision_bits", finding.precision_bits);
  field("error_growth", finding.error_growth);
  field("error_map", finding.error_map);
  field("error_map_case", finding.error_map_case);
  field("realistic", finding.harm.realistic);
  field("reference_run", finding.harm.reference);
  field("remedy", finding.remedy);
}

void fields(auto field, Sampling& sampling) {
  field("caveats", sampling.caveats);
  field("host_seconds", sampling.host_seconds);
  field("judged_samples", sampling.judged_samples);
  field("samples", sampling.samples);
}

void fields(auto field, Benchmark& benchmark) {
  field("target", benchmark.target);
  field("variant", benchmark.variant);
  field("dtype", benchmark.dtype);
  field("case", benchmark.line);
  field("shape", benchmark.shape);
  field("verdict", benchmark.verdict);
  field("max_ulp", benchmark.errors.ulp);
  field("max_rel", benchmark.errors.rel);
  field("max_abs", benchmark.errors.abs);
  field("max_budget_used", benchmark.errors.budget_used);
  field("median_seconds", benchmark.seconds.median);
  field("fastest_seconds", benchmark.seconds.fastest);
  field("lower_quartile_seconds", benchmark.seconds.lower_quartile);
  field("upper_quartile_seconds", benchmark.seconds.upper_quartile);
  field("noise_seconds", benchmark.seconds.noise);
  field("bytes", benchmark.bytes);
  field("flops", benchmark.flops);
  field("bytes_per_second", benchmark.bytes_per_second);
  field("flops_per_second", benchmark.flops_per_second);
  field("copy_share", benchmark.copy_share);
  field("relative_speed", benchmark.relative_speed);
  fields(field, benchmark.sampling);
}

void fields(auto field, Notice& notice) {
  field("level", notice.level);
  field("kind", notice.kind);
  field("target", notice.target);
  field("dtype", notice.dtype);
  field("text", notice.text);
  field("replay", notice.replay);
}

void fields(auto field, Unmapped& entry) {
  field("place", entry.place);
  field("text", entry.text);
  field("reason", entry.reason);
}

void fields(auto field, ResultChange& change) {
  field("target", change.target);
  field("dtype", change.dtype);
  field("old_verdict", change.old_verdict);
  field("new_verdict", change.new_verdict);
  field("common_cases", change.common_cases);
  field("same_cases", change.same_cases);
  field("old_units", change.old_units);
  field("new_units", change.new_units);
  field("old_ulp", change.old_ulp);
  field("new_ulp", change.new_ulp);
  field("grew", change.grew);
  field("case", change.line);
  field("loosened", change.loosened);
}

void fields(auto field, TimingChange& change) {
  field("target", change.target);
  field("dtype", change.dtype);
  field("case", change.line);
  field("old_seconds", change.old_seconds);
  field("new_seconds", change.new_seconds);
  field("noise_seconds", change.noise_seconds);
  field("slower", change.slower);
}

void fields(auto field, FindingChange& change) {
  field("fate", change.fate);
  field("id", change.id);
  field("target", change.target);
  field("dtype", change.dtype);
  field("text", change.text);
}

void fields(auto field, Comparison& comparison) {
  field("baseline", comparison.baseline);
  field("started", comparison.started);
  field("device_name", comparison.device_name);
  field("same_device", comparison.same_device);
  field("results", comparison.results);
  field("timings", comparison.timings);
  field("findings", comparison.findings);
}

void fields(auto field, Report& report) {
  field("format", report.format);
  field("run", report.run);
  field("results", report.results);
  field("findings", report.findings);
  field("benchmarks", report.benchmarks);
  field("notices", report.notices);
  field("unmapped", report.unmapped);
  field("comparison", report.comparison);
}

}  // namespace ulpfuzz
