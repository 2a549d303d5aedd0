#include <random>

#include <fmt/format.h>

#include <ulpfuzz/errors.hpp>

#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {

int run_command(const Options& options, Console& console) {
  if (options.shard && !options.seed && options.cases_from.empty()) {
    throw UsageError("--shard needs --seed, so that all shards split the same cases");
  }
  const Clock::time_point started = Clock::now();
  Rig rig(options, console);
  const std::vector<const TargetInfo*> targets = rig.select(options.arguments);
  const std::vector<Subject> subjects = subjects_of(rig, targets);
  const Corpus corpus(rig);
  const Imported imported = import_cases(rig, targets);
  const std::uint64_t seed =
      options.seed.value_or(options.cases_from.empty() ? std::random_device()() : 0);

  Recorder recorder(rig, options.out, seed);
  const std::string shard =
      options.shard ? fmt::format(" --shard {}/{}", options.shard->index, options.shard->count)
                    : "";
  console.print(rig.device_text() + fmt::format("Fuzzing {} target(s) with --seed {}{}\n",
                                                targets.size(), seed, shard));
  // Compiling or importing a plugin must not leave the run without time for it.
  const double most_for_loading = options.seconds.value_or(default_run_seconds) / 4;
  Campaign campaign(rig, recorder, subjects, agenda_of(rig, seed),
                    std::max(started, after(Clock::now(), -most_for_loading)));
  const Report report =
      record_work(recorder, console, [&] { campaign.run(corpus.cases(), imported); });
  console.print("\n" + summary_text(report) + "\n");
  corpus.keep(report.findings);
  return conclude(report, recorder.folder(), console);
}

}  // namespace ulpfuzz
