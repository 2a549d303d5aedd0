#include "reports/render/spelling.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace ulpfuzz {

std::string subject_of(std::string_view target, std::optional<Dtype> dtype) {
  return fmt::format("{}{}{}", target, dtype && !target.empty() ? " " : "",
                     dtype ? name_of(*dtype) : "");
}

std::string spell_error(double error) { return fmt::format("{:.3g}", error); }

std::string spell_figure(double value, int digits) {
  if (value <= 0 || !std::isfinite(value)) {
    return "-";
  }
  const int decimals = digits - 1 - static_cast<int>(std::floor(std::log10(value)));
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 6));
}

std::string spell_count(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string spell_counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", spell_count(count), noun, count == 1 ? "" : "s");
}

std::string spell_time(double seconds) {
  if (seconds >= 3600) {
    return fmt::format("{:.0f} h {:.0f} min", std::floor(seconds / 3600),
                       std::floor(std::fmod(seconds, 3600) / 60));
  }
  if (seconds >= 120) {
    return fmt::format("{:.3g} min", seconds / 60);
  }
  // Just under 1,000, three digits would round up to an exponent.
  if (seconds >= 0.9995 || seconds == 0) {
    return fmt::format("{:.3g} s", seconds);
  }
  return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3)
                              : fmt::format("{:.3g} µs", seconds * 1e6);
}

}  // namespace ulpfuzz
