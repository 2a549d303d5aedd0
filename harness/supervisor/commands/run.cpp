#include <random>

#include <fmt/format.h>

#include "harness/supervisor/campaign.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/imports/imports.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {

int run_command(const Options& options, Console& console) {
  const Clock::time_point started = Clock::now();
  Rig rig(options, console);
  const std::vector<const TargetInfo*> targets = rig.select(options.arguments);
  std::vector<Subject> subjects;
  for (const TargetInfo* target : targets) {
    for (const Dtype dtype : dtypes_of(*target)) {
      if (rig.wants(dtype)) {
        subjects.push_back(rig.subject(*target, dtype));
      }
    }
  }
  if (subjects.empty()) {
    console.warn(
        "no selected target takes a dtype in --dtype; 'ulpfuzz list' shows what they take");
  }

  const Corpus corpus(rig);
  const Imported imported = import_cases(rig, targets);
  const std::uint64_t seed = options.seed.value_or(std::random_device()());
  Recorder recorder(rig, options.out, seed);
  console.print(rig.device_text() +
                fmt::format("Fuzzing {} target(s) with --seed {}\n", targets.size(), seed));
  // Compiling or importing a plugin must not leave the run without time for it.
  const auto most_for_loading = std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(options.seconds.value_or(default_run_seconds) / 4));
  Campaign campaign(rig, recorder, subjects, seed,
                    std::max(started, Clock::now() - most_for_loading));
  const Report report = record_work(recorder, console, [&] {
    campaign.replay(corpus.cases());
    for (const Unmapped& entry : imported.unmapped) {
      recorder.record(entry);
    }
    campaign.replay(imported.cases);
    campaign.run();
  });
  console.print("\n" + summary_text(report) + "\n");
  corpus.keep(report.findings);
  return conclude(report, recorder, console);
}

}  // namespace ulpfuzz
