// Has the device look at every element of an output that the host can only sample.
//
// The device never blames. It clears what is surely right, and nominates the worst of the rest and
// the holders of its largest errors, which the host then judges with its sample. The host also
// audits some of the device's exact values, since it never sees what was wrongly cleared.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/case/verdict.hpp"
#include "oracles/problem.hpp"

namespace ulpfuzz {

/// What a device found in the first output.
struct Screened {
  std::int64_t suspects = 0;  ///< Elements that are off by more than the least that is allowed.
  std::int64_t doubts = 0;    ///< Elements near overflow or not finite, which it has no rule for.
  std::int64_t weak = 0;
  std::vector<std::int64_t> nominated;
  std::vector<double> audited;  ///< The exact values that were asked for.
};

/// Takes the indices to audit, in rising order. Gives nothing if the device cannot screen the case.
using DeviceScreen = std::function<std::optional<Screened>(std::span<const std::int64_t>)>;

inline constexpr int audited_elements = 16;
/// If the device cleared every element, the host's sample is only an audit, and this much smaller.
inline constexpr double audit_share = 1.0 / 16;

/// They depend on the case alone.
std::vector<std::int64_t> indices_to_audit(const Case& test);

/// The first of those elements whose exact value the host does not confirm, if any.
std::optional<std::int64_t> failed_audit(const Problem& problem, const Screened& screened);

/// Counts the elements that the device cleared as checked.
void add_screened(const Screened& screened, bool has_failed, Counts& counts);

}  // namespace ulpfuzz
