// What a run leaves behind. docs/report.schema.json describes the same as JSON.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/budget.hpp>
#include <ulpfuzz/dtype.hpp>

#include "core/case/verdict.hpp"
#include "reports/model/benchmarks.hpp"
#include "reports/model/notices.hpp"
#include "reports/model/rounding.hpp"

namespace ulpfuzz {

/// The format number of report.json and the journal.
inline constexpr int report_format = 1;

/// A case is large if an operand has at least this many elements.
inline constexpr std::int64_t large_elements = std::int64_t{1} << 30;

enum class Cause : std::int32_t {
  unknown,
  index_overflow,
  value_overflow,
  narrow_accumulator,
  reduced_precision,
  cancellation,
  flush_to_zero,
  special_values,
  tail,
  alignment,
  layout,
  launch_limit,
  race,
  wave_width,
  logic,
  uninitialised,
};

constexpr std::array<std::string_view, 16> names_of(Cause /*tag*/) {
  return {"unknown",
          "index_overflow",
          "value_overflow",
          "narrow_accumulator",
          "reduced_precision",
          "cancellation",
          "flush_to_zero",
          "special_values",
          "tail",
          "alignment",
          "layout",
          "launch_limit",
          "race",
          "wave_width",
          "logic",
          "uninitialised"};
}

/// The harm of a failure, the gravest first. docs/causes.md defines each.
enum class Severity : std::int32_t { wrong, edge, imprecise };

constexpr std::array<std::string_view, 3> names_of(Severity /*tag*/) {
  return {"wrong", "edge", "imprecise"};
}

inline const std::vector all_severities = {Severity::wrong, Severity::edge, Severity::imprecise};

/// What decides the finding that a failure counts in. It is `wrong` until experiments show less.
struct Ranking {
  Cause cause = Cause::unknown;
  Severity severity = Severity::wrong;
  std::optional<int> bits = {};  ///< That a fault of rounding keeps.
};

/// For plugins that are source files.
struct CompileFlags {
  std::vector<std::string> include;
  std::vector<std::string> define;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> cxx_flags;

  bool operator==(const CompileFlags&) const = default;
};

/// Planned case i belongs to shard i modulo `count`, with an offset for each target and dtype.
struct Shard {
  int index = 0;
  int count = 1;

  bool operator==(const Shard&) const = default;
};

/// What decides a run's planned cases, besides its seed and its targets.
struct PlanRecord {
  std::optional<std::int64_t> cases;  ///< For each target and dtype.
  std::optional<double> seconds;
  std::string large;       ///< `on`, `off` or `only`
  std::string cases_from;  ///< A digest of the files' cases, if it ran those.
  bool corpus = false;

  bool operator==(const PlanRecord&) const = default;
};

struct RunRecord {
  std::string mode;  ///< The subcommand: `run`, `gate`, `merge`, `replay`, `sweep` or `bench`.
  std::string command;
  std::uint64_t seed = 0;
  std::string device;  ///< `cpu` or `cuda:N`
  std::string device_name;
  int wave_width = 32;
  bool complete = false;
  std::string started;  ///< UTC, in ISO 8601.
  double seconds = 0;
  double timeout_seconds = 0;
  double compile_timeout_seconds = 0;
  std::vector<std::string> plugins;
  CompileFlags compile;  ///< The flags from the command line.
  bool unfenced = false;
  std::string config;
  std::map<std::string, std::string> versions;
  std::optional<Calibration> calibration;  ///< Set by a benchmark or a gate.
  double peak_bytes_per_second = 0;        ///< By the device's data sheet; 0 if it is unknown.
  int jobs = 0;
  /// A digest of each plugin, with the code that was loaded along with it.
  std::map<std::string, std::string> builds;
  /// A digest of each file of code that a target loaded later, by its path.
  std::map<std::string, std::string> loaded_later;
  std::optional<PlanRecord> plan;
  std::optional<Shard> shard;
  std::vector<Severity> fail_on = all_severities;
  std::string accept = {};  ///< The command that accepts the findings whose ids follow it.
};

// Reasons for a skip that the verdict of a command depends on.
inline constexpr std::string_view declined_case = "declined by the target";
inline constexpr std::string_view outside_the_domain = "outside the target's domain";
/// Counts the variants that ran no case, although other variants did.
inline constexpr std::string_view untried_variant = "variants were not tried";
/// A skip for either of these reasons covers all the remaining cases of a target, which were never
/// generated.
inline constexpr std::string_view hung_too_often = "it hung three times";
inline constexpr std::string_view refused_too_often = "it refused every case that was drawn";

/// The cases that were skipped for one reason.
struct Skips {
  std::string reason;
  std::int64_t count = 0;
  std::string first_case;
  std::string detail;  ///< The detail of the first such skip.
};

/// Groups the cases whose largest operands are within the same power of four. The figures come from
/// the case that took the least time for each element.
struct SizeTiming {
  std::int64_t cases = 0;
  std::int64_t elements = 0;
  double target_seconds = 0;
  std::int64_t bytes = 0;  ///< The bytes that the case had to read and write.
};

struct Timings {
  double target_seconds = 0;  ///< In the target: the fastest of each case's calls.
  double total_seconds = 0;   ///< With filling, checking and judging.
  double largest_case_target_seconds = 0;
  std::vector<SizeTiming> by_size;  ///< Ascending.
};

/// What trying every bit pattern of the input showed.
struct Sweep {
  std::int64_t inputs = 0;  ///< The patterns, once for each variant and output dtype.
  std::int64_t inputs_judged = 0;
  double seconds = 0;
  std::string max_ulp_case;  ///< Empty if no element has an error.
  std::optional<Element> max_ulp_element;

  [[nodiscard]] bool is_complete() const { return inputs_judged == inputs; }
};

struct ListedCase {
  std::string line;
  double units_used = 0;  ///< Infinite for a failure that is no error of rounding.
};

/// The `units_used` of a `ListedCase` with this verdict.
double listed_units(const Verdict& verdict);

/// The planned cases that passed, without those of the corpus and the hunt. If two runs have the
/// same digest, they passed the same cases.
struct Suite {
  std::int64_t cases = 0;
  std::string digest;
  Errors errors;           ///< The largest that are finite.
  std::string worst_case;  ///< The case that used the most units.
  /// Only a gate lists its cases, with those of the corpus, so that the next gate can run and
  /// compare the same ones.
  std::vector<ListedCase> passed;
  std::vector<ListedCase> failed;

  void add(const std::string& line, const Errors& of_case);
  void merge(const Suite& other);
};

/// What a target declared besides its budget. A gate compares it with its baseline's.
struct Declared {
  std::string plugin;
  std::string domain;  ///< A digest of the shapes, layouts and attributes that the target takes.
  std::vector<std::string> optional_outputs;
  std::vector<std::string> exemptions;  ///< Declarations that turn a check off.
  std::string contract = {};            ///< The values and the extents that it takes, in words.
};

/// All cases of one target in one dtype.
struct Result {
  std::string target;
  Dtype dtype = Dtype::f32;
  Budget budget;
  Outcome verdict = Outcome::skipped;
  std::int64_t cases = 0;  ///< The cases that ran, without the skipped ones.
  std::int64_t failed_cases = 0;
  std::int64_t unrepeatable_cases = 0;
  std::int64_t unfenced_cases = 0;
  std::int64_t probes = 0;  ///< Large cases that ran without fault, but were not judged.
  Counts counts;
  std::int64_t largest_case_elements = 0;
  std::string largest_case;
  Errors errors;
  double max_relative_diff = 0;
  std::string worst_case;
  std::optional<Element> worst_element;
  Timings timings;
  std::vector<Skips> skipped;
  std::int64_t hunted_cases = 0;  ///< How many of `cases` were mutants from the hunt.
  std::optional<Sweep> sweep;
  Profile profile;
  ErrorMap error_map;  ///< Of the largest output that was judged.
  std::string error_map_case;
  Suite suite;        ///< The ordinary cases.
  Suite large_suite;  ///< The large cases.
  std::vector<std::string> untried_variants;
  bool combines_terms = false;      ///< If so, the budget grows with the length.
  std::int64_t required_cases = 0;  ///< With fewer `cases` than this, the result is no pass.
  /// The reason of each `[[known]]` entry for this result, keyed by the failures that it matches.
  std::map<std::string, std::string> known_entries;
  std::optional<Declared> declared;
  /// By output, the cases in which all zeros would have failed, and those in which they would have
  /// passed although the exact value is not zero.
  std::map<std::string, std::int64_t> sharp_cases;
  std::map<std::string, std::int64_t> blind_cases;
  /// A letter for each pair of a size class, a value pattern and a layout: `1` if some case had the
  /// pair, `0` if none did, and `-` if the target does not take it. Empty without planned cases.
  std::string combinations;

  /// Null if no case was skipped for that reason.
  [[nodiscard]] const Skips* skips_for(std::string_view reason) const;

  /// Adds one case to the result.
  void add(const std::string& line, std::int64_t elements, const Verdict& outcome,
           std::int64_t bytes = 0);

  /// Adds another shard's cases, but not the skips that `add_closing_skips` gave that shard.
  void merge(const Result& other);

  /// At the end of a run, adds a skip if the result has too few cases, or lacks some variants.
  /// Returns whether it added one.
  bool add_closing_skips(bool ran_all_imports);
};

/// How far off one case is.
struct Showing {
  std::string line;
  Outcome outcome = Outcome::pass;
  Errors errors;
  double relative_diff = 0;
  std::string detail;
};

/// What a fault does to a case like those of a real model.
struct Harm {
  std::optional<Showing> realistic;
  std::optional<Showing> reference;  ///< PyTorch's own run of the op's reference, on that case.
};

/// The budget under which the failures of a `reduced_precision` or a `flush_to_zero` pass.
struct Remedy {
  Rounding rounding = {};   ///< Beside the budget's own.
  bool is_partial = false;  ///< No budget lets some of them pass.

  void widen_to(const Remedy& other);
};

struct Finding {
  std::string id;
  std::string target;
  Dtype dtype = Dtype::f32;
  Symptom symptom = Symptom::inaccurate;
  Cause cause = Cause::unknown;
  std::string evidence;
  std::string shrunk_case;
  std::string first_case;
  std::int64_t count = 0;
  std::string replay;
  std::optional<Element> element;
  std::optional<std::string> known;  ///< The reason in its `[[known]]` entry, if it has one.
  std::string passing_case;  ///< A neighbour of the shrunk case that passes, if one was found.
  std::string worst_case;    ///< Of those counted, the one that used the most of its budget.
  Errors worst_errors;
  std::optional<int> precision_bits;   ///< Of the significand that the target seems to work with.
  std::optional<double> error_growth;  ///< The power of n by which its error grows.
  ErrorMap error_map;                  ///< Of the largest case that had wrong elements, if any had.
  std::string error_map_case;
  Severity severity = Severity::wrong;  ///< The gravest of its failures.
  Harm harm;
  std::optional<Remedy> remedy;
};

/// Whether the finding makes the exit code 1.
bool fails_the_run(const Finding& finding, const RunRecord& run);

/// Puts the gravest first, and otherwise keeps their order.
void sort_by_severity(std::vector<Finding>& findings);

struct Report {
  int format = report_format;
  RunRecord run;
  std::vector<Result> results;
  std::vector<Finding> findings;
  std::vector<Benchmark> benchmarks;
  std::vector<Notice> notices;
  std::vector<Unmapped> unmapped;
  std::optional<Comparison> comparison;  ///< With a baseline.
};

/// Returns null if the report has no such result.
const Result* find_result(const Report& report, std::string_view target, Dtype dtype);

/// A result's verdict as tables show it, in the order that they list results in.
enum class Standing : std::int32_t { fail, allowed, known, skipped, pass };

constexpr std::array<std::string_view, 5> names_of(Standing /*tag*/) {
  return {"fail", "allowed", "known", "skipped", "pass"};
}

/// `known` is for a result that failed, if the configuration expects all of its findings. `allowed`
/// is for one whose other findings are milder than those of `--fail-on`.
Standing standing_of(const Result& result, const Report& report);

/// The units that a budget allows for so many terms, besides its slack.
double growth_of(Growth growth, double terms);

/// The exit codes of the commands that write a report.
enum class Conclusion { passed = 0, failed = 1, no_verdict = 3 };

Conclusion conclusion_of(const Report& report);

/// The conclusion in a sentence.
std::string headline_of(const Report& report);

}  // namespace ulpfuzz
