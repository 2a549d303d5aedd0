#include "harness/supervisor/resume/resume.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/resume/code_check.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

std::optional<SavedRun> read_if_there(const fs::path& journal) {
  std::error_code error;
  return fs::exists(journal, error) ? std::optional(read_saved_run(journal)) : std::nullopt;
}

/// Whether a `run` command line has only options about the machine and the folder.
bool say_only_where(const Words& words) {
  constexpr std::array<std::string_view, 4> of_the_machine = {"--out", "--device", "--jobs",
                                                              "--max-memory"};
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    if (std::ranges::count(of_the_machine, name) > 0) {
      i += name == words[i] ? 1 : 0;
    } else if (name != "--resume") {
      return false;
    }
  }
  return true;
}

Options recorded_options(const SavedRun& saved) {
  try {
    const Words words = shell_words(saved.report.run.command);
    std::vector<const char*> pointers;
    for (const std::string& word : words) {
      pointers.push_back(word.c_str());
    }
    if (words.size() < 2 || words[1] != "run") {
      throw UsageError("it is no run");
    }
    if (auto options = parse_options(static_cast<int>(pointers.size()), pointers.data())) {
      return *options;
    }
    throw UsageError("it runs nothing");
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("{}: give the run's options again, since its command is no use: {}",
                    saved.journal.string(), error.what()));
  }
}

}  // namespace

std::optional<SavedRun> find_saved_run(const OutFolder& folder) {
  std::optional<SavedRun> saved = read_if_there(folder.journal());
  const auto is = [&](std::string_view mode) { return saved && saved->report.run.mode == mode; };
  if (is("gate")) {
    throw UsageError(fmt::format("{} is of a gate, which cannot be resumed; run without --resume",
                                 saved->journal.string()));
  }
  // Another command may have moved the run aside. If that command failed to start, the folder now
  // has no journal.
  const bool follows_a_run = is("replay") || is("bench") || is("sweep");
  if (!saved || follows_a_run) {
    for (const fs::path& place : places_of_results(folder.journal().parent_path())) {
      saved = read_if_there(place / folder.journal().filename());
      if (is("run") || is("gate") || is("merge")) {
        break;
      }
    }
    if (is("run") && saved->report.run.complete && !follows_a_run) {
      return std::nullopt;
    }
  }
  if (is("run") && !saved->fingerprint) {
    throw UsageError(
        fmt::format("{} is of a ulpfuzz that kept no checkpoints; run without --resume",
                    saved->journal.string()));
  }
  return is("run") ? std::move(saved) : std::nullopt;
}

Options options_to_resume(const Options& given, const SavedRun& saved) {
  Options options = given;
  if (say_only_where(given.words)) {
    options = recorded_options(saved);
    options.words.front() = given.words.front();
    options.out = given.out;
    options.device = given.device ? given.device : options.device;
    options.jobs = given.jobs > 0 ? given.jobs : options.jobs;
    options.max_memory = given.max_memory > 0 ? given.max_memory : options.max_memory;
  }
  options.seed = options.seed.value_or(saved.report.run.seed);
  return options;
}

void check_same_run(Session& session, const SavedRun& saved, const ResumeFingerprint& now,
                    const std::vector<TargetDtype>& subjects) {
  constexpr std::size_t most_named = 12;
  std::vector<std::string> lines = differences(*saved.fingerprint, now);
  if (lines.empty()) {
    lines = differences_in_code(session, saved, subjects);
  }
  if (lines.empty()) {
    return;
  }
  if (const std::size_t all = lines.size(); all > most_named) {
    lines.resize(most_named);
    lines.push_back(fmt::format("and {} more", all - most_named));
  }
  throw UsageError(
      fmt::format("--resume: {} is of another run:\n  {}\nIts command was: {}\nPut that right, or "
                  "run without --resume to start afresh.",
                  saved.journal.string(), fmt::join(lines, "\n  "), saved.report.run.command));
}

void continue_record(Session& session, const SavedRun& saved, RunRecord& run) {
  session.client().loaded_code().restore(saved.report.run.loaded_later, saved.loads);
  run.command = saved.report.run.command;
  run.started = saved.report.run.started;
  run.seconds = saved.seconds();
}

std::vector<Notice> notices_to_resume(const SavedRun& saved, const RunRecord& now) {
  std::vector<Notice> notices = saved.report.notices;
  const RunRecord& old = saved.report.run;
  const Notice moved{.kind = "resumed_device",
                     .text =
                         "before it was resumed, it ran on another device or driver than this "
                         "report names: " +
                         old.device_name};
  if ((old.device_name != now.device_name || old.versions != now.versions) &&
      std::ranges::count(notices, moved) == 0) {
    notices.push_back(moved);
  }
  return notices;
}

}  // namespace ulpfuzz
