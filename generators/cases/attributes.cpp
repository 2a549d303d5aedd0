#include "generators/cases/attributes.hpp"

#include <algorithm>

#include "core/case/attributes.hpp"

namespace ulpfuzz {
namespace {

/// Height and width are often equal, but a kernel that mixes them up shows only where they differ.
template <class Side>
Shape draw_pair(Draw& draw, Side side) {
  const std::int64_t height = side();
  return {height, draw.percent(55) ? height : side()};
}

void draw_attribute(Draw& draw, Attribute& attribute, AttributeKind kind, bool modest) {
  Shape& numbers = attribute.integers;
  const int wide = modest ? 0 : 1;
  switch (kind) {
    case AttributeKind::epsilon:
      attribute.real =
          draw.weighted<double>({{4, 1e-5}, {3, 1e-6}, {1, 1e-12}, {1, 1e-3}, {1, 0.5}});
      break;
    case AttributeKind::scale:
      attribute.real = draw.weighted<double>({{6, attribute.real}, {2, 1}, {1, 0.3}, {1, 0x1p-7}});
      break;
    case AttributeKind::flag_off:
    case AttributeKind::flag_on:
      numbers = {draw.between(0, 1)};
      break;
    case AttributeKind::kernel:
      numbers = draw_pair(draw, [&] { return draw_kernel_side(draw, modest); });
      break;
    case AttributeKind::stride:
      numbers = draw_pair(draw, [&] {
        return draw.weighted<std::int64_t>(
            {{9, 1}, {7, 2}, {2, 3}, {2 * wide, draw.between(4, 9)}});
      });
      break;
    case AttributeKind::padding:
      numbers = draw_pair(draw, [&] {
        return draw.weighted<std::int64_t>({{4, 0}, {4, 1}, {2 * wide, draw.between(2, 5)}});
      });
      break;
    case AttributeKind::dilation:
      numbers =
          draw_pair(draw, [&] { return draw.weighted<std::int64_t>({{7, 1}, {2, 2}, {1, 3}}); });
      break;
    case AttributeKind::groups:
    case AttributeKind::number:
    case AttributeKind::choice:
      break;  // Groups go with the shapes, and the others have choices.
    case AttributeKind::permutation:
      for (std::int64_t i = std::ssize(numbers) - 1; i > 0 && numbers.size() > 2; --i) {
        std::swap(numbers[i], numbers[draw.between(0, i)]);
      }
      if (draw.percent(8)) {
        std::ranges::sort(numbers);
      }
  }
}

}  // namespace

std::int64_t draw_kernel_side(Draw& draw, bool modest) {
  const int wide = modest ? 0 : 1;
  return draw.weighted<std::int64_t>(
      {{4, 1}, {5, 2}, {7, 3}, {4 * wide, draw.between(4, 7)}, {wide, draw.log_between(8, 64)}});
}

void fix_attributes(Case& test, const TargetInfo& target, const Signature& signature) {
  for (const Attribute& fixed : fixed_attributes(target, test, signature)) {
    *std::ranges::find(test.attributes, fixed.name, &Attribute::name) = fixed;
  }
}

void draw_attributes(Draw& draw, Case& test, const TargetInfo& target, const Signature& signature,
                     bool modest) {
  for (std::size_t i = 0; i < test.attributes.size(); ++i) {
    if (const AttributeSignature& rule = signature.attributes[i]; !rule.words.empty()) {
      test.attributes[i] = parse_attribute(rule, draw.one_of(rule.words));
    } else if (rule.choices.empty()) {
      draw_attribute(draw, test.attributes[i], rule.kind, modest);
    } else {
      test.attributes[i].real = draw.one_of(rule.choices);
    }
  }
  fix_attributes(test, target, signature);

  // A pool's padding is at most half of its kernel. Whichever of the two is open gives way.
  Attribute* const kernel = find_attribute(test, signature, AttributeKind::kernel);
  Attribute* const padding = find_attribute(test, signature, AttributeKind::padding);
  for (int side = 0; side < 2 && kernel != nullptr; ++side) {
    padding->integers[side] = std::min(padding->integers[side], kernel->integers[side] / 2);
    fix_attributes(test, target, signature);
    kernel->integers[side] = std::max(kernel->integers[side], 2 * padding->integers[side]);
  }
}

}  // namespace ulpfuzz
