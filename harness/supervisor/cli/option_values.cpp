// Parses the values of options. Times and sizes are in options.cpp, because they need CLI11.
#include <set>

#include <fmt/format.h>

#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/cli/options.hpp"

namespace ulpfuzz {

std::int64_t parse_count(std::string_view text, std::int64_t most) {
  const std::int64_t count = parse_integer(text);
  if (count < 1 || count > most) {
    throw UsageError(fmt::format("{} is out of range; use a number from 1 to {}", count, most));
  }
  return count;
}

std::string parse_device(std::string_view text) {
  std::string name = lower_case(trimmed(text));
  const bool numbered = name.starts_with("cuda:") && name.size() > 5 && name.size() < 9 &&
                        name.find_first_not_of("0123456789", 5) == std::string::npos;
  if (!numbered && name != "auto" && name != "cpu" && name != "cuda") {
    throw UsageError(unknown_name("device", text, {"auto", "cpu", "cuda", "cuda:N"}));
  }
  return name;
}

std::vector<Severity> parse_severities(const std::vector<std::string>& texts) {
  std::set<Severity> severities;
  for (const std::string& text : texts) {
    for (const std::string_view name : split(text, ",")) {
      severities.insert(parse_name<Severity>("severity", trimmed(name)));
    }
  }
  if (severities.empty()) {
    throw UsageError("name at least one of wrong, edge and imprecise");
  }
  return {severities.begin(), severities.end()};
}

Shard parse_shard(std::string_view text) {
  constexpr std::int64_t most_shards = 1 << 20;  // Far more than any cluster runs.
  const std::vector<std::string_view> parts = split(text, "/");
  if (parts.size() != 2) {
    throw UsageError("write the shard's number and how many there are, as in 0/4");
  }
  const std::int64_t count = parse_count(parts[1], most_shards);
  const std::int64_t index = parse_integer(parts[0]);
  if (index < 0 || index >= count) {
    throw UsageError(fmt::format("shards count from 0; use 0/{0} to {1}/{0}", count, count - 1));
  }
  return {static_cast<int>(index), static_cast<int>(count)};
}

std::filesystem::path parse_path(const std::string& text) {
  if (text.empty()) {
    throw UsageError("the name is empty; give a path");
  }
  return text;
}

}  // namespace ulpfuzz
