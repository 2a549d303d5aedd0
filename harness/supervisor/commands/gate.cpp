#include "harness/supervisor/gate/gate.hpp"

#include <fmt/format.h>

#include <ulpfuzz/errors.hpp>

#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/interrupt.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t usual_seed = 1;

/// The command line wins, then the configuration; and a baseline lends what is left open.
Agenda gate_agenda(const Rig& rig, const std::optional<Report>& baseline) {
  const GateSettings& settings = rig.config().gate;
  const bool lends = baseline && baseline->run.plan && !baseline->run.plan->seconds;
  Agenda agenda = agenda_of(
      rig,
      rig.options().seed.value_or(settings.seed.value_or(lends ? baseline->run.seed : usual_seed)));
  agenda.cases = agenda.cases ? agenda.cases : settings.cases;
  if (!agenda.cases && lends) {
    agenda.cases = baseline->run.plan->cases;
  }
  return agenda;
}

Report read_baseline(const fs::path& path) {
  Report baseline = read_report(report_in(path));
  if (baseline.run.mode == "replay") {
    throw UsageError(
        fmt::format("--baseline {} is the report of a replay; the one that it replaced is in "
                    "last-run/ beside it",
                    path.string()));
  }
  return baseline;
}

/// A corpus that is not there would pass by having no cases.
std::optional<fs::path> corpus_folder(const Rig& rig) {
  std::optional<fs::path> folder =
      rig.options().corpus ? rig.options().corpus : rig.config().gate.corpus;
  if (std::error_code error; folder && !fs::is_directory(*folder, error)) {
    throw UsageError(
        fmt::format("the corpus {} is no folder; check the path, or make it", folder->string()));
  }
  return folder;
}

}  // namespace

int gate_command(const Options& given, Console& console) {
  Options options = given;
  std::optional<Report> baseline;
  if (options.baseline) {
    baseline = read_baseline(*options.baseline);
    // Or a gate that failed would be the next one's baseline.
    const auto is_in = [file = report_in(*options.baseline)](const fs::path& folder) {
      std::error_code error;
      return fs::equivalent(file, folder / "report.json", error);
    };
    while (is_in(options.out) || is_in(options.out / "last-run")) {
      options.out /= "gate";
    }
  }
  // A plugin that no longer compiles must not leave the last pass behind.
  OutFolder(options.out).set_aside_run(console);
  Rig rig(options, console);
  const std::vector<const TargetInfo*> targets = rig.select(options.arguments);
  const std::vector<Subject> subjects = subjects_of(rig, targets);
  const Corpus corpus(rig, corpus_folder(rig));
  const Imported imported = import_cases(rig, targets);
  const Agenda agenda = gate_agenda(rig, baseline);

  Recorder recorder(rig, options.out, agenda.seed);
  if (baseline) {
    recorder.watch_for(*baseline);
  }
  console.print(rig.device_text() +
                fmt::format("Gating {} target(s) with --seed {}\n", targets.size(), agenda.seed));
  Campaign campaign(rig, recorder, subjects, agenda, Clock::now());
  const Report report = record_work(recorder, console, [&] {
    campaign.run(corpus.cases(), imported);
    if (baseline) {
      campaign.run_those_of(*baseline);
    }
    if (rig.config().gate.timings && recorder.cases() > 0 && !was_interrupted()) {
      time_targets(rig, recorder, imported, baseline);
    }
    if (was_interrupted()) {
      return;
    }
    std::vector<Campaign::Unrun> unrun = campaign.unrun();
    for (const StoredCase& stored : corpus.unread()) {
      unrun.push_back({&stored, "no loaded plugin defines its op"});
    }
    for (const Notice& notice : check_requirements(rig, recorder, recorder.snapshot(), unrun)) {
      recorder.record(notice);
    }
    if (baseline) {
      hold_to_baseline(rig, recorder, *baseline);
    }
  });
  console.print("\n" + summary_text(report) + "\n");
  return conclude(report, recorder.folder(), console);
}

}  // namespace ulpfuzz
