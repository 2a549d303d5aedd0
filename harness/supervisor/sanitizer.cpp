#include "harness/supervisor/sanitizer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <ulpfuzz/text.hpp>

#include "harness/supervisor/compile/toolchain.hpp"
#include "harness/supervisor/home.hpp"
#include "reports/storage.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view own_prefix = "========= ";

/// Its exit code cannot tell: the worker is killed once it is done with, and the replay has an
/// exit code of its own. So its reports are counted, by how they start.
bool is_report(std::string_view line) {
  constexpr std::array<std::string_view, 10> starts = {
      "Invalid ",      "Uninitialized ",     "Barrier error",      "Error: Race",
      "Warning: Race", "Error: Potential",   "Warning: Potential", "Out-of-range",
      "Misaligned",    "Illegal instruction"};
  return line.starts_with(own_prefix) && std::ranges::any_of(starts, [&](std::string_view start) {
           return line.substr(own_prefix.size()).starts_with(start);
         });
}

/// Such as a device that it does not support. The case then runs unchecked.
bool is_refusal(std::string_view line) {
  return line.starts_with(own_prefix) &&
         (line.find("not supported") != std::string_view::npos ||
          line.find("Internal Sanitizer Error") != std::string_view::npos ||
          line.find("before first instrumented") != std::string_view::npos);
}

}  // namespace

fs::path find_sanitizer(const Options& options) {
  const std::vector<std::string> tools = {"memcheck", "racecheck", "synccheck", "initcheck"};
  if (std::ranges::count(tools, options.sanitize) == 0) {
    throw UsageError("--sanitize: " + unknown_name("tool", options.sanitize, tools));
  }
  std::optional<fs::path> program = find_program("compute-sanitizer");
  if (const std::optional<fs::path> nvcc = find_nvcc(); !program && nvcc) {
    program = find_program(nvcc->parent_path() / "compute-sanitizer");
  }
  if (!program) {
    throw Unavailable(
        "--sanitize needs compute-sanitizer, which is neither on the PATH nor beside nvcc; it "
        "comes with the CUDA Toolkit");
  }
  return *program;
}

int replay_sanitized(const fs::path& sanitizer, const Options& options, Console& console) {
  // A worker's probes of the driver fail on purpose, so errors of API calls are left out.
  Words command = {
      sanitizer, "--tool",           options.sanitize, "--target-processes", "all", "--print-limit",
      "10",      "--show-backtrace", "device"};
  if (options.sanitize == "memcheck") {
    command.insert(command.end(), {"--report-api-errors", "no"});
  }
  command.push_back(home_folder() / "ulpfuzz");
  std::copy_if(options.words.begin() + 1, options.words.end(), std::back_inserter(command),
               [](const std::string& word) { return !word.starts_with("--sanitize"); });
  console.print(shell_command(command) + "\n");

  const fs::path report = options.out / "report.json";
  std::error_code missing;
  const fs::file_time_type before = last_write_time(report, missing);
  const Finished finished = run_to_end(command);
  console.print(finished.output);
  const std::vector<std::string_view> lines = split(finished.output, "\n");
  if (const auto reports = std::ranges::count_if(lines, is_report); reports > 0) {
    console.print(fmt::format("FAILED: {} shows {} error(s)\n", options.sanitize, reports));
    return static_cast<int>(Conclusion::failed);
  }
  if (std::ranges::any_of(lines, is_refusal) || last_write_time(report, missing) == before) {
    throw Unavailable("compute-sanitizer could not check the case; its output is above");
  }
  const Conclusion conclusion = conclusion_of(read_report(report));
  console.print(fmt::format("{} shows no error{}\n", options.sanitize,
                            conclusion == Conclusion::passed ? "" : ", but the replay is no pass"));
  return static_cast<int>(conclusion);
}

}  // namespace ulpfuzz
