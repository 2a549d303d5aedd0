// Numbers and names as text, for reports and for messages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <ulpfuzz/dtype.hpp>

namespace ulpfuzz {

/// `softmax/wave f16`
std::string subject_of(std::string_view target, std::optional<Dtype> dtype);

/// With three significant digits: `0.512`, `2.1e+06`
std::string spell_error(double error);

/// With that many significant digits and no exponent. Returns `-` unless the value is positive.
std::string spell_figure(double value, int digits = 4);

/// `4,294,967,296`
std::string spell_count(std::int64_t count);

/// `1 case`, `4,096 cases`
std::string spell_counted(std::int64_t count, std::string_view noun);

/// `12.3 µs`, `4.5 s`, `1 h 20 min`
std::string spell_time(double seconds);

}  // namespace ulpfuzz
