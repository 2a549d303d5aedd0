#include "harness/supervisor/results/out_folder.hpp"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/os/shell.hpp"
#include "reports/render/html.hpp"
#include "reports/render/junit.hpp"
#include "reports/render/markdown.hpp"
#include "reports/store/own_files.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr const char* last_run = "last-run";
constexpr const char* older = "older";
/// The subcommands that write results. The last is for files that cannot be read.
constexpr std::array result_modes = {"run", "gate", "merge", "sweep", "bench", "replay", "damaged"};

bool has_own_files(const fs::path& folder) {
  return std::ranges::any_of(result_files,
                             [&](const char* name) { return is_own_file(folder / name); });
}

std::string mode_of(const fs::path& folder) {
  try {
    const std::string mode = read_results(folder).run.mode;
    return std::ranges::count(result_modes, mode) > 0 ? mode : result_modes.back();
  } catch (const UsageError&) {
    return result_modes.back();
  }
}

void move_results(const fs::path& from, const fs::path& to) {
  for (const char* const name : result_files) {
    check_replaceable(to / name);
  }
  make_folder(to);
  try {
    for (const char* const name : result_files) {
      if (is_own_file(from / name)) {
        fs::rename(from / name, to / name);
      } else {
        fs::remove(to / name);
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw UsageError(
        fmt::format("cannot move the last report to {}: {}; choose a folder that can be written",
                    to.string(), error.code().message()));
  }
}

void replace_own_file(const fs::path& path, std::string_view contents) {
  check_replaceable(path);
  replace_file(path, contents);
}

}  // namespace

OutFolder::OutFolder(std::filesystem::path path) : path_(std::move(path)) {
  make_folder(path_);
  lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some network file systems have no locks at all, which is no reason to refuse to run.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError(fmt::format("another ulpfuzz is writing to {}; give this one its own --out",
                                 path_.string()));
  }
}

void OutFolder::set_aside(Console& console) const {
  if (has_own_files(path_)) {
    const std::string mode = mode_of(path_);
    const fs::path shelf = mode == "replay" ? path_ / older / mode : path_ / last_run;
    try {
      if (shelf == path_ / last_run && has_own_files(shelf)) {
        move_results(shelf, path_ / older / mode_of(shelf));
      }
      move_results(path_, shelf);
    } catch (const std::runtime_error&) {
      remove_renderings();  // A full disk has no room for a folder, and must not keep an old pass.
      throw;
    }
    if (mode != "replay") {
      console.print(fmt::format("The last report is now in {}\n", shelf.string()));
    }
  }
  for (const fs::path& file : {json(), html(), junit(), summary(), journal()}) {
    check_replaceable(file);
  }
}

void OutFolder::take_back(const fs::path& shelved_journal, Console& console) const {
  const std::string text = read_file(shelved_journal, most_stored_bytes);
  set_aside(console);
  replace_file(journal(), text);
}

void OutFolder::remove_renderings() const {
  for (const fs::path& file : {html(), junit(), summary(), markdown()}) {
    if (std::error_code error; is_own_file(file)) {
      fs::remove(file, error);
    }
  }
}

void OutFolder::write(const Report& report) const {
  replace_own_file(json(), report_json(report));
  render(report);
}

void OutFolder::render(const Report& report) const {
  const ReportView view = view_of(report);
  replace_own_file(html(), report_html(view, report));
  replace_own_file(junit(), report_junit(view));
  replace_own_file(summary(), report_markdown(view));
  if (report.run.mode == "bench") {
    replace_own_file(markdown(), bench_markdown(view));
  }
}

Report OutFolder::publish(Report report, Console& console) const {
  sort_by_severity(report.findings);
  Words accept = {shell_words(report.run.command + " ulpfuzz").front(), "accept",
                  json().parent_path()};
  if (!report.run.config.empty() && report.run.config != "ulpfuzz.toml") {
    accept.insert(accept.end(), {"--config", report.run.config});
  }
  report.run.accept = shell_command(accept);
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

void clear_out_folder(const fs::path& out, Console& console) {
  if (std::error_code error; fs::is_directory(out, error)) {
    OutFolder(out).set_aside(console);
  }
}

std::vector<fs::path> places_of_results(const fs::path& out) {
  std::vector<fs::path> places = {out, out / last_run};
  for (const char* const mode : result_modes) {
    places.push_back(out / older / mode);
  }
  return places;
}

std::vector<OutFolder> clear_out_folder_for_gate(fs::path& out,
                                                 const std::optional<fs::path>& baseline,
                                                 Console& console) {
  const auto has_baseline = [&](const fs::path& folder) {
    std::error_code error;
    return baseline && fs::equivalent(report_in(*baseline), folder / "report.json", error);
  };
  std::vector<OutFolder> folders_of_baseline;
  for (; has_baseline(out); out /= "gate") {
    folders_of_baseline.emplace_back(out).remove_renderings();
  }
  // The usual moves would move or replace a baseline that is on a shelf.
  if (std::ranges::any_of(places_of_results(out), has_baseline)) {
    const OutFolder locked(out);
    if (has_own_files(out)) {
      move_results(out, out / older / "before-gate");
    }
  }
  clear_out_folder(out, console);
  return folders_of_baseline;
}

}  // namespace ulpfuzz
