// What a run did not test.
#pragma once

#include <string>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// One way in which cases or elements escaped judgement.
struct Gap {
  struct Place {
    std::string subject;  ///< A target and dtype, or a line of a file.
    std::int64_t count = 0;
    std::string detail;
  };

  std::string noun;  ///< What is counted, in the singular; empty if it can be several things.
  std::string what;  ///< `excused`
  std::string why;
  std::int64_t count = 0;
  std::vector<Place> places;

  /// `12 elements excused`
  [[nodiscard]] std::string title() const;
};

/// Skips first. None has a count of 0.
std::vector<Gap> gaps_of(const Report& report);

/// Sentences on what the run as a whole cannot show.
std::vector<std::string> blind_spots_of(const Report& report);

}  // namespace ulpfuzz
