// The usual patterns over consecutive indices, drawn and rounded in one loop.
#include <algorithm>
#include <cmath>

#include "core/util/vector_loop.hpp"
#include "generators/values/source.hpp"

namespace ulpfuzz {
namespace {

/// Shorter runs fill too few vectors.
constexpr std::int64_t shortest_run = 16;

/// `narrow::round_to` for a value that does not overflow. With the half, the sum stays in the
/// shifter's binade whatever the value's sign.
double rounded_within_range(double value, double smallest_normal, double factor) {
  const double binade = binade_of(value);
  const double shifter = (binade < smallest_normal ? smallest_normal : binade) * factor;
  return std::copysign((value + shifter) - shifter, value);
}

template <bool rounds, class Draw>
ULPFUZZ_VECTOR_CLONES void draw_box(const ValueProgram& program, const Box box, Draw draw,
                                    double* __restrict out) {
  const double tiny = program.format.smallest_normal();
  const double factor = 1.5 * power_of_two(52 - program.format.fraction_bits);
  for (std::int64_t run = 0; run < box.runs; ++run, out += box.length) {
    std::uint64_t state = (program.key + box.first + run * box.pitch) * golden_step;
    for (std::int64_t i = 0; i < box.length; ++i, state += golden_step) {
      const double value = draw(scrambled(state));
      out[i] = rounds ? rounded_within_range(value, tiny, factor) : value;
    }
  }
}

}  // namespace

bool ValueSource::read_plain(const Box& box, double* values) const {
  const std::int64_t last = box.first + (box.runs - 1) * box.pitch + box.length - 1;
  const auto is_near = [&](const Patch& one) { return one.first <= last && one.last >= box.first; };
  if (box.length < shortest_run || is_integer(program_.dtype) || program_.repeated_count > 0 ||
      program_.along_count > 0 || program_.unused_size > 0 ||
      std::any_of(program_.at, program_.at + program_.at_count, is_near)) {
    return false;
  }
  const auto fill = [&](double reach, auto draw) {
    if (program_.dtype == Dtype::f64) {
      draw_box<false>(program_, box, draw, values);
    } else if (reach <= program_.format.largest) {
      draw_box<true>(program_, box, draw, values);
    } else {
      return false;
    }
    return true;
  };
  const double a = program_.arguments[0];
  const double b = program_.arguments[1];
  if (program_.pattern == Pattern::uniform) {
    return fill(std::max(std::abs(a), std::abs(b)),
                [=](std::uint64_t word) { return draws::uniform(word, a, b); });
  }
  return program_.pattern == Pattern::normal &&
         fill(std::abs(a) + 5 * std::abs(b),
              [=](std::uint64_t word) { return draws::normal(word, a, b); });
}

}  // namespace ulpfuzz
