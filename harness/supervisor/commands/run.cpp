#include <random>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/results/run_record.hpp"
#include "harness/supervisor/resume/resume.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

int wrap_up(const Report& report, const Corpus& corpus, const OutFolder& folder, Console& console) {
  console.print("\n" + summary_text(report) + "\n");
  corpus.keep(report.findings);
  return conclude(report, folder, console);
}

/// It may have been killed between its journal's last line and its reports.
int conclude_again(const Corpus& corpus, const OutFolder& folder, Console& console) {
  console.print(fmt::format("The run in {} is complete already\n", folder.journal().string()));
  return wrap_up(folder.publish(fold_journal(folder.journal()), console), corpus, folder, console);
}

std::string opening_text(const Session& session, std::size_t targets, const Recorder& recorder,
                         bool is_resumed) {
  const RunRecord& run = recorder.run();
  return session.device_text() +
         fmt::format(
             "Fuzzing {} target(s) with --seed {}{}\n", targets, run.seed,
             run.shard ? fmt::format(" --shard {}/{}", run.shard->index, run.shard->count) : "") +
         (is_resumed ? fmt::format("Resumed after {} case(s) and {:.1f} s\n",
                                   spell_count(recorder.cases()), run.seconds)
                     : "");
}

/// `folder` is held already if it was looked into for a run to resume.
int fuzz(const Options& options, std::optional<OutFolder>& folder,
         const std::optional<SavedRun>& saved, Console& console) {
  if (options.shard && !options.seed && options.cases_from.empty()) {
    throw UsageError("--shard needs --seed, so that all shards split the same cases");
  }
  const Clock::time_point launched = Clock::now();
  Session session(options, console);
  const std::vector<const TargetInfo*> targets = session.select(options.arguments);
  const std::vector<TargetDtype> subjects = subjects_of(session, targets);
  const Corpus corpus(session);
  const Imported imported = import_cases(session, targets);
  const RunLimits limits = limits_of(
      session, options.seed.value_or(options.cases_from.empty() ? std::random_device()() : 0));
  RunRecord run = describe_run(session, limits.seed);
  run.plan = plan_of(session, limits, imported);
  const ResumeFingerprint fingerprint = fingerprint_of(session, run, subjects, corpus.cases());

  // Compiling or importing a plugin must not leave the run without time for it.
  const double most_for_loading = options.seconds.value_or(default_run_seconds) / 4;
  Clock::time_point started = std::max(launched, after(Clock::now(), -most_for_loading));
  if (saved) {
    check_same_run(session, *saved, fingerprint, subjects);
    if (saved->journal != folder->journal()) {
      folder->take_back(saved->journal, console);
    }
    if (saved->report.run.complete) {
      return conclude_again(corpus, *folder, console);
    }
    session.client().loaded_code().restore(saved->report.run.loaded_later, saved->loads);
    run.command = saved->report.run.command;
    run.started = saved->report.run.started;
    run.seconds = saved->seconds();
    started = after(Clock::now(), -run.seconds);
  }
  const std::vector<StoredCase> stored =
      saved ? corpus_as_it_was(*saved->fingerprint, fingerprint, corpus.cases()) : corpus.cases();

  Recorder recorder(session, folder ? *std::exchange(folder, std::nullopt) : OutFolder(options.out),
                    run);
  append(recorder.journal(), saved ? *saved->fingerprint : fingerprint);
  Campaign campaign(session, recorder, subjects, limits, started);
  if (saved) {
    campaign.go_on_from(*saved);
    for (const Notice& notice : notices_to_resume(*saved, run)) {
      recorder.record(notice);
    }
  }
  recorder.begin();
  console.print(opening_text(session, targets.size(), recorder, saved.has_value()));
  const Report report = record_work(recorder, console, [&] { campaign.run(stored, imported); });
  const int code = wrap_up(report, corpus, recorder.folder(), console);
  if (!report.run.complete) {
    console.print(fmt::format(
        "To go on: {}\n",
        shell_command({options.words.front(), "run", "--resume", "--out", options.out.string()})));
  }
  return code;
}

}  // namespace

int run_command(const Options& options, Console& console) {
  std::optional<OutFolder> folder;
  if (!options.resume) {
    clear_out_folder(options.out, console);
    return fuzz(options, folder, std::nullopt, console);
  }
  const std::optional<SavedRun> saved = find_saved_run(folder.emplace(options.out));
  if (!saved) {
    console.print(
        fmt::format("{} has no run to resume, so this one starts afresh\n", options.out.string()));
    folder->set_aside(console);
    return fuzz(options, folder, saved, console);
  }
  try {
    return fuzz(options_to_resume(options, *saved), folder, saved, console);
  } catch (const std::runtime_error&) {
    // The pass was earned by other code or options than this command's.
    if (folder && saved->journal == folder->journal() &&
        conclusion_of(fold_journal(saved->journal)) == Conclusion::passed) {
      folder->set_aside(console);
    }
    throw;
  }
}

}  // namespace ulpfuzz
