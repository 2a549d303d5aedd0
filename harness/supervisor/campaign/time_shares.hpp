// Divides the time of a fuzz run between the kinds of work.
//
// Each kind has a weight, and the next turn goes to the kind that has had the least time for its
// weight. Two things come first: the cases that a pass requires, and diagnosis near the end of a
// timed run. The class reads no clock, so that tests can drive it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

namespace ulpfuzz {

class TimeShares {
 public:
  enum Work : std::size_t { ordinary, large, probing, diagnosis, hunting };

  template <class T>
  using ByWork = std::array<T, 5>;

  /// What there is to do.
  struct Demand {
    ByWork<bool> has_work = {};
    bool owes_a_verdict = false;  ///< A subject has too few cases for a pass.
    bool owes_a_cause = false;    ///< A new finding has no cause yet.
  };

  /// `seconds` is the length of a timed run.
  explicit TimeShares(std::optional<double> seconds) : seconds_(seconds) {}

  void charge(Work work, double seconds) { spent_.at(work) += seconds; }

  [[nodiscard]] std::optional<Work> next(const Demand& demand, double elapsed) const {
    if (demand.has_work[diagnosis] && seconds_ && elapsed > *seconds_ * (1 - kept_for_diagnosis)) {
      return diagnosis;
    }
    if (demand.owes_a_verdict) {
      return ordinary;
    }
    const double lead = std::min(seconds_.value_or(0) * lead_share, longest_lead);
    ByWork<double> charged = spent_;
    charged[large] += lead;
    charged[probing] += lead;
    charged[diagnosis] -= demand.owes_a_cause ? leads_for_a_cause * lead : 0;
    const auto progress = [&](Work work) { return charged.at(work) / weights.at(work); };
    std::optional<Work> chosen;
    for (const Work work : {diagnosis, ordinary, probing, large, hunting}) {
      if (demand.has_work.at(work) && (!chosen || progress(work) < progress(*chosen))) {
        chosen = work;
      }
    }
    return chosen;
  }

 private:
  /// In the order of `Work`. Large cases, probes and diagnosis get double, since their steps are
  /// slow.
  static constexpr ByWork<double> weights = {1, 2, 2, 2, 0.5};
  /// The end of a timed run is kept for diagnosis, if any is left to do.
  static constexpr double kept_for_diagnosis = 0.15;
  /// A large case cannot be paused, and may take most of a short run. So large cases and probes
  /// start out charged with a lead: this share of the run, but at most `longest_lead` seconds.
  static constexpr double lead_share = 0.1;
  static constexpr double longest_lead = 6;
  /// While a new finding has no cause, diagnosis may get this many leads ahead of all the rest.
  /// Diagnosis needs that time if each experiment compiles a kernel.
  static constexpr double leads_for_a_cause = 3;

  std::optional<double> seconds_;
  ByWork<double> spent_ = {};
};

}  // namespace ulpfuzz
