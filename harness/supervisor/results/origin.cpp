#include "harness/supervisor/results/origin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/errors.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/cli/origin_token.hpp"
#include "harness/supervisor/results/out_folder.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digits = 3;
constexpr std::array<std::string_view, 5> facet_names = {
    "the device", "the driver", "the libraries", "the plugin build", "the version of ulpfuzz"};
static_assert(digits * facet_names.size() == origin_digits);
/// The largest prime that fits in three hex digits.
constexpr std::uint64_t facet_modulus = 4093;

/// Plugins go by their file's name, since their folder differs between machines.
std::array<std::string, facet_names.size()> facets_of(const RunRecord& run) {
  std::array<std::vector<std::string>, facet_names.size()> parts;
  parts[0] = {run.device_name};
  for (const auto& [name, version] : run.versions) {
    if (name == "driver" || name == "ulpfuzz") {
      parts.at(name == "driver" ? 1 : 4).push_back(version);
    } else {
      parts[2].push_back(fmt::format("{}: {}", fs::path(name).filename().string(), version));
    }
  }
  for (const auto& [name, digest] : run.builds) {
    parts[3].push_back(fmt::format("{} {}", fs::path(name).filename().string(), digest));
  }
  std::array<std::string, facet_names.size()> facets;
  for (std::size_t i = 0; i < facets.size(); ++i) {
    facets.at(i) = parts.at(i).empty() ? "none" : fmt::format("{}", fmt::join(parts.at(i), "; "));
  }
  return facets;
}

}  // namespace

std::string origin_of(const RunRecord& run) {
  std::string origin;
  for (const std::string& facet : facets_of(run)) {
    origin += fmt::format("{:03x}", hash_text(facet) % facet_modulus);
  }
  return origin;
}

std::optional<RunRecord> find_run(const std::string& origin, const fs::path& out) {
  for (const fs::path& folder : origin.empty() ? std::vector<fs::path>() : places_of_results(out)) {
    try {
      if (RunRecord run = read_results(folder).run; origin_of(run) == origin) {
        return run;
      }
    } catch (const UsageError&) {
      continue;  // Without the report, the token still says which facets differ.
    }
  }
  return std::nullopt;
}

std::string differences_text(const RunRecord& now, const std::string& origin,
                             const std::optional<RunRecord>& first) {
  const auto facets = facets_of(now);
  const std::string own = origin_of(now);
  std::string text;
  for (std::size_t i = 0; i < facets.size(); ++i) {
    if (first && facets_of(*first).at(i) != facets.at(i)) {
      text += fmt::format("\n  {}: was {}, and is {}", facet_names.at(i), facets_of(*first).at(i),
                          facets.at(i));
    } else if (!first && origin.substr(i * digits, digits) != own.substr(i * digits, digits)) {
      text += fmt::format("\n  {}, which is now {}", facet_names.at(i), facets.at(i));
    }
  }
  return text.empty() ? "The device, the driver, the libraries and the plugin build are those of "
                        "the first run. The fault may come and go, or need the calls before it; or "
                        "the budget, or a file that a target loads during its call, has changed."
                      : "What differs from the first run:" + text;
}

}  // namespace ulpfuzz
