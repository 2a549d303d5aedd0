#include "reports/render/markup/phrases.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reports/render/text.hpp"

namespace ulpfuzz {

std::string subject_of(std::string_view target, std::optional<Dtype> dtype) {
  return fmt::format("{}{}{}", target, dtype && !target.empty() ? " " : "",
                     dtype ? name_of(*dtype) : "");
}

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

std::vector<std::string> facts_of(const RunRecord& run) {
  std::vector<std::string> facts = {"ulpfuzz " + run.mode,
                                    fmt::format("{} ({})", run.device, run.device_name),
                                    fmt::format("seed {}", run.seed)};
  if (run.shard) {
    facts.push_back(fmt::format("shard {}/{}", run.shard->index, run.shard->count));
  }
  facts.push_back(spell_time(run.seconds));
  facts.push_back(run.started);
  if (!run.complete) {
    facts.emplace_back("incomplete");
  }
  return facts;
}

std::string_view title_of(Level level) {
  constexpr std::array<std::string_view, names_of(Level{}).size()> titles = {
      "Failure", "No verdict", "Warning"};
  return titles.at(static_cast<std::size_t>(level));
}

std::vector<const Notice*> notices_in_order(const Report& report) {
  std::vector<const Notice*> notices;
  for (const Level level : {Level::failure, Level::no_verdict, Level::warning}) {
    for (const Notice& notice : report.notices) {
      if (notice.level == level) {
        notices.push_back(&notice);
      }
    }
  }
  return notices;
}

std::vector<const Finding*> findings_in_order(const Report& report) {
  std::vector<const Finding*> findings;
  for (const Finding& finding : report.findings) {
    findings.push_back(&finding);
  }
  std::ranges::sort(findings, {}, [](const Finding* finding) {
    return std::tuple(finding->known.has_value(), finding->cause == Cause::unknown,
                      std::string_view(finding->target), finding->dtype, -finding->count, finding);
  });
  return findings;
}

}  // namespace ulpfuzz
