// A comparison with a baseline, as a list for people.
#pragma once

#include <string>
#include <vector>

#include "reports/model/notices.hpp"

namespace ulpfuzz {

enum class Trend { worse, doubtful, better };

struct Difference {
  Trend trend = Trend::doubtful;
  std::string kind;  ///< `new finding`, `slower`
  std::string subject;
  std::string text;
};

/// What is worse comes first. Errors and times within their margins are left out.
std::vector<Difference> differences_of(const Comparison& comparison);

/// Sentences on the baseline, and on what could be compared with it.
std::string scope_of(const Comparison& comparison);

}  // namespace ulpfuzz
