// Judges an output with the help of a device, which looks at every element.
//
// The device never blames. It clears what is surely right, and names the holders of its largest
// errors, its worst suspects, and the cells of the output in which it has doubts. The host judges
// those by its own formulas. The host never sees what was wrongly cleared, so it also audits a
// seeded sample: the device's exact value, allowed error and reading of the output have to agree
// with its own. oracles/screens/ has the device's side.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "oracles/problem.hpp"

namespace ulpfuzz {

namespace screens {
struct Findings;
struct Limits;
}  // namespace screens

struct Op;
struct Standard;
struct Tally;

/// Screens one output. Returns null if the device cannot, or if the host would be quicker.
using DeviceScreen = std::function<std::unique_ptr<screens::Findings>(const Problem&, int output,
                                                                      const screens::Limits&)>;

screens::Limits limits_of(const Case& test, int output, const Standard& standard,
                          std::optional<std::uint64_t> poison);

/// A tally for each output, or nothing for one that the device has not screened.
std::vector<std::optional<Tally>> screen_on_device(const Op& op, const Problem& problem,
                                                   const Standard& standard, Outputs& outputs);

}  // namespace ulpfuzz
