#include "generators/cases/subnormals.hpp"

#include <ulpfuzz/float_format.hpp>

#include "generators/values/contents.hpp"

namespace ulpfuzz {

void draw_subnormal_values(Draw& draw, Case& test, const Signature& signature) {
  std::vector<Operand*> floats;
  for (Operand& input : test.inputs) {
    floats.insert(floats.end(), is_integer(input.dtype) ? 0 : 1, &input);
  }
  if (floats.size() < 2) {
    return;
  }
  const Operand* const chosen = draw.one_of(floats);
  for (Operand* const input : floats) {
    // The binades on both sides of the least normal number, where a value still has most bits.
    const auto least = static_cast<double>(format_of(input->dtype).min_exponent);
    const Values tiny = {Pattern::wide, {least - 3, least, 0}};
    input->values =
        input == chosen
            ? tiny
            : draw.weighted<Values>(
                  {{2, {Pattern::constant, {0}}}, {1, tiny}, {3, {Pattern::normal, {0, 1}}}});
  }
  test = within_contents(std::move(test), signature);
}

}  // namespace ulpfuzz
