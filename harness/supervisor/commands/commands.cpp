#include "harness/supervisor/commands/commands.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {

Report record_work(Recorder& recorder, Console& console, const std::function<void()>& work) {
  try {
    work();
  } catch (const Unavailable& error) {
    console.warn(error.what());
    return recorder.finish(false);
  } catch (const UsageError&) {
    recorder.finish(false);
    throw;
  }
  return recorder.finish(!was_interrupted());
}

int conclude(const Report& report, const OutFolder& folder, Console& console) {
  if (std::ranges::count(report.notices, not_written, &Notice::kind) == 0) {
    console.print(fmt::format("Report: {} (and {})\n", folder.html().string(),
                              folder.json().filename().string()));
  }
  console.print(headline_of(report) + "\n");
  return static_cast<int>(conclusion_of(report));
}

}  // namespace ulpfuzz
