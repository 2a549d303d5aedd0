// One table of interventions names a cause, and matches later failures to it. An intervention
// changes one thing in a failing case or in how it is judged. If the case then passes, the
// intervention explains the failure. None sees a target's name.
#pragma once

#include <map>

#include "harness/supervisor/diagnosis/rounding.hpp"

namespace ulpfuzz {

using Faults = std::map<Cause, Diagnosis>;

/// The first cause in the table whose control holds and whose intervention explains the failure.
Diagnosis name_cause(ExperimentRunner& lab, const Experiment& failing);

struct Match {
  const Diagnosis* fault = nullptr;   ///< Null if the faults do not explain the failure.
  Experiment failing;                 ///< What the interventions before the last one left of it.
  Experiment last;                    ///< What the last one made of that.
  const Diagnosis* before = nullptr;  ///< The fault of the last of those that changed something.
};

/// Applies the interventions of the faults one on top of another, until the case passes. So a
/// common fault does not hide a rare one.
Match match(ExperimentRunner& lab, const Experiment& failing, const Faults& faults);

/// The budget that `accept` may write for a case that was matched. None for most causes.
std::optional<Remedy> remedy_for(ExperimentRunner& lab, const Case& test, const Match& found);

/// The same for a new fault, from this failure and from probes over the whole range of values.
std::optional<Remedy> remedy_for(ExperimentRunner& lab, const Experiment& failing,
                                 const Diagnosis& fault);

/// Whether ordinary values show an error of logic at this shape or on short lines, which none of
/// the faults with a cure explains.
bool shows_logic_nearby(ExperimentRunner& lab, const Experiment& failing, Faults faults);

// The rows of the table, in values.cpp and structure.cpp. A control checks that a cure would be no
// coincidence, and measures what the intervention needs.
using Control = std::optional<Diagnosis>(ExperimentRunner& lab, const Experiment& failing);
using Intervention = Attempt(ExperimentRunner& lab, const Experiment& failing,
                             const Diagnosis& fault);

Control loses_subnormals, mishandles_special_values, leaves_the_range, loses_the_spread,
    rounds_at_one;
Intervention allow_flushing, replace_special_values, moderate_values, centre_values,
    allow_rounding_at_one;

Control depends_on_wave_width, depends_on_order, reads_stale_memory, errs_by_order,
    depends_on_alignment, depends_on_layout, depends_on_remainder, is_wrong_on_few_values;
Intervention narrow_the_waves, reorder_threads, clear_memory, compare_orders, align_pointers,
    make_contiguous, complete_the_tiles, scale_below_the_limit, try_ordinary_values;

/// The first of the changes that passes. Otherwise the first that fails, or else the failure.
Attempt first_passing(ExperimentRunner& lab, const Experiment& failing,
                      const std::vector<Experiment>& changes);

}  // namespace ulpfuzz
