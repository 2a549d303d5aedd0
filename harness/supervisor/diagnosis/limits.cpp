// The limits that a threshold may lie at.
#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/diagnosis/threshold.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t one = 1;
constexpr std::int64_t most_blocks = 65535;
/// A relative error that shows an element to be lost or misplaced, and not rounded.
constexpr double gross_error = 1.0 / 12;
/// A sum of more terms may fail for want of precision instead.
constexpr std::int64_t long_line = 1 << 20;
/// A float holds every index up to 2^24. A quotient of floats can be off a little earlier or later.
constexpr std::int64_t least_inexact_index = 1 << 23;
constexpr std::int64_t most_inexact_index = 1 << 26;

std::string spell_size(std::int64_t size) {
  return size >= 1 << 16 && std::has_single_bit<std::uint64_t>(size)
             ? fmt::format("2^{}", std::countr_zero<std::uint64_t>(size))
             : spell_count(size);
}

std::string shapes_of(const Case& test, const Signature& signature) {
  const std::string line = to_line(test, signature);
  const std::size_t first = line.find(' ', line.find(' ') + 1) + 1;
  return line.substr(first, line.find(' ', first) - first);
}

/// Whether the count goes from at most `limit` to above it, or from below it to at least it.
bool crosses(std::int64_t before, std::int64_t after, std::int64_t limit) {
  return before <= limit && after >= limit && before < after;
}

/// The limit of 32-bit arithmetic that the threshold lies at, in words; empty if none.
std::string index_limit(const Threshold& threshold) {
  const auto counts = [](const Case& test) {
    const std::int64_t span = largest_span(test);
    return std::array{largest_operand(test), span, span * bytes_of(test.dtype())};
  };
  const auto before = counts(threshold.passing);
  const auto after = counts(threshold.failing.test);
  constexpr std::array units = {"elements", "elements of span", "bytes"};
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (const int bits : {31, 32, 30}) {
      if (crosses(before[i], after[i], one << bits)) {
        return fmt::format("at 2^{} {}", bits, units[i]);
      }
    }
  }
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (const int bits : {31, 32}) {
      if (const std::int64_t gap = after[i] - (one << bits); std::abs(gap) < (one << bits) / 32) {
        return fmt::format("{} {} {} 2^{}", spell_size(std::abs(gap)), units[i],
                           gap < 0 ? "below" : "above", bits);
      }
    }
  }
  return "";
}

/// Whether an extent, the rows or the elements outgrow 65,535 blocks of some power of two.
bool outgrows_a_grid(const Threshold& threshold, const Signature& signature,
                     std::int64_t first_wrong) {
  const auto counts = [&](const Case& test) {
    Shape sizes = extents_of(test, signature);
    sizes.push_back(element_count(test.inputs.front().shape) /
                    std::max(line_length(test, test.inputs.front()), one));
    sizes.push_back(largest_operand(test));
    return sizes;
  };
  const Shape before = counts(threshold.passing);
  const Shape after = counts(threshold.failing.test);
  for (std::size_t i = 0; i < before.size(); ++i) {
    for (std::int64_t limit = most_blocks; limit <= most_blocks << 12; limit *= 2) {
      // A power of two that lies in the same step is the likelier limit.
      const bool is_ambiguous = after[i] > limit + limit / most_blocks &&
                                (first_wrong <= 0 || first_wrong % most_blocks != 0);
      if (before[i] <= limit && after[i] > limit && !is_ambiguous) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Diagnosis explain_threshold(ExperimentRunner& lab, const Threshold& threshold) {
  const Signature& signature = lab.signature();
  const Case& test = threshold.failing.test;
  const Verdict& verdict = lab.run(threshold.failing);
  const auto spell = [&](const Case& one) {
    return threshold.of_stride ? "a span of " + spell_count(largest_span(one)) + " elements"
                               : shapes_of(one, signature);
  };
  Diagnosis diagnosis{
      .sentence = fmt::format("passes at {}, fails at {}", spell(threshold.passing), spell(test)),
      .passing_case = lab.line(threshold.passing),
      .size = largest_span(test)};
  const bool is_gross = !is_of_values(verdict) || !(verdict.worst->errors.rel < gross_error);
  const bool has_short_lines = term_count(test, signature) < long_line;
  const std::string limit = index_limit(threshold);
  if (verdict.fact == Fact::refused_launch) {
    diagnosis.cause = Cause::launch_limit;
    diagnosis.sentence += ", where the launch is refused";
  } else if (!limit.empty()) {
    diagnosis.cause = Cause::index_overflow;
    diagnosis.sentence += ", " + limit;
  } else if (is_gross && outgrows_a_grid(threshold, signature, verdict.first_wrong)) {
    diagnosis.cause = Cause::launch_limit;
    diagnosis.sentence += ", just past what 65,535 blocks cover";
  } else if (is_gross && has_short_lines && diagnosis.size > one << 30) {
    diagnosis.cause = Cause::index_overflow;
    diagnosis.sentence +=
        diagnosis.size > one << 31
            ? ", past 2^31 elements"
            : ", past 2^30 elements, where a loop counter or a sum of two indices can wrap";
  } else if (is_gross && has_short_lines && verdict.first_wrong >= least_inexact_index &&
             diagnosis.size < most_inexact_index) {
    diagnosis.cause = Cause::index_overflow;
    diagnosis.sentence += ", past the indices that a float holds exactly";
  }
  if (verdict.first_wrong > 0) {
    diagnosis.sentence += "; the first wrong element is number " + spell_size(verdict.first_wrong);
  }
  return diagnosis;
}

}  // namespace ulpfuzz
