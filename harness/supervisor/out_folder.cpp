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

void OutFolder::set_aside_run(Console& console) const {
  try {
    const std::string mode = read_report(json()).run.mode;
    if (mode != "run" && mode != "gate" && mode != "merge") {
      return;
    }
  } catch (const UsageError&) {
    return;
  }
  const std::filesystem::path shelf = path_ / "last-run";
  make_folder(shelf);
  for (const std::filesystem::path& file : {json(), html(), junit(), summary(), journal()}) {
    std::filesystem::remove(shelf / file.filename());
    if (std::filesystem::exists(file)) {
      std::filesystem::rename(file, shelf / file.filename());
    }
  }
  console.print(fmt::format("The last run's report is now in {}\n", shelf.string()));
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

Report OutFolder::publish() const {
  Report report = fold_journal(journal());
  write(report);
  return report;
}

}  // namespace ulpfuzz
