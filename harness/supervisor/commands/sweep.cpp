#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/campaign/sweeping.hpp"
#include "harness/supervisor/cases/corpus.hpp"
#include "harness/supervisor/commands/commands.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// A glob has to match at least one target of a unary op. Its other targets are left out.
void require_unary(const Session& session, const std::string& glob) {
  const std::vector<const TargetInfo*> targets = session.select({glob});
  if (std::ranges::none_of(targets, [&](const TargetInfo* target) {
        return is_unary(find_signature(session.capabilities().signatures, target->op));
      })) {
    throw UsageError(
        fmt::format("'{}' names no target of a unary op, such as exp or cast; 'ulpfuzz run' "
                    "fuzzes the others",
                    glob));
  }
}

std::vector<TargetDtype> subjects_of(const Session& session) {
  for (const Dtype dtype : session.options().dtypes) {
    if (!can_be_swept(dtype)) {
      throw UsageError(fmt::format(
          "--dtype: {} has too many values to sweep; 'ulpfuzz run' samples them", name_of(dtype)));
    }
  }
  for (const std::string& glob : session.options().arguments) {
    require_unary(session, glob);
  }
  std::vector<TargetDtype> subjects;
  for (const TargetInfo* target : session.select(session.options().arguments)) {
    for (const Dtype dtype : dtypes_of(*target)) {
      if (const TargetDtype subject = session.subject(*target, dtype);
          is_unary(*subject.signature) && can_be_swept(dtype) && session.wants(dtype)) {
        subjects.push_back(subject);
      }
    }
  }
  // The narrow dtypes take almost no time, so they go first in case the sweep is cut short.
  std::ranges::sort(subjects, {}, [](const TargetDtype& one) {
    return std::tuple(bytes_of(one.dtype), one.target, one.dtype);
  });
  return subjects;
}

}  // namespace

int sweep_command(const Options& options, Console& console) {
  clear_out_folder(options.out, console);
  Session session(options, console);
  const std::vector<TargetDtype> subjects = subjects_of(session);
  if (subjects.empty()) {
    console.warn("no selected target takes a dtype to sweep; 'ulpfuzz list' shows what they take");
  }
  const Corpus corpus(session);
  Clock::time_point deadline = no_deadline;
  if (options.seconds) {
    deadline = after(Clock::now(), *options.seconds);
  }
  Recorder recorder(session, options.out, 0);
  console.print(session.device_text());
  Sweeping sweeping(session, recorder, deadline);
  const Report report = record_work(recorder, console, [&] {
    for (const TargetDtype& subject : subjects) {
      if (const std::optional<Verdict> skip = session.cannot_run(*subject.target, subject.dtype)) {
        recorder.record_skip(subject, *skip);
      } else {
        sweeping.sweep(subject);
      }
    }
    sweeping.finish();
  });
  console.print("\n" + summary_text(report) + "\n");
  corpus.keep(report.findings);
  return conclude(report, recorder.folder(), console);
}

}  // namespace ulpfuzz
