#include "harness/supervisor/out_folder.hpp"

#include <cerrno>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <ulpfuzz/errors.hpp>

#include "reports/bench_text.hpp"
#include "reports/html.hpp"
#include "reports/junit.hpp"
#include "reports/markdown.hpp"

namespace ulpfuzz {

OutFolder::OutFolder(std::filesystem::path path) : path_(std::move(path)) {
  make_folder(path_);
  lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some network file systems have no locks at all, which is no reason to refuse to run.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError(fmt::format("another ulpfuzz is writing to {}; give this one its own --out",
                                 path_.string()));
  }
}

std::optional<RunRecord> OutFolder::held_run() const {
  for (const auto& [read, file] :
       {std::pair(&read_report, json()), std::pair(&fold_journal, journal())}) {
    try {
      return read(file).run;
    } catch (const UsageError&) {
      continue;
    }
  }
  return std::nullopt;
}

void OutFolder::set_aside_run(Console& console) const {
  const std::optional<RunRecord> run = held_run();
  if (run && (run->mode == "run" || run->mode == "gate" || run->mode == "merge")) {
    shelve(console);
  }
}

void OutFolder::set_aside_incomplete_run(Console& console) const {
  const std::optional<RunRecord> run = held_run();
  if (run && run->mode == "run" && !run->complete) {
    shelve(console);
  }
}

void OutFolder::shelve(Console& console) const {
  make_folder(shelf());
  try {
    for (const std::filesystem::path& file : {json(), html(), junit(), summary(), journal()}) {
      if (std::filesystem::exists(file)) {
        std::filesystem::rename(file, shelf() / file.filename());
      } else {
        std::filesystem::remove(shelf() / file.filename());
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw UsageError(fmt::format(
        "cannot move the last run's files to {}: {}; choose a folder that can be written",
        shelf().string(), error.code().message()));
  }
  console.print(fmt::format("The last run's report is now in {}\n", shelf().string()));
}

void OutFolder::write(const Report& report) const {
  replace_file(json(), report_json(report));
  render(report);
}

void OutFolder::render(const Report& report) const {
  replace_file(html(), report_html(report));
  replace_file(junit(), report_junit(report));
  replace_file(summary(), report_markdown(report));
  if (report.run.mode == "bench") {
    replace_file(markdown(), bench_markdown(report));
  }
}

Report OutFolder::publish(Report report, Console& console) const {
  try {
    write(report);
  } catch (const std::runtime_error& error) {
    console.warn(error.what());
    report.notices.push_back({.level = Level::no_verdict,
                              .kind = std::string(not_written),
                              .text = "the reports could not be written"});
  }
  return report;
}

}  // namespace ulpfuzz
