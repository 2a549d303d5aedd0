#include "reports/render/sweeps.hpp"

#include <fmt/format.h>

#include "reports/render/text.hpp"

namespace ulpfuzz {

std::string sweep_text(const Result& result) {
  if (!result.sweep) {
    return "";
  }
  const Sweep& sweep = *result.sweep;
  const std::string text = fmt::format(
      "{} {}: {} {} inputs judged in {:.3g} s", result.target, name_of(result.dtype),
      sweep.is_complete() ? "all" : fmt::format("only {} of", spell_count(sweep.inputs_judged)),
      spell_count(sweep.inputs), sweep.seconds);
  if (sweep.inputs_judged == 0) {
    return text + "\n";
  }
  const std::string maximum = fmt::format("{}; the maximum{} is {:.6g} ULP", text,
                                          sweep.is_complete() ? "" : " so far", result.errors.ulp);
  if (!sweep.max_ulp_element) {
    return maximum + (sweep.max_ulp_case.empty() ? "" : ", within " + sweep.max_ulp_case) + "\n";
  }
  return fmt::format("{}, in\n  {}\n  at {}", maximum, sweep.max_ulp_case,
                     element_text(*sweep.max_ulp_element));
}

}  // namespace ulpfuzz
