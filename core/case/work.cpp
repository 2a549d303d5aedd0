#include "core/case/work.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/util/errors.hpp"

namespace ulpfuzz {
namespace {

bool multiplies(const Signature& signature) {
  return signature.combination == Combination::products ||
         signature.combination == Combination::attention;
}

double largest_step(const Case& test, const Signature& signature) {
  double most = 0;
  for (const StepSize& step : signature.step_sizes) {
    most = std::max(most, size_in(test, signature, step));
  }
  return most;
}

/// In floating point, since it may pass any integer.
double terms_of(const Case& test, const Signature& signature) {
  if (!signature.step_sizes.empty()) {
    return largest_step(test, signature);
  }
  const auto count = [](const Shape& shape) { return static_cast<double>(element_count(shape)); };
  if (has_window(signature)) {
    const auto [down, across] = window_of(test);
    const Shape& first = test.inputs.front().shape;
    const Shape& filters = test.inputs[multiplies(signature) ? 1 : 0].shape;
    const double planes =
        multiplies(signature) ? count({filters[0], filters[1]}) : count({first[1]});
    return count({first[0]}) * planes * count({down.places()}) * count({across.places()}) *
           count({down.kernel}) * count({across.kernel});
  }
  if (!multiplies(signature)) {
    return 0;
  }
  const Shape extents = extents_of(test, signature);
  const std::string letters = letters_of(signature);
  double terms = count(common_shape(test, signature));
  for (std::ptrdiff_t back = std::ssize(letters); back > 0; --back) {
    terms *= std::isupper(letters.end()[-back]) != 0 ? 1 : count({extents.end()[-back]});
  }
  return terms;
}

std::int64_t saturated(double count) { return static_cast<std::int64_t>(std::min(count, 0x1p60)); }

/// The share of pairs of a query and a key that the mask leaves.
double unmasked_share(const Case& test) {
  const auto queries = static_cast<double>(test.inputs[0].shape[2]);
  const auto keys = static_cast<double>(test.inputs[1].shape[2]);
  const double square = std::min(queries, keys);
  const double pairs = square * (square + 1) / 2 + (queries - square) * keys;
  return attribute_of(test, "causal").integers.front() != 0 ? pairs / (queries * keys) : 1;
}

/// Whether the first input is read only at some indices, or not at all.
bool picks_elements(const Signature& signature) {
  return signature.combination == Combination::none && !signature.has_other_steps &&
         signature.inputs.size() > 1 && signature.inputs[1].content == Content::index;
}

}  // namespace

Work work_of(const Case& test, const Signature& signature) {
  Work work;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      std::int64_t count = element_count(operand.shape);
      if (&operand == &test.inputs.front() && picks_elements(signature)) {
        count = std::min(count, element_count(test.outputs.front().shape));
      } else if (&operand == &test.inputs.front() &&
                 signature.inputs.back().shape == ShapeRule::windowed) {
        count = 0;  // A window's gradient takes only the shape.
      }
      work.bytes += count * bytes_of(operand.dtype);
    }
  }
  if (multiplies(signature)) {
    const bool attends = signature.combination == Combination::attention;
    work.flops = saturated(terms_of(test, signature) * (attends ? 4 * unmasked_share(test) : 2));
  }
  return work;
}

std::int64_t effort_of(const Case& test, const Signature& signature) {
  return std::max(largest_operand(test), saturated(terms_of(test, signature)));
}

std::int64_t sample_effort(const Case& test) {
  std::int64_t elements = 0;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      elements += element_count(operand.shape);
    }
  }
  return std::max<std::int64_t>(2 * elements, 1 << 28);
}

std::int64_t judged_effort(const Case& test, const Signature& signature) {
  const std::int64_t effort = effort_of(test, signature);
  return multiplies(signature) || signature.has_other_steps ? std::min(effort, sample_effort(test))
                                                            : effort;
}

Case sized_case(const Signature& signature, Dtype dtype, std::int64_t elements) {
  Case test = parse_case(fmt::format("{} {} {}", signature.name, name_of(dtype), signature.typical),
                         {signature});
  const auto size = [&](const Case& one) {
    return std::max(largest_operand(one), effort_of(one, signature) / 256);
  };
  while (size(test) > elements) {
    const Shape extents = extents_of(test, signature);
    const auto longest = std::ranges::max_element(extents);
    if (longest == extents.end() || *longest < 8) {
      return test;
    }
    // Rows keep their width for as long as there are several.
    const bool by_rows = !has_named_axes(signature) && extents.front() > 1;
    const auto place = static_cast<int>(by_rows ? 0 : longest - extents.begin());
    set_extent(test, signature, place, extents[place] / 2);
  }
  while (2 * size(test) <= elements && !extents_of(test, signature).empty()) {
    set_extent(test, signature, 0, 2 * extents_of(test, signature).front());
  }
  return test;
}

}  // namespace ulpfuzz
