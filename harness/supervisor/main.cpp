#include "core/util/errors.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

constexpr int bad_usage = 2;

/// A command that cannot start must not leave an old pass where its own result is looked for.
std::optional<Options> parse_or_clear_out_folder(int count, char** words, Console& console) {
  try {
    return parse_options(count, words);
  } catch (BadOptions& error) {
    try {
      clear_out_folder_for_gate(error.out, error.baseline, console);
    } catch (const UsageError& also) {
      console.warn(also.what());
    }
    throw;
  }
}

int dispatch(const Options& options, Console& console) {
  switch (options.command) {
    case Command::run:
      return run_command(options, console);
    case Command::replay:
      return replay_command(options, console);
    case Command::sweep:
      return sweep_command(options, console);
    case Command::bench:
      return bench_command(options, console);
    case Command::gate:
      return gate_command(options, console);
    case Command::budgets:
      return budgets_command(options, console);
    case Command::accept:
      return accept_command(options, console);
    case Command::merge:
      return merge_command(options, console);
    case Command::compare:
      return compare_command(options, console);
    case Command::report:
      return report_command(options, console);
    case Command::list:
      return list_command(options, console);
    case Command::init:
      return init_command(options, console);
    case Command::selftest:
      return selftest_command(options, console);
    case Command::doctor:
      break;
  }
  return doctor_command(options, console);
}

}  // namespace
}  // namespace ulpfuzz

int main(int count, char** words) {
  using namespace ulpfuzz;
  Console console;
  try {
    catch_interrupts();
    const std::optional<Options> options = parse_or_clear_out_folder(count, words, console);
    const int code = options ? dispatch(*options, console) : 0;
    if (code == 0 && !console.write_error().empty()) {
      throw Unavailable("cannot write the output: " + console.write_error() +
                        "; make room, or send it elsewhere");
    }
    return code;
  } catch (const UsageError& error) {
    console.warn(error.what());
    return bad_usage;
  } catch (const std::exception& error) {
    console.warn(error.what());
    return static_cast<int>(Conclusion::no_verdict);
  }
}
