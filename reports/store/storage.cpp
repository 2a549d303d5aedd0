#include "reports/store/storage.hpp"

#include <fmt/format.h>

#include "core/util/input.hpp"
#include "reports/store/fields.hpp"
#include "reports/store/journal.hpp"
#include "reports/store/versioned.hpp"

namespace ulpfuzz {
namespace {

std::optional<std::filesystem::path> journal_beside(const std::filesystem::path& report) {
  const std::filesystem::path journal = report.parent_path() / "journal.jsonl";
  std::error_code error;
  return report.filename() == "report.json" && exists(journal, error) ? std::optional(journal)
                                                                      : std::nullopt;
}

}  // namespace

void read_versioned(std::string_view text, const std::string& place, const UseJson& use) {
  check_json_nesting(text, place);
  try {
    const Json json = Json::parse(text);
    if (!json.is_object() || !json.contains("format")) {
      throw UsageError("it has no \"format\"; give a file that ulpfuzz wrote");
    }
    if (json["format"] != report_format) {
      throw UsageError(fmt::format("its format is {}, and this ulpfuzz reads {}; use a newer one",
                                   dump_json(json["format"]), report_format));
    }
    use(json);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw UsageError(fmt::format("{} is not JSON: {}; give a file that ulpfuzz wrote", place,
                                 message.substr(message.find(' ') + 1)));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", place, error.what()));
  }
}

std::string report_json(const Report& report) { return dump_json(encode_json(report), 2) + "\n"; }

std::filesystem::path report_in(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error) ? path / "report.json" : path;
}

Report read_report(const std::filesystem::path& path) {
  Report report;
  read_versioned(read_text(path, most_stored_bytes), path.string(), [&](const Json& json) {
    if (!json.contains("findings")) {
      throw UsageError("it has no \"findings\"; give a report.json that ulpfuzz wrote");
    }
    decode_json(json, report);
  });
  return report;
}

Report read_results(const std::filesystem::path& path) {
  const std::optional<std::filesystem::path> journal = journal_beside(report_in(path));
  try {
    Report report = read_report(report_in(path));
    if (report.run.complete || report.run.mode == "merge" || !journal) {
      return report;
    }
  } catch (const UsageError&) {
    if (!journal) {
      throw;
    }
  }
  return fold_journal(journal.value());
}

bool has_results(const std::filesystem::path& path) {
  std::error_code error;
  return exists(report_in(path), error) || journal_beside(report_in(path));
}

}  // namespace ulpfuzz
