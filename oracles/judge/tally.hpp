// What screening found in the part of the outputs that it has seen.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "core/case/verdict.hpp"
#include "oracles/judge/bias.hpp"
#include "oracles/judge/rule.hpp"

namespace ulpfuzz {

/// An element that the authority may be asked about.
struct Suspect {
  int output = 0;
  std::int64_t index = 0;
  std::uint64_t bits = 0;
  Truth<long double> truth;  ///< The screen's. It holds any 64-bit integer too.
  Errors errors;
  bool excused = false;    ///< It is wrong in a way that no overflow explains.
  bool is_random = false;  ///< It has no one exact value to ask for.
};

/// The element with the largest error by each measure.
struct Records {
  Errors errors;
  std::array<std::optional<Suspect>, error_measures.size()> holders;

  [[nodiscard]] bool is_beaten_by(const Errors& other) const;
  void offer(const Suspect& suspect);
};

/// Ties go to the lowest index, so the order in which tallies merge does not matter.
struct Tally {
  Counts counts;
  double largest_exact = 0;
  std::uint64_t sharp_outputs = 0;  ///< A bit for each output with an element that cannot be 0,
  std::uint64_t blind_outputs = 0;  ///< and for each with an element that is not 0 but may be.
  Records records;
  Records doubtful_records;      ///< Of elements whose binade, and so ULP, the screen is unsure of.
  std::optional<Suspect> first;  ///< Shown when no element has an error.

  // Elements that are wrong whatever the screen's own error.
  std::int64_t first_wrong = std::numeric_limits<std::int64_t>::max();
  std::int64_t poisoned = 0;  ///< How many of them hold the poison.
  std::optional<Suspect> first_poisoned;
  std::optional<Suspect> first_wrong_class;
  std::optional<Suspect> worst_inaccurate;

  /// The worst few of those that are too close to the limit for the screen to call.
  std::vector<Suspect> marginal;

  std::optional<Suspect> bad_scale;  ///< A finite exact value came with a scale that is not.
  /// An element on which the screen of the device has failed the audit.
  std::optional<std::int64_t> disagreement;

  std::map<int, Bias> biases;  ///< Of the outputs that are random.

  // Of the first output.
  std::vector<Suspect> surveyed;
  ErrorMap wrong_places;  ///< Empty until an element is wrong.

  void add_wrong(const Suspect& suspect, bool wrong_class, bool holds_poison);
  void add_marginal(const Suspect& suspect);
  void merge(const Tally& other);
};

}  // namespace ulpfuzz
