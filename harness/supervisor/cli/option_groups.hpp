// The options that subcommands share, in groups. Only options.cpp includes it, since CLI11 is slow
// to compile.
#pragma once

#include <CLI/CLI.hpp>

#include "core/util/text.hpp"
#include "harness/supervisor/cli/options.hpp"
#include "harness/supervisor/cli/origin_token.hpp"
#include "harness/supervisor/os/shell.hpp"

namespace ulpfuzz {

/// Limits that only catch a mistyped number. docs/input.md lists the second.
inline constexpr std::int64_t most_jobs = 1024;
inline constexpr std::int64_t most_cases_asked_for = std::int64_t{1} << 40;

/// Adds options to a subcommand, one group for each method. The options fill in `Options`. If an
/// option that is not repeatable is given twice, the last value counts.
class Declarations {
 public:
  Declarations(CLI::App& command, Options& options) : command_(command), options_(options) {}

  Declarations& loading() {
    add("--plugin", "P",
        "A .cu, .cpp, .so or .py file; or builtin (the default), specimens, torch, torch_compile, "
        "cupy, jax or "
        "numpy. Repeatable",
        [](Options& o, const std::string& text) { o.plugins.push_back(text); });
    add("--device", "D", "auto (the default), cpu, cuda or cuda:N",
        [](Options& o, const std::string& text) { o.device = parse_device(text); });
    add("--wave", "32|64", "The width of a wave (default: 32). 64 runs on the cpu device",
        [](Options& o, const std::string& text) {
          o.wave_width = static_cast<int>(parse_integer(one_of("width", text, {"32", "64"})));
        });
    add("--dtype", "LIST", "Only these dtypes, such as f16,f32",
        [](Options& o, const std::string& text) {
          for (std::string_view name : split(text.empty() ? "," : std::string_view(text), ",")) {
            name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
            o.dtypes.push_back(parse_dtype(name));
          }
        });
    add("--jobs", "N", "Threads to judge on (default: every core)",
        [](Options& o, const std::string& text) {
          o.jobs = static_cast<int>(parse_count(text, most_jobs));
        });
    add("--oracle", "WHERE",
        "Where elements are screened: auto (the default: large cases on the GPU), cpu or device",
        [](Options& o, const std::string& text) {
          o.oracle = one_of("place", text, {"auto", "cpu", "device"});
        });
    add("--batch", "WHEN",
        "Run small cases back to back: auto (the default: on for a GPU), on or off",
        [](Options& o, const std::string& text) {
          o.batching = one_of("choice", text, {"auto", "on", "off"});
        });
    add("--max-memory", "SIZE", "Skip cases whose operands need more, such as 8G",
        [](Options& o, const std::string& text) { o.max_memory = parse_size(text); });
    add("--timeout", "TIME", "A call of a target that takes longer is a hang (default: 30s)",
        [](Options& o, const std::string& text) { o.timeout_seconds = parse_duration(text); });
    command_.add_flag("--unfenced", options_.unfenced,
                      "Let PyTorch, CuPy, JAX and NumPy keep their own allocators");
    return posing().configuring().writing().compiling();
  }

  Declarations& posing() {
    add("--problem", "FILE", "The op: a KernelBench problem, or a flashinfer-bench definition",
        [](Options& o, const std::string& text) { o.problem = parse_path(text); });
    add("--solution", "FILE", "Its ModelNew or run is the target (default: the problem's own)",
        [](Options& o, const std::string& text) {
          o.problem_options.insert(o.problem_options.end(), {"--solution", parse_path(text)});
        });
    add("--set", "NAME=VALUE", "Overrides a constant of the problem and the solution. Repeatable",
        [](Options& o, const std::string& text) {
          o.problem_options.insert(o.problem_options.end(), {"--set", text});
        });
    command_.add_flag_callback(
        "--vary", [&options = options_] { options.problem_options.emplace_back("--vary"); },
        "Fuzz the problem's shapes too");
    return *this;
  }

  Declarations& configuring() {
    add("--config", "FILE", "Plugins, budgets, known findings and margins (default: ulpfuzz.toml)",
        [](Options& o, const std::string& text) { o.config = text; });
    return *this;
  }

  Declarations& writing(const char* help = "Where reports go (default: ulpfuzz-out)") {
    add("--out", "DIR", help, [](Options& o, const std::string& text) {
      o.out = text;
      o.out_is_given = true;
    });
    return *this;
  }

  Declarations& comparing() {
    add("--baseline", "FILE", "A report.json to compare errors and timings with",
        [](Options& o, const std::string& text) { o.baseline = parse_path(text); });
    return *this;
  }

  Declarations& failing() {
    add("--fail-on", "LIST", "The severities that make exit 1 (default: wrong,edge,imprecise)",
        [](Options& o, const std::string& text) { o.fail_on = parse_severities({text}); });
    return *this;
  }

  Declarations& sharding() {
    add("--shard", "I/N", "Only part I, from 0, of N; 'ulpfuzz merge' joins their reports",
        [](Options& o, const std::string& text) { o.shard = parse_shard(text); });
    return *this;
  }

  void gating() {
    add("--corpus", "DIR", "Stored cases, each of which has to run",
        [](Options& o, const std::string& text) { o.corpus = parse_path(text); });
    add("--seed", "N", "Of the suite (default: the baseline's, or 1)",
        [](Options& o, const std::string& text) { o.seed = parse_seed(text); });
    add("--cases", "N", "For each target and dtype (default: 1,200 a target, and at least 300)",
        [](Options& o, const std::string& text) {
          o.cases = parse_count(text, most_cases_asked_for);
        });
    add("--time", "TIME", "", [](Options& /*o*/, const std::string& /*text*/) {
      throw UsageError("a gate is bounded by steps, so that its verdict repeats; use --cases");
    })->group("");
    sizing();
  }

  Declarations& keeping() {
    add("--corpus", "DIR", "Keep the findings' shrunk cases there. A run replays them first",
        [](Options& o, const std::string& text) { o.corpus = parse_path(text); });
    return *this;
  }

  Declarations& importing() {
    add("--cases-from", "FILE",
        "Only these cases: case lines, PaddlePaddle/benchmark JSON or PaddleAPITest calls. "
        "Repeatable",
        [](Options& o, const std::string& text) { o.cases_from.push_back(parse_path(text)); });
    return *this;
  }

  void sweeping() {
    add("--time", "TIME", "For the whole sweep, once the plugins are loaded (default: no limit)",
        [](Options& o, const std::string& text) { o.seconds = parse_duration(text); });
  }

  void fuzzing() {
    add("--seed", "N", "The same seed gives the same cases (default: a fresh one, printed)",
        [](Options& o, const std::string& text) { o.seed = parse_seed(text); });
    add("--cases", "N", "Cases for each target and dtype", [](Options& o, const std::string& text) {
      o.cases = parse_count(text, most_cases_asked_for);
    });
    add("--time", "TIME", "For the whole run, such as 10m (default: 1m, unless --cases is given)",
        [](Options& o, const std::string& text) { o.seconds = parse_duration(text); });
    sizing();
  }

  void replaying() {
    add("--report", "FILE", "Run the findings of this report.json again",
        [](Options& o, const std::string& text) { o.report = text; });
    add("--origin", "TOKEN", "From a finding's command: tells what differs, if it passes now",
        [](Options& o, const std::string& text) { o.origin = parse_origin(text); });
    add("--dump", "DIR", "Write inputs, outputs and exact values there as .npy files",
        [](Options& o, const std::string& text) { o.dump = text; });
    add("--emit", "FILE", "Write a .py or .cu file that shows the fault without ulpfuzz",
        [](Options& o, const std::string& text) { o.emit = parse_path(text); });
    command_.add_flag("--sanitize{memcheck}", options_.sanitize,
                      "Run under compute-sanitizer. --sanitize=racecheck, =synccheck or "
                      "=initcheck chooses another tool");
    command_.add_flag("--diagnose", options_.diagnose,
                      "Shrink a case that fails, and name its cause");
    command_.add_flag("--oracle-only", options_.oracle_only,
                      "Show the inputs and exact values, without calling the target");
  }

  void timing() {
    add("--case", "CASE",
        "Such as 'softmax f16 65536x4096', run in each dtype of --dtype. Repeatable (default: a "
        "few sizes)",
        [](Options& o, const std::string& text) { o.case_lines.push_back(text); });
    add("--sample-time", "TIME", "The most for one target's samples of one case (default: 1s)",
        [](Options& o, const std::string& text) { o.sample_seconds = parse_duration(text); });
    add("--time", "TIME", "For the whole run, once the plugins are loaded (default: no limit)",
        [](Options& o, const std::string& text) { o.seconds = parse_duration(text); });
    add("--judge", "GLOB", "Judge only these targets, and mark the rest as not judged. Repeatable",
        [](Options& o, const std::string& text) { o.judged.push_back(text); });
  }

 private:
  static const std::string& one_of(const char* what, const std::string& text,
                                   const std::vector<std::string>& names) {
    return std::ranges::count(names, text) > 0 ? text
                                               : throw UsageError(unknown_name(what, text, names));
  }

  void sizing() {
    add("--large", "WHEN", "Cases around 2^31 and 2^32: auto (on for a GPU), on, off or only",
        [](Options& o, const std::string& text) { o.large = parse_name<Large>("choice", text); });
  }

  Declarations& compiling() {
    add("--compile-timeout", "TIME",
        "For loading the plugins, and for a call that may compile (default: 10 times --timeout, "
        "and at least 1m)",
        [](Options& o, const std::string& text) {
          o.compile_timeout_seconds = parse_duration(text);
        });
    add("-I,--include", "DIR", "Where source plugins find headers. Repeatable",
        [](Options& o, const std::string& text) { o.compile.include.push_back(text); });
    add("-D,--define", "NAME=VALUE", "A macro for source plugins. Repeatable",
        [](Options& o, const std::string& text) { o.compile.define.push_back(text); });
    add("--nvcc-flags", "FLAGS", "More for nvcc, such as '--use_fast_math -lcublas'",
        [](Options& o, const std::string& text) {
          std::ranges::copy(shell_words(text), std::back_inserter(o.compile.nvcc_flags));
        });
    add("--cxx-flags", "FLAGS", "More for the host compiler",
        [](Options& o, const std::string& text) {
          std::ranges::copy(shell_words(text), std::back_inserter(o.compile.cxx_flags));
        });
    return *this;
  }

  CLI::Option* add(const std::string& name, const std::string& placeholder, const std::string& help,
                   void (*read)(Options&, const std::string&)) {
    const auto read_each = [name, read, &options = options_](const CLI::results_t& texts) {
      try {
        for (const std::string& text : texts) {
          read(options, text);
        }
      } catch (const UsageError& error) {
        throw UsageError(name + ": " + error.what());
      }
      return true;
    };
    return command_.add_option(name, read_each, help)
        ->type_name(placeholder)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  CLI::App& command_;
  Options& options_;
};

}  // namespace ulpfuzz
