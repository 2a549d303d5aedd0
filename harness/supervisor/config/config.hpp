// The settings of ulpfuzz.toml, as typed values. docs/configuration.md describes the file.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/case/target.hpp"
#include "reports/analysis/comparison.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

/// Whether a glob names a target. A glob with no slash may name just the op.
bool glob_names(const std::string& glob, const std::string& target);

/// The targets and dtypes that an entry is about.
struct Scope {
  std::string place;  ///< `file:line`
  std::string glob;
  std::vector<Dtype> dtypes;  ///< Empty for all.

  [[nodiscard]] bool covers(const std::string& target, Dtype dtype) const;
};

struct BudgetEntry {
  Scope scope;
  std::vector<std::function<void(Budget&)>> settings;
};

struct KnownEntry {
  Scope scope;
  std::optional<Symptom> symptom;
  std::optional<Cause> cause;
  std::string case_glob = "*";
  double max_ulp = std::numeric_limits<double>::infinity();
  double max_budget_used = std::numeric_limits<double>::infinity();
  Severity severity = Severity::wrong;  ///< The gravest that it covers.
  std::int64_t min_bits = 0;
  std::optional<ValueRange> values;  ///< It covers only cases with other values.
  std::string reason;
};

/// Cases of the baseline that the gate no longer has to run.
struct DroppedEntry {
  Scope scope;
  std::string case_glob = "*";
};

struct GateSettings {
  std::string place;  ///< `file:line`

  // What a gate requires. The counts are for each target.
  std::string device;  ///< `cuda` or `cpu`; empty for either.
  std::int64_t min_cases = 0;
  std::int64_t min_largest_case = 0;

  // What the gate runs, unless the command line says otherwise.
  std::optional<std::uint64_t> seed;
  std::optional<std::int64_t> cases;
  std::optional<std::filesystem::path> corpus;
  bool timings = true;

  Margins margins;
};

struct Config {
  std::filesystem::path path;  ///< Empty if there is no file.
  std::vector<std::string> plugins;
  CompileFlags compile;
  std::vector<BudgetEntry> budgets;
  std::vector<KnownEntry> known;
  std::vector<DroppedEntry> dropped;
  GateSettings gate;
  std::optional<std::vector<Severity>> fail_on;

  /// Returns `budget` with each entry that covers the target and the dtype applied, in order.
  [[nodiscard]] Budget budget_for(const std::string& target, Dtype dtype, Budget budget) const;

  /// Whether a `[[dropped]]` entry covers the case. An empty line stands for all cases.
  [[nodiscard]] bool drops(const std::string& target, Dtype dtype, const std::string& line) const;

  /// Returns the first `[[known]]` entry that matches this failure, or null.
  [[nodiscard]] const KnownEntry* expecting(const std::string& target, const Signature& signature,
                                            const Case& test, const Verdict& failure,
                                            const Ranking& ranking) const;
};

/// What a `[[known]]` entry matches, so that rewording its reason does not make it another entry.
std::string failures_matched_by(const KnownEntry& entry);

/// Relative paths in the file start at the file's folder. Throws UsageError, naming the line and
/// the fix.
Config read_config(const std::filesystem::path& path);

/// The same, as if the file held these bytes.
Config parse_config(std::string_view bytes, const std::filesystem::path& path);

}  // namespace ulpfuzz
