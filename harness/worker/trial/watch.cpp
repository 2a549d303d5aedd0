#include "harness/worker/trial/watch.hpp"

#include <cstring>

#include <fmt/format.h>

#include <ulpfuzz/float_format.hpp>

#include "oracles/judge.hpp"

namespace ulpfuzz {

std::optional<Element> watch(const Problem& problem, Outputs& outputs, const Watched& watched) {
  const std::vector<Operand>& all = problem.test.outputs;
  const auto output = std::ranges::find(all, watched.output, &Operand::name);
  if (output == all.end() || is_integer(output->dtype) ||
      watched.index >= element_count(output->shape)) {
    return std::nullopt;
  }
  const auto number = static_cast<int>(output - all.begin());
  std::uint64_t bits = 0;
  std::memcpy(&bits, outputs.fetch(0, number, {.first = watched.index, .length = 1}),
              bytes_of(output->dtype));
  double exact = 0;
  write_exact(problem, [&](int of, const Range& range, const void* values) {
    if (of == number && range.first <= watched.index && watched.index < range.first + range.count) {
      exact = static_cast<const double*>(values)[watched.index - range.first];
    }
  });
  return Element{.output = watched.output,
                 .index = watched.index,
                 .got = {fmt::format("{}", decode(format_of(output->dtype), bits))},
                 .exact = {fmt::format("{}", exact)}};
}

}  // namespace ulpfuzz
