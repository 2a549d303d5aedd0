#include "harness/supervisor/gate/gate.hpp"

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t usual_seed = 1;

/// Each limit comes from the command line, or else the configuration, or else the baseline. A
/// baseline may make the suite larger, but never smaller.
RunLimits gate_limits(const Session& session, const std::optional<Report>& baseline) {
  const GateSettings& settings = session.config().gate;
  const bool lends = baseline && baseline->run.plan && !baseline->run.plan->seconds;
  RunLimits limits = limits_of(session, session.options().seed.value_or(settings.seed.value_or(
                                            lends ? baseline->run.seed : usual_seed)));
  limits.cases = limits.cases ? limits.cases : settings.cases;
  limits.baseline_cases = lends ? baseline->run.plan->cases.value_or(0) : 0;
  return limits;
}

Report read_baseline(const fs::path& path) {
  Report baseline = read_results(path);
  if (baseline.run.mode == "replay") {
    throw UsageError(
        fmt::format("--baseline {} is the report of a replay; the one that it replaced is in "
                    "last-run/ beside it",
                    path.string()));
  }
  return baseline;
}

}  // namespace

int gate_command(const Options& given, Console& console) {
  Options options = given;
  const std::vector<OutFolder> folders_of_baseline =
      clear_out_folder_for_gate(options.out, options.baseline, console);
  const std::optional<Report> baseline =
      options.baseline ? std::optional(read_baseline(*options.baseline)) : std::nullopt;
  Session session(options, console);
  const std::vector<const TargetInfo*> targets = session.select(options.arguments);
  const std::vector<TargetDtype> subjects = subjects_of(session, targets);
  const Corpus corpus(session, options.corpus ? options.corpus : session.config().gate.corpus);
  const Imported imported = import_cases(session, targets);
  const RunLimits limits = gate_limits(session, baseline);

  Recorder recorder(session, options.out, limits.seed);
  if (baseline) {
    recorder.watch_for(*baseline);
  }
  console.print(session.device_text() +
                fmt::format("Gating {} target(s) with --seed {}\n", targets.size(), limits.seed));
  Campaign campaign(session, recorder, subjects, limits, Clock::now());
  const Report report = record_work(recorder, console, [&] {
    campaign.run(corpus.cases(), imported);
    const auto lost = baseline ? campaign.run_baseline(*baseline) : std::vector<LostCase>();
    if (session.config().gate.timings && recorder.cases() > 0 && !was_interrupted()) {
      time_targets(session, recorder, imported, baseline);
    }
    if (was_interrupted()) {
      return;
    }
    for (const Notice& notice :
         check_requirements(session, recorder, recorder.snapshot(), corpus, campaign.unrun())) {
      recorder.record(notice);
    }
    if (baseline) {
      for (const Notice& notice :
           check_lost_coverage(session, *baseline, recorder.snapshot(), lost)) {
        recorder.record(notice);
      }
      hold_to_baseline(session, recorder, *baseline);
    }
  });
  for (const OutFolder& folder : folders_of_baseline) {
    folder.render(report);
  }
  console.print("\n" + summary_text(report) + "\n");
  return conclude(report, recorder.folder(), console);
}

}  // namespace ulpfuzz
