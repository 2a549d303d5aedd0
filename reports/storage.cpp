#include "reports/storage.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/fields.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t largest_file = std::int64_t{1} << 30;
constexpr int deepest_nesting = 32;

template <class Record>
std::string journal_line(const char* kind, const Record& record) {
  return dump_json({{"format", report_format}, {kind, encode_json(record)}}) + "\n";
}

/// Parses one object that carries the format's number, and gives it to `use`.
template <class Use>
void read_versioned(std::string_view text, const std::string& place, Use use) {
  const auto within_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > deepest_nesting) {
      throw UsageError("it is nested more deeply than any report");
    }
    return true;
  };
  try {
    const Json json = Json::parse(text, within_depth);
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

template <class Record, class Key>
void supersede(std::vector<Record>& records, const Json& json, Key key) {
  Record record;
  decode_json(json, record);
  const auto same = std::ranges::find(records, key(record), key);
  (same == records.end() ? records.emplace_back() : *same) = std::move(record);
}

}  // namespace

void Journal::append(const RunRecord& run) { file_.append(journal_line("run", run)); }

void Journal::append(const Result& result) { file_.append(journal_line("result", result)); }

void Journal::append(const Benchmark& benchmark) {
  file_.append(journal_line("benchmark", benchmark));
}

void Journal::append(const Notice& notice) { file_.append(journal_line("notice", notice)); }

void Journal::append(const Unmapped& entry) { file_.append(journal_line("unmapped", entry)); }

void Journal::append(const Comparison& comparison) {
  file_.append(journal_line("comparison", comparison));
}

void Journal::append(const Finding& finding) {
  file_.append(journal_line("finding", finding));
  file_.sync();
}

Report fold_journal(const std::filesystem::path& path) {
  const std::string text = read_file(path, largest_file);
  const std::vector<std::string_view> lines = split(text, "\n");
  Report report;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    read_versioned(lines[i], fmt::format("{}:{}", path.string(), i + 1), [&](const Json& json) {
      if (json.contains("run")) {
        decode_json(json["run"], report.run);
      } else if (json.contains("result")) {
        supersede(report.results, json["result"], [](const Result& result) {
          return std::pair<std::string_view, Dtype>(result.target, result.dtype);
        });
      } else if (json.contains("finding")) {
        supersede(report.findings, json["finding"],
                  [](const Finding& finding) { return std::string_view(finding.id); });
      } else if (json.contains("benchmark")) {
        supersede(report.benchmarks, json["benchmark"], [](const Benchmark& benchmark) {
          return std::pair<std::string_view, std::string_view>(benchmark.target, benchmark.line);
        });
      } else if (json.contains("notice")) {
        decode_json(json["notice"], report.notices.emplace_back());
      } else if (json.contains("unmapped")) {
        decode_json(json["unmapped"], report.unmapped.emplace_back());
      } else if (json.contains("comparison")) {
        decode_json(json["comparison"], report.comparison);
      }
    });
  }
  // One that was withdrawn lives on under its cause.
  std::erase_if(report.findings, [](const Finding& finding) { return finding.count == 0; });
  return report;
}

std::string report_json(const Report& report) { return dump_json(encode_json(report), 2) + "\n"; }

std::filesystem::path report_in(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error) ? path / "report.json" : path;
}

Report read_report(const std::filesystem::path& path) {
  Report report;
  read_versioned(read_file(path, largest_file), path.string(), [&](const Json& json) {
    if (!json.contains("findings")) {
      throw UsageError("it has no \"findings\"; give a report.json that ulpfuzz wrote");
    }
    decode_json(json, report);
  });
  return report;
}

}  // namespace ulpfuzz
