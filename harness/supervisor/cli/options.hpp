// The command line, as typed values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/dtype.hpp>

#include "core/util/errors.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {

enum class Command {
  run,
  replay,
  sweep,
  bench,
  gate,
  budgets,
  accept,
  merge,
  compare,
  report,
  list,
  doctor,
  init,
  selftest
};

constexpr std::array<std::string_view, 14> names_of(Command /*tag*/) {
  return {"run",   "replay",  "sweep",  "bench", "gate",   "budgets", "accept",
          "merge", "compare", "report", "list",  "doctor", "init",    "selftest"};
}

enum class Large { automatic, on, off, only };

constexpr std::array<std::string_view, 4> names_of(Large /*tag*/) {
  return {"auto", "on", "off", "only"};
}

inline constexpr double default_run_seconds = 60;
/// The default of both `--time` and `--timeout` for large cases on the cpu device, where a call
/// takes half a minute.
inline constexpr double default_patient_seconds = 300;

struct Options {
  Command command = Command::run;
  std::vector<std::string> words;      ///< As typed, starting with the program.
  std::vector<std::string> arguments;  ///< The words that are not options.

  std::vector<std::string> plugins;
  std::vector<Dtype> dtypes;
  std::optional<std::string> device;
  std::optional<std::filesystem::path> config;
  std::filesystem::path out = "ulpfuzz-out";
  bool out_is_given = false;
  int jobs = 0;
  std::int64_t max_memory = 0;
  std::optional<double> timeout_seconds;
  std::optional<double> compile_timeout_seconds;
  CompileFlags compile;
  bool unfenced = false;
  std::string oracle = "auto";
  std::string batching = "auto";
  std::string problem;                       ///< `--problem`,
  std::vector<std::string> problem_options;  ///< and the words of the options that go with it.
  std::optional<int> wave_width;

  std::optional<std::uint64_t> seed;
  std::optional<std::int64_t> cases;
  std::optional<double> seconds;
  Large large = Large::automatic;
  std::optional<std::filesystem::path> corpus;
  std::vector<std::filesystem::path> cases_from;
  std::optional<Shard> shard;
  bool resume = false;
  std::optional<std::filesystem::path> baseline;
  std::optional<std::vector<Severity>> fail_on;
  std::string reason;  ///< For the entries that `accept` writes.

  std::vector<std::string> case_lines;
  std::vector<std::string> judged;  ///< Globs. None means every target.
  double sample_seconds = 1;

  std::optional<std::filesystem::path> report;
  std::filesystem::path dump;
  std::filesystem::path emit;
  std::string sanitize;  ///< A tool of compute-sanitizer, if any.
  std::string origin;    ///< The token of `--origin`; see results/origin.hpp.
  bool oracle_only = false;
  bool diagnose = false;
  bool quick = false;
  bool json = false;
  std::string starter = "cuda";
};

/// A command line that is wrong, but whose command would have replaced the results in `out`.
struct BadOptions : UsageError {
  using UsageError::UsageError;

  std::filesystem::path out;
  std::optional<std::filesystem::path> baseline;
};

/// Returns nothing after printing the help or the version. Throws UsageError or BadOptions.
std::optional<Options> parse_options(int count, const char* const* words);

std::int64_t parse_count(std::string_view text, std::int64_t most);
std::string parse_device(std::string_view text);
/// Each text is a severity, or several with commas between them.
std::vector<Severity> parse_severities(const std::vector<std::string>& texts);
Shard parse_shard(std::string_view text);
std::filesystem::path parse_path(const std::string& text);

/// `30s`, `1.5m`, `2h`, `500ms`; a bare number is seconds.
double parse_duration(std::string_view text);

/// `8G`, `512MiB`, `1.5GB`; a bare number is bytes. Every prefix is a power of 1024.
std::int64_t parse_size(std::string_view text);

}  // namespace ulpfuzz
