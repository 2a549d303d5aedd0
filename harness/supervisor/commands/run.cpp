// `ulpfuzz run`. `fuzz` lists the phases of the command, and `Campaign::run` those of the fuzzing.
#include <random>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/campaign/campaign.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/results/run_record.hpp"
#include "harness/supervisor/resume/checkpointer.hpp"
#include "harness/supervisor/resume/resume.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// Compiling or importing the plugins counts against `--time` for at most this share of it, so that
/// a slow build does not leave the run without time for its cases.
constexpr double most_time_share_for_loading = 0.25;

std::uint64_t seed_of(const Options& options) {
  return options.seed.value_or(options.cases_from.empty() ? std::random_device()() : 0);
}

/// What a run is going to do.
struct Workload {
  explicit Workload(const Session& session)
      : targets(session.select(session.options().arguments)),
        subjects(subjects_of(session, targets)),
        corpus(session),
        imported(import_cases(session, targets)),
        limits(limits_of(session, seed_of(session.options()))) {}

  std::vector<const TargetInfo*> targets;
  std::vector<TargetDtype> subjects;
  Corpus corpus;
  Imported imported;
  RunLimits limits;
};

/// Returns the moment from which a new run's time counts.
Clock::time_point start_of_run(const Options& options, Clock::time_point launched) {
  const double most_seconds =
      options.seconds.value_or(default_run_seconds) * most_time_share_for_loading;
  return std::max(launched, after(Clock::now(), -most_seconds));
}

int wrap_up(const Report& report, const Corpus& corpus, const OutFolder& folder, Console& console) {
  console.print("\n" + summary_text(report) + "\n");
  corpus.keep(report.findings);
  return conclude(report, folder, console);
}

/// Writes the reports again too, since the run may have been killed just before it wrote them.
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

void print_how_to_resume(const Options& options, Console& console) {
  console.print(fmt::format(
      "To go on: {}\n",
      shell_command({options.words.front(), "run", "--resume", "--out", options.out.string()})));
}

/// With `--resume`, `folder` is already open and locked.
int fuzz(const Options& options, std::optional<OutFolder>& folder,
         const std::optional<SavedRun>& saved, Console& console) {
  if (options.shard && !options.seed && options.cases_from.empty()) {
    throw UsageError("--shard needs --seed, so that all shards split the same cases");
  }

  // Load the plugins, and work out what to run.
  const Clock::time_point launched = Clock::now();
  Session session(options, console);
  const Workload work(session);
  RunRecord run = describe_run(session, work.limits.seed);
  run.plan = plan_of(session, work.limits, work.imported);
  ResumeFingerprint fingerprint = fingerprint_of(session, run, work.subjects, work.corpus.cases());
  std::vector<StoredCase> stored = work.corpus.cases();
  Clock::time_point started = start_of_run(options, launched);

  // Take over from the saved run, if it is the same run.
  if (saved) {
    check_same_run(session, *saved, fingerprint, work.subjects);
    if (saved->journal != folder->journal()) {
      folder->take_back(saved->journal, console);
    }
    if (saved->report.run.complete) {
      return conclude_again(work.corpus, *folder, console);
    }
    continue_record(session, *saved, run);
    stored = corpus_as_it_was(*saved->fingerprint, fingerprint, stored);
    fingerprint = *saved->fingerprint;
    started = after(Clock::now(), -run.seconds);
  }

  // Start the journal.
  Recorder recorder(session, folder ? *std::exchange(folder, std::nullopt) : OutFolder(options.out),
                    run);
  append(recorder.journal(), fingerprint);
  Campaign campaign(session, recorder, work.subjects, work.limits, started);
  Checkpointer checkpointer(campaign);
  if (saved) {
    checkpointer.restore(*saved);
    for (const Notice& notice : notices_to_resume(*saved, run)) {
      recorder.record(notice);
    }
  }
  recorder.begin();

  // Fuzz.
  console.print(opening_text(session, work.targets.size(), recorder, saved.has_value()));
  campaign.between_steps([&] { checkpointer.save_if_due(); });
  const Report report =
      record_work(recorder, console, [&] { campaign.run(stored, work.imported); });

  // Report.
  const int code = wrap_up(report, work.corpus, recorder.folder(), console);
  if (!report.run.complete) {
    print_how_to_resume(options, console);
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
    // A pass that other code or options earned must not look like the result of this command.
    if (folder && saved->journal == folder->journal() &&
        conclusion_of(fold_journal(saved->journal)) == Conclusion::passed) {
      folder->set_aside(console);
    }
    throw;
  }
}

}  // namespace ulpfuzz
