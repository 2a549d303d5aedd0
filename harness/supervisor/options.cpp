#include "harness/supervisor/options.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <ulpfuzz/text.hpp>

#include "harness/supervisor/shell.hpp"

namespace ulpfuzz {
namespace {

std::int64_t parse_count(std::string_view text, std::int64_t most) {
  const std::int64_t count = parse_integer(text);
  if (count < 1 || count > most) {
    throw UsageError(fmt::format("{} is out of range; use a number from 1 to {}", count, most));
  }
  return count;
}

std::string parse_device(std::string_view text) {
  std::string name = lower_case(text);
  const bool numbered = name.starts_with("cuda:") && name.size() > 5 && name.size() < 9 &&
                        name.find_first_not_of("0123456789", 5) == std::string::npos;
  if (!numbered && name != "auto" && name != "cpu" && name != "cuda") {
    throw UsageError(unknown_name("device", text, {"auto", "cpu", "cuda", "cuda:N"}));
  }
  return name;
}

std::filesystem::path parse_path(const std::string& text) {
  if (text.empty()) {
    throw UsageError("the name is empty; give a path");
  }
  return text;
}

/// Declares options that fill in `Options`. Where one is given twice, the last counts.
class Declarations {
 public:
  Declarations(CLI::App& command, Options& options) : command_(command), options_(options) {}

  Declarations& loading() {
    add("--plugin", "P",
        "A .cu, .cpp, .so or .py file; or builtin (the default), specimens, torch, cupy, jax or "
        "numpy. Repeatable",
        [](Options& o, const std::string& text) { o.plugins.push_back(text); });
    add("--device", "D", "auto (the default), cpu, cuda or cuda:N",
        [](Options& o, const std::string& text) { o.device = parse_device(text); });
    add("--wave", "32|64", "The width of a wave (default: 32). 64 runs on the cpu device",
        [](Options& o, const std::string& text) {
          if (text != "32" && text != "64") {
            throw UsageError(unknown_name("width", text, {"32", "64"}));
          }
          o.wave_width = static_cast<int>(parse_integer(text));
        });
    add("--config", "FILE", "Plugins, budgets and known findings (default: ulpfuzz.toml)",
        [](Options& o, const std::string& text) { o.config = text; });
    add("--dtype", "LIST", "Only these dtypes, such as f16,f32",
        [](Options& o, const std::string& text) {
          for (std::string_view name : split(text.empty() ? "," : std::string_view(text), ",")) {
            name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
            o.dtypes.push_back(parse_dtype(name));
          }
        });
    add("--jobs", "N", "Threads to judge on (default: every core)",
        [](Options& o, const std::string& text) {
          o.jobs = static_cast<int>(parse_count(text, 1024));
        });
    add("--max-memory", "SIZE", "Skip cases whose operands need more, such as 8G",
        [](Options& o, const std::string& text) { o.max_memory = parse_size(text); });
    add("--timeout", "TIME", "A call of a target that takes longer is a hang (default: 30s)",
        [](Options& o, const std::string& text) { o.timeout_seconds = parse_duration(text); });
    add("--out", "DIR", "Where reports go (default: ulpfuzz-out)",
        [](Options& o, const std::string& text) { o.out = text; });
    command_.add_flag("--unfenced", options_.unfenced,
                      "Leave PyTorch, CuPy and JAX their own allocators");
    return compiling();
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
    add("--cases", "N", "Cases for each target and dtype",
        [](Options& o, const std::string& text) { o.cases = parse_count(text, 1LL << 40); });
    add("--time", "TIME", "For the whole run, such as 10m (default: 1m, unless --cases is given)",
        [](Options& o, const std::string& text) { o.seconds = parse_duration(text); });
    add("--large", "WHEN", "Cases around 2^31 and 2^32: auto (on for a GPU), on, off or only",
        [](Options& o, const std::string& text) { o.large = parse_name<Large>("choice", text); });
  }

  void replaying() {
    add("--report", "FILE", "Run the findings of this report.json again",
        [](Options& o, const std::string& text) { o.report = text; });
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

  void add(const std::string& name, const std::string& placeholder, const std::string& help,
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
    command_.add_option(name, read_each, help)
        ->type_name(placeholder)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  CLI::App& command_;
  Options& options_;
};

/// Names the first word that the parser could not place, and the nearest that it could have.
std::string explain_stray(const CLI::App& app, const std::string& fallback) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const CLI::App& command = chosen.empty() ? app : *chosen.front();
  const std::vector<std::string> strays = app.remaining(true);
  if (strays.empty() || (!chosen.empty() && !strays.front().starts_with('-'))) {
    return fallback;
  }
  std::vector<std::string> valid;
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    valid.push_back(subcommand->get_name());
  }
  if (!chosen.empty()) {
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) {
        valid.push_back("--" + name);
      }
    }
  }
  return unknown_name(chosen.empty() ? "command" : "option", strays.front(), valid);
}

}  // namespace

std::optional<Options> parse_options(int count, const char* const* words) {
  Options options;
  options.words.assign(words, words + count);
  CLI::App app("A differential precision and correctness fuzzer for GPU kernels.", "ulpfuzz");
  app.set_version_flag("--version", "ulpfuzz " ULPFUZZ_VERSION);
  app.footer(
      "Exit codes: 0 all cases passed, 1 a finding, 2 bad usage or a bad file, 3 no verdict.");
  app.require_subcommand(1);
  const auto command = [&](Command which, const std::string& name, const std::string& help) {
    return app.add_subcommand(name, help)->callback([&options, which] { options.command = which; });
  };

  CLI::App* const run = command(Command::run, "run", "Fuzz targets");
  run->add_option("TARGET", options.arguments, "Globs, such as 'softmax/*' (default: all loaded)");
  Declarations(*run, options).loading().keeping().importing().fuzzing();

  CLI::App* const replay = command(Command::replay, "replay", "Run a case or a report's findings");
  replay->add_option("WHAT", options.arguments,
                     "TARGET \"CASE\"; with --report, the findings' ids");
  Declarations(*replay, options).loading().replaying();

  CLI::App* const sweep =
      command(Command::sweep, "sweep", "Try every bit pattern of a unary op's input");
  sweep->add_option("TARGET", options.arguments, "Globs, such as 'exp/*'")->required();
  Declarations(*sweep, options).loading().keeping().sweeping();

  CLI::App* const bench =
      command(Command::bench, "bench", "Time targets, and judge what they gave");
  bench->add_option("TARGET", options.arguments, "Globs (default: all of each --case's op)");
  Declarations(*bench, options).loading().importing().timing();

  CLI::App* const list = command(Command::list, "list", "Show the ops and the loaded targets");
  list->add_option("TARGET", options.arguments, "Globs (default: all loaded)");
  list->add_flag("--json", options.json, "As JSON");
  Declarations(*list, options).loading();

  Declarations(*command(Command::doctor, "doctor", "Show what this machine can run"), options)
      .loading();

  CLI::App* const selftest = command(Command::selftest, "selftest",
                                     "Find the planted faults, and none in the sound kernels");
  selftest->add_option("TARGET", options.arguments, "Globs (default: all)");
  selftest->add_flag("--quick", options.quick, "Give the sound kernels no large cases");
  Declarations(*selftest, options).loading().fuzzing();

  CLI::App* const init = command(Command::init, "init", "Write a starter plugin and ulpfuzz.toml");
  init->add_option("DIR", options.arguments, "Where (default: here)")->expected(0, 1);
  init->add_option("--kind", options.starter, "cuda (the default), numpy, torch or triton");

  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain_stray(app, error.what()) + "\nRun 'ulpfuzz --help' for the usage.");
  }
  return options;
}

}  // namespace ulpfuzz
