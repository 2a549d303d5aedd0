#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include <ulpfuzz/errors.hpp>

#include "harness/supervisor/commands/commands.hpp"
#include "harness/supervisor/corpus.hpp"
#include "harness/supervisor/sweeping.hpp"
#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

/// A glob may also name targets of other ops, but has to name one that can be swept.
void require_unary(const Rig& rig, const std::string& glob) {
  const std::vector<const TargetInfo*> targets = rig.select({glob});
  if (std::ranges::none_of(targets, [&](const TargetInfo* target) {
        return is_unary(find_signature(rig.roster().signatures, target->op));
      })) {
    throw UsageError(
        fmt::format("'{}' names no target of a unary op, such as exp or cast; 'ulpfuzz run' "
                    "fuzzes the others",
                    glob));
  }
}

std::vector<Subject> subjects_of(const Rig& rig) {
  for (const Dtype dtype : rig.options().dtypes) {
    if (!can_be_swept(dtype)) {
      throw UsageError(fmt::format(
          "--dtype: {} has too many values to sweep; 'ulpfuzz run' samples them", name_of(dtype)));
    }
  }
  for (const std::string& glob : rig.options().arguments) {
    require_unary(rig, glob);
  }
  std::vector<Subject> subjects;
  for (const TargetInfo* target : rig.select(rig.options().arguments)) {
    for (const Dtype dtype : dtypes_of(*target)) {
      if (const Subject subject = rig.subject(*target, dtype);
          is_unary(*subject.signature) && can_be_swept(dtype) && rig.wants(dtype)) {
        subjects.push_back(subject);
      }
    }
  }
  // The narrow dtypes take no time, so they are done if the sweep is cut short.
  std::ranges::sort(subjects, {}, [](const Subject& one) {
    return std::tuple(bytes_of(one.dtype), one.target, one.dtype);
  });
  return subjects;
}

}  // namespace

int sweep_command(const Options& options, Console& console) {
  clear_out_folder(options.out, console);
  Rig rig(options, console);
  const std::vector<Subject> subjects = subjects_of(rig);
  if (subjects.empty()) {
    console.warn("no selected target takes a dtype to sweep; 'ulpfuzz list' shows what they take");
  }
  const Corpus corpus(rig);
  Clock::time_point deadline = no_deadline;
  if (options.seconds) {
    deadline = after(Clock::now(), *options.seconds);
  }
  Recorder recorder(rig, options.out, 0);
  console.print(rig.device_text());
  Sweeping sweeping(rig, recorder, deadline);
  const Report report = record_work(recorder, console, [&] {
    for (const Subject& subject : subjects) {
      if (const std::optional<Verdict> skip = rig.cannot_run(*subject.target, subject.dtype)) {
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
