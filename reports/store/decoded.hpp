// Checks the values in a report's records beyond their types. Merging, comparing and rendering rely
// on these checks, and `decode_json` calls them.
#pragma once

#include <concepts>
#include <string>

#include "reports/model/records.hpp"
#include "reports/store/json.hpp"

namespace ulpfuzz {

inline void require_of_key(bool holds, const char* key, std::string_view expected) {
  if (!holds) {
    throw JsonValueError(std::string(key) + ": expected " + std::string(expected));
  }
}

/// A year of judging stays below the limit, and a hundred counts at the limit add up in 64 bits.
inline void check_count(const char* key, std::int64_t count) {
  require_of_key(count >= 0 && count <= std::int64_t{1} << 56, key, "a count from 0 to 2^56");
}

template <class Record>
  requires std::same_as<Record, Result> || std::same_as<Record, Finding> ||
           std::same_as<Record, Skips> || std::same_as<Record, SizeTiming> ||
           std::same_as<Record, Suite> || std::same_as<Record, Sweep> ||
           std::same_as<Record, Profile> || std::same_as<Record, ErrorMap>
void check_decoded(Record& record) {
  fields(
      []<class Member>(const char* key, const Member& member) {
        if constexpr (std::same_as<Member, std::int64_t>) {
          check_count(key, member);
        } else if constexpr (std::same_as<Member, std::vector<std::int64_t>>) {
          for (const std::int64_t count : member) {
            check_count(key, count);
          }
        }
      },
      record);
}

inline void check_decoded(const Shard& shard) {
  require_of_key(shard.index >= 0 && shard.index < shard.count, "index",
                 "a number from 0 that is below the count");
}

/// A replay takes its timeouts from the report.
inline void check_decoded(const RunRecord& run) {
  constexpr double ten_years = 3650 * 86400.0;
  require_of_key(run.timeout_seconds <= ten_years, "timeout_seconds", "at most ten years");
  require_of_key(run.compile_timeout_seconds <= ten_years, "compile_timeout_seconds",
                 "at most ten years");
}

}  // namespace ulpfuzz
