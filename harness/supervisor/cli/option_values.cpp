// The values that options take.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/cli/options.hpp"

namespace ulpfuzz {
namespace {

double parse_quantity(std::string_view text, const std::map<std::string, double>& units,
                      double least, double most, std::string_view examples) {
  std::string lowered = lower_case(trimmed(text));
  std::erase(lowered, ' ');
  const std::size_t end = std::min(lowered.find_first_not_of("0123456789."), lowered.size());
  const auto unit = units.find(lowered.substr(end));
  const bool readable = unit != units.end() && lowered.find_first_of("0123456789") < end &&
                        std::ranges::count(lowered, '.') <= 1;
  const double amount = readable ? parse_number(lowered.substr(0, end)) * unit->second : 0;
  if (amount < least || amount > most) {
    throw UsageError(fmt::format("'{}' is not {}", shortened(text), examples));
  }
  return amount;
}

}  // namespace

double parse_duration(std::string_view text) {
  const std::map<std::string, double> units = {{"", 1},   {"ms", 1e-3}, {"s", 1},    {"sec", 1},
                                               {"m", 60}, {"min", 60},  {"h", 3600}, {"d", 86400}};
  return parse_quantity(text, units, 1e-3, 365 * 86400.0,
                        "a time from 1ms to a year; write it like 30s, 10m or 8h");
}

std::int64_t parse_size(std::string_view text) {
  std::map<std::string, double> units = {{"", 1}, {"b", 1}};
  double factor = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    factor *= 1024;
    units.insert({{prefix, factor}, {prefix + "b", factor}, {prefix + "ib", factor}});
  }
  return static_cast<std::int64_t>(
      parse_quantity(text, units, 1, 0x1p50, "a size up to 1024T; write it like 512M or 8G"));
}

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

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, "/");
  if (parts.size() != 2) {
    throw UsageError("write the shard's number and how many there are, as in 0/4");
  }
  const std::int64_t count = parse_count(parts[1], 1 << 20);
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
