#include "harness/supervisor/reproducers/sanitizer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "harness/supervisor/compile/toolchain.hpp"
#include "harness/supervisor/os/home.hpp"
#include "harness/supervisor/reproducers/sanitizer_summary.hpp"
#include "reports/store/storage.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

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
  Words command = {
      sanitizer, "--tool",           options.sanitize, "--target-processes", "all", "--print-limit",
      "10",      "--show-backtrace", "device"};
  if (options.sanitize == "memcheck") {
    // A worker probes the driver with calls that may fail, which memcheck would count as errors.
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
  const std::optional<std::int64_t> errors = errors_in_sanitizer_output(finished.output);
  if (errors > 0) {
    console.print(fmt::format("FAILED: {} shows {} error(s)\n", options.sanitize, *errors));
    return static_cast<int>(Conclusion::failed);
  }
  if (!errors || last_write_time(report, missing) == before) {
    throw Unavailable("compute-sanitizer could not check the case; its output is above");
  }
  const Conclusion conclusion = conclusion_of(read_report(report));
  console.print(fmt::format("{} shows no error{}\n", options.sanitize,
                            conclusion == Conclusion::passed ? "" : ", but the replay is no pass"));
  return static_cast<int>(conclusion);
}

}  // namespace ulpfuzz
