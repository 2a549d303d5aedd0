// The JSON that reports and journals are made of: objects that carry the format's number.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace ulpfuzz {

/// The size limit of a report or a journal.
inline constexpr std::int64_t most_stored_bytes = std::int64_t{1} << 30;

using UseJson = std::function<void(const nlohmann::ordered_json&)>;

/// Parses one such object and passes it to `use`. Any UsageError gets `place` in its message.
void read_versioned(std::string_view text, const std::string& place, const UseJson& use);

}  // namespace ulpfuzz
