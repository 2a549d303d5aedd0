#include "generators/cases/indices.hpp"

#include <algorithm>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/cases/magnitudes.hpp"
#include "generators/mutate/reshape.hpp"

namespace ulpfuzz {
namespace {

/// A reference may loop over a page table or over offsets, so they stay short.
constexpr std::int64_t longest_sequence = 64;

Values draw_lengths(Draw& draw, std::int64_t longest, const OperandSignature& rule) {
  const auto full = static_cast<double>(longest);
  const std::int64_t tile = std::int64_t{1} << draw.between(2, 8);
  const auto edge = static_cast<double>(draw.between(1, longest / tile + 1) * tile);
  std::vector<double> ends = {1, full, std::min(edge - 1, full), std::min(edge, full),
                              std::min(edge + 1, full)};
  if (rule.sentinel) {
    ends.push_back(static_cast<double>(*rule.sentinel));
  }
  return draw.weighted<Values>({{4, {Pattern::indices, {}}},
                                {4, {Pattern::choice, ends}},
                                {1, {Pattern::constant, {full}}},
                                {1, {Pattern::constant, {ends.back()}}}});
}

}  // namespace

Values draw_indices(Draw& draw, const Case& test, const Operand& input,
                    const OperandSignature& rule, bool sharp) {
  const std::int64_t classes = classes_of(test, input);
  if (rule.indexing == Indexing::length) {
    return draw_lengths(draw, classes, rule);
  }
  if (rule.indexing == Indexing::distinct) {
    if (rule.sentinel && draw.percent(60)) {
      return {Pattern::distinct,
              {static_cast<double>(*rule.sentinel), draw.one_of<double>({1, 2, 2, 4, 4, 8})}};
    }
    return {Pattern::distinct, {}};
  }
  if (rule.indexing == Indexing::offsets) {  // A coarse grain leaves some sequences empty.
    return {Pattern::offsets,
            {draw.one_of<double>({1, 1, 1, 4, 16, 64, static_cast<double>(classes)})}};
  }
  const auto last = static_cast<double>(classes - 1);
  if (rule.sentinel && draw.percent(50)) {
    const auto sentinel = static_cast<double>(*rule.sentinel);
    return draw.weighted<Values>({{5, {Pattern::sparse, {1.5, 0, last, sentinel}}},
                                  {2, {Pattern::sparse, {8, 0, last, sentinel}}},
                                  {sharp ? 0 : 1, {Pattern::constant, {sentinel}}}});
  }
  return draw.weighted<Values>({{6, {Pattern::indices, {}}},
                                {sharp ? 0 : 1, {Pattern::constant, {0}}},
                                {1, {Pattern::constant, {last}}},
                                {1, {Pattern::choice, {0, last}}}});
}

Values draw_integers(Draw& draw, const Operand& input, const OperandSignature& rule) {
  if (rule.coding == Coding::f8e8m0 && draw.percent(40)) {
    const auto middle = static_cast<double>(draw.between(2, e8m0_nan - 3));
    return draw.one_of<Values>({{Pattern::integers, {middle - 2, middle + 2}},
                                {Pattern::integers, {0, e8m0_nan - 1}},
                                {Pattern::choice, {0, 1, e8m0_bias, e8m0_nan - 1, e8m0_nan}}});
  }
  return rule.coding == Coding::f8e8m0 || input.dtype == Dtype::i64 || draw.percent(60)
             ? default_values(rule, input.dtype)
             : any_magnitudes(draw, input.dtype, Content::real);
}

Case with_room_for_indices(Draw& draw, Case test, const Signature& signature,
                           const TargetInfo& target) {
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    const OperandSignature& rule = signature.inputs[i];
    if (rule.indexing != Indexing::distinct && rule.indexing != Indexing::offsets) {
      continue;
    }
    std::ranges::replace(test.inputs[i].layout.step, 0, 1);
    test.inputs[i].layout = simplified(test.inputs[i].layout);
    const auto count = [&] { return element_count(test.inputs[i].shape); };
    const auto resize = [&](char letter, const auto& change) {
      if (const std::size_t found = letters_of(signature).find(letter);
          found != std::string::npos) {
        const int place = rank_of(common_shape(test, signature)) + static_cast<int>(found);
        const std::int64_t extent = change(extents_of(test, signature)[place]);
        test = with_extent(test, signature, place,
                           allowed_extent(test, signature, target, place, extent));
      }
    };
    std::string letters = rule.dimensions;
    std::ranges::transform(rule.computed, std::back_inserter(letters), &AxisFactor::letter);
    for (int round = 0; round < 48 && count() > longest_sequence; ++round) {
      for (const char letter : letters) {
        resize(letter, [](std::int64_t n) { return n > 8 ? n / 2 : n; });
      }
    }
    if (rule.indexing == Indexing::offsets && count() < 2 && !letters.empty()) {
      resize(letters.front(), [](std::int64_t) { return 2; });
    } else if (rule.indexing == Indexing::distinct && count() > test.inputs[i].classes &&
               !rule.classes.letters.empty()) {
      const std::int64_t spare = draw.between(0, count());
      resize(rule.classes.letters.front(), [&](std::int64_t) { return count() + spare; });
    }
  }
  return test;
}

}  // namespace ulpfuzz
