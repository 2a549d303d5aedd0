#include "reports/store/journal.hpp"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "reports/store/fields.hpp"

namespace ulpfuzz {
namespace {

std::string line_of(const char* kind, Json record) {
  Json line = {{"format", report_format}};
  line[kind] = std::move(record);
  return dump_json(line) + "\n";
}

[[noreturn]] void fail_to_append(const std::filesystem::path& path) {
  throw Unavailable(fmt::format("cannot write {}: {}; make room or choose another folder",
                                path.string(), last_error()));
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

template <class Record, class Key>
void supersede(std::vector<Record>& records, const Json& json, Key key) {
  Record record;
  decode_json(json, record);
  const auto same = std::ranges::find(records, key(record), key);
  (same == records.end() ? records.emplace_back() : *same) = std::move(record);
}

void fold_line(const Json& json, Report& report) {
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
}

/// Drops the findings whose count has fallen to 0. Their failures have moved to another finding.
Report without_withdrawn(Report report) {
  std::erase_if(report.findings, [](const Finding& finding) { return finding.count == 0; });
  sort_by_severity(report.findings);
  return report;
}

}  // namespace

void Journal::open() {
  std::string text;
  text.reserve(current_bytes_);
  for (const Line& line : lines_) {
    text += line.text;
  }
  file_ = Descriptor();
  replace_file(path_, text);
  // Sync the folder. Otherwise a power cut could bring back the old file, which lacks the findings
  // that are appended to the new one.
  const std::filesystem::path folder = std::filesystem::absolute(path_).parent_path();
  fsync(Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
  file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!is_open()) {
    fail_to_append(path_);
  }
  file_bytes_ = current_bytes_;
}

void Journal::add(const std::string& key, Line line, bool must_reach_disk) {
  const std::size_t place =
      key.empty() ? lines_.size() : places_.try_emplace(key, lines_.size()).first->second;
  Line& current = place == lines_.size() ? lines_.emplace_back() : lines_[place];
  current_bytes_ += std::ssize(line.text) - std::ssize(current.text);
  current = std::move(line);
  if (!is_open()) {
    return;
  }
  file_bytes_ += std::ssize(current.text);
  try {
    if (file_bytes_ > std::max(most_growth * current_bytes_, least_to_compact)) {
      open();
    } else if (!write_all(file_.get(), current.text) ||
               (must_reach_disk && fdatasync(file_.get()) != 0 && errno != EINVAL)) {
      fail_to_append(path_);
    }
  } catch (const std::runtime_error& error) {
    file_ = Descriptor();  // A torn line is harmless only while it is the last.
    on_failure_(error.what());
  }
}

void Journal::append(const RunRecord& run) { add("run", {line_of("run", encode_json(run))}); }

void Journal::append(const Result& result) {
  add(fmt::format("result {} {}", name_of(result.dtype), result.target),
      {line_of("result", encode_json(result))});
}

void Journal::append(const Benchmark& benchmark) {
  add(fmt::format("benchmark {} {}", benchmark.target, benchmark.line),
      {line_of("benchmark", encode_json(benchmark))});
}

void Journal::append(const Notice& notice) { add("", {line_of("notice", encode_json(notice))}); }

void Journal::append(const Unmapped& entry) { add("", {line_of("unmapped", encode_json(entry))}); }

void Journal::append(const Comparison& comparison) {
  add("comparison", {line_of("comparison", encode_json(comparison))});
}

void Journal::append(const Finding& finding) {
  add("finding " + finding.id, {line_of("finding", encode_json(finding))}, true);
}

void Journal::append_state(const char* kind, const std::string& key, Json state) {
  add(fmt::format("{} {}", kind, key), {line_of(kind, std::move(state)), false});
}

Report Journal::fold() const {
  Report report;
  for (const Line& line : lines_) {
    if (line.is_reported) {
      fold_line(Json::parse(line.text), report);
    }
  }
  return without_withdrawn(std::move(report));
}

Report read_journal(const std::filesystem::path& path, const UseJson& also) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string file = read_file(path, most_stored_bytes);
  const std::vector<std::string_view> lines = split(
      std::string_view(file).substr(file.starts_with(byte_order_mark) ? byte_order_mark.size() : 0),
      "\n");
  const auto is_blank = [](std::string_view line) {
    return line.find_first_not_of(" \t\r") == std::string_view::npos;
  };
  Report report;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (is_blank(*line) || (std::all_of(line + 1, lines.end(), is_blank) && !Json::accept(*line))) {
      continue;
    }
    read_versioned(*line, fmt::format("{}:{}", path.string(), line - lines.begin() + 1),
                   [&](const Json& json) {
                     fold_line(json, report);
                     also(json);
                   });
  }
  return report;
}

Report fold_journal(const std::filesystem::path& path) {
  return without_withdrawn(read_journal(path, [](const Json& /*line*/) {}));
}

}  // namespace ulpfuzz
