#include "reports/storage.hpp"

#include <fmt/format.h>

#include "reports/fields.hpp"
#include "reports/versioned.hpp"

namespace ulpfuzz {

void read_versioned(std::string_view text, const std::string& place, const UseJson& use) {
  constexpr int deepest_nesting = 32;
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

std::string report_json(const Report& report) { return dump_json(encode_json(report), 2) + "\n"; }

std::filesystem::path report_in(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error) ? path / "report.json" : path;
}

Report read_report(const std::filesystem::path& path) {
  Report report;
  read_versioned(read_file(path, most_stored_bytes), path.string(), [&](const Json& json) {
    if (!json.contains("findings")) {
      throw UsageError("it has no \"findings\"; give a report.json that ulpfuzz wrote");
    }
    decode_json(json, report);
  });
  return report;
}

}  // namespace ulpfuzz
