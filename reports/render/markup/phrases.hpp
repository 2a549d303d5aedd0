// Words that the page, the summary and the JUnit file share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// `softmax/wave f16`
std::string subject_of(std::string_view target, std::optional<Dtype> dtype);

/// `1 case`, `4,096 cases`
std::string spell_counted(std::int64_t count, std::string_view noun);

/// `12.3 µs`, `4.5 s`, `1 h 20 min`
std::string spell_time(double seconds);

/// The command, device, seed, shard, length and start of a run.
std::vector<std::string> facts_of(const RunRecord& run);

/// `Failure`, `No verdict` or `Warning`
std::string_view title_of(Level level);

/// The gravest first.
std::vector<const Notice*> notices_in_order(const Report& report);

/// Those with a named cause first, and the known ones last.
std::vector<const Finding*> findings_in_order(const Report& report);

}  // namespace ulpfuzz
