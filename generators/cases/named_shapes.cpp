#include "generators/cases/named_shapes.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/cases/attributes.hpp"
#include "generators/mutate/reshape.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t one = 1;
constexpr std::int64_t largest_head = 256;

/// Extents on their way to a case. They need not fit each other: `built` sees to that.
class Sketch {
 public:
  Sketch(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype, bool modest)
      : target_(target), signature_(signature), letters_(letters_of(signature)) {
    const OperandSignature& leading = leading_rule(signature);
    const int spare = draw.weighted<int>({{45, 0}, {35, 1}, {15, 2}, {5, 3}});
    const int least = std::max(named_rank(leading), 1);
    const int rank = broadcasts(leading) ? draw_rank(draw, least + spare, signature, target.domain)
                                         : named_rank(leading);
    base_ = default_case(signature, dtype, uniform_shape(leading, rank, 1));
    base_.axes = draw_axes(draw, rank, signature, target.domain);
    draw_attributes(draw, base_, target, signature, modest);
    extents = extents_of(base_, signature);
    common_rank_ = rank_of(extents) - static_cast<int>(letters_.size());
    for (int place = 0; place < rank_of(extents); ++place) {
      if (is_kernel(place)) {
        extents[place] = draw_kernel_side(draw, modest);
      } else if (std::isupper(letter(place)) == 0) {
        open.push_back(place);
      }
    }
    if (!target.domain.same_shapes_only && draw.percent(40)) {
      groups_ = draw.percent(30) ? max_size : draw.between(2, modest ? 3 : 8);
    }
    for (const Attribute& fixed : fixed_attributes(target, base_, signature)) {
      const bool counts = &attribute_of(base_, fixed.name) ==
                          find_attribute(base_, signature, AttributeKind::groups);
      fixed_groups_ = counts ? fixed.integers.front() : fixed_groups_;
    }
  }

  [[nodiscard]] bool broadcasts_at(std::int64_t place) const { return place < common_rank_; }

  /// The head size is the one extent that kernels cannot have without bound.
  [[nodiscard]] std::int64_t limit(std::int64_t place) const {
    const bool is_head = signature_.combination == Combination::attention &&
                         letter(place) == signature_.inputs.front().dimensions.back();
    return is_head ? largest_head : range_of(place).most;
  }

  [[nodiscard]] bool may_be_empty(std::int64_t place) const {
    return !signature_.needs_terms || (place == common_rank_ && !signature_.strict_axes) ||
           (broadcasts_at(place) && std::ranges::count(base_.axes, place) == 0);
  }

  [[nodiscard]] Case built() const {
    Case test = base_;
    Attribute* const groups = find_attribute(test, signature_, AttributeKind::groups);
    if (groups != nullptr) {
      groups->integers = {1};
    }

    for (int place = 0; place < rank_of(extents); ++place) {
      const bool is_grouped = place == place_of(0, 1) || place == place_of(1, 0);
      const std::int64_t least =
          groups != nullptr && is_grouped ? fixed_groups_ : range_of(place).least;
      if (std::isupper(letter(place)) == 0) {
        set_extent(test, signature_, place,
                   std::max(std::min(extents[place], range_of(place).most), least));
      }
    }
    for (int side = 0; side < 2 && has_window(signature_); ++side) {
      const WindowAxis axis = window_of(test).at(side);
      set_extent(test, signature_, place_of(0, 2 + side),
                 std::max(axis.extent, axis.reach() - 2 * axis.padding));
    }
    round_last_extents(test);
    group(test, groups);
    fix_attributes(test, target_, signature_);
    return test;
  }

  Shape extents;
  Shape open;  ///< The places that are neither a kernel's sides nor grouped.

 private:
  [[nodiscard]] char letter(std::int64_t place) const {
    return broadcasts_at(place) ? '*' : letters_[place - common_rank_];
  }

  [[nodiscard]] DimensionRange range_of(std::int64_t place) const {
    const auto found = std::ranges::find(signature_.ranges, letter(place), &DimensionRange::letter);
    return found == signature_.ranges.end() ? DimensionRange{letter(place), 0, max_size} : *found;
  }

  /// Of an axis of an input whose axes all have names; otherwise -1.
  [[nodiscard]] int place_of(std::size_t input, std::size_t axis) const {
    if (input >= signature_.inputs.size() || broadcasts(signature_.inputs[input]) ||
        axis >= signature_.inputs[input].dimensions.size() || signature_.strict_axes) {
      return -1;
    }
    return common_rank_ +
           static_cast<int>(letters_.find(signature_.inputs[input].dimensions[axis]));
  }

  [[nodiscard]] bool is_kernel(int place) const {
    return has_window(signature_) && signature_.combination == Combination::products &&
           (place == place_of(1, 2) || place == place_of(1, 3));
  }

  void round_last_extents(Case& test) const {
    const std::int64_t multiple = target_.domain.multiple_of;
    for_each_operand(test, signature_, [&](const Operand& operand, const OperandSignature& rule) {
      const bool counts = broadcasts(rule) || &rule == &leading_rule(signature_);
      if (rule.shape != ShapeRule::free || !counts || operand.shape.back() % multiple == 0) {
        return;
      }
      if (const auto place = places_of(test, signature_, rule, rank_of(operand.shape)).back();
          place >= 0) {
        set_extent(test, signature_, static_cast<int>(place),
                   divide_up(extents_of(test, signature_)[place], multiple) * multiple);
      }
    });
  }

  void group(Case& test, Attribute* groups) const {
    const int part = place_of(1, 1);
    if (part < 0 || std::isupper(letter(part)) == 0) {
      return;
    }
    const std::int64_t whole = test.inputs.front().shape[1];
    if (groups == nullptr) {
      set_extent(test, signature_, part, std::max(whole / groups_, one));
    } else {
      groups->integers = {fixed_groups_ > 0 ? fixed_groups_ : groups_};
      set_extent(test, signature_, place_of(0, 1), whole);
    }
  }

  const TargetInfo& target_;
  const Signature& signature_;
  std::string letters_;
  int common_rank_ = 0;
  Case base_;
  std::int64_t groups_ = 1;  ///< As many as fit.
  std::int64_t fixed_groups_ = 0;
};

/// Tiny, a multiple of the usual tiles, or anything.
std::int64_t draw_extent(Draw& draw) {
  return draw.weighted<std::int64_t>({{3, draw.between(1, 6)},
                                      {3, (one << draw.between(3, 6)) * draw.between(1, 3)},
                                      {4, draw.log_between(1, 200)}});
}

/// Halves extents, the featured one last, until they multiply to `budget` or less.
void keep_within(Draw& draw, Sketch& sketch, std::int64_t featured, double budget) {
  const auto product = [&] {
    double size = 1;
    for (const std::int64_t extent : sketch.extents) {
      size *= static_cast<double>(std::max(extent, one));
    }
    return size;
  };
  while (product() > budget) {
    Shape places = sketch.open;
    std::erase_if(places,
                  [&](std::int64_t at) { return at == featured || sketch.extents[at] <= 1; });
    if (places.empty()) {
      return;
    }
    // The first dimensions are mostly batches, which say the least.
    sketch.extents[draw.percent(40) ? places.front() : draw.one_of(places)] /= 2;
  }
}

void broadcast_batches(Draw& draw, Case& test, const Signature& signature, const Domain& domain) {
  const int named = named_rank(signature.inputs.front());
  const auto [first, second] = broadcasting_pair(
      draw, common_shape(test, signature), {.min_rank = std::max(domain.min_rank - named, 0)});
  for (const auto& [input, batch] : {std::pair{0, &first}, std::pair{1, &second}}) {
    Shape& shape = test.inputs[input].shape;
    shape.erase(shape.begin(), shape.end() - named);
    shape.insert(shape.begin(), batch->begin(), batch->end());
  }
  derive_shapes(test, signature);
}

/// The least extent at `place` that gives the largest operand more than `elements`.
std::int64_t least_above(Sketch& sketch, std::int64_t place, std::int64_t elements) {
  const auto is_above = [&](std::int64_t extent) {
    sketch.extents[place] = extent;
    return largest_operand(sketch.built()) > elements;
  };
  std::int64_t high = 1;
  while (!is_above(high)) {
    high *= 2;
  }
  for (std::int64_t step = high / 2; step > 0; step /= 2) {
    high -= is_above(high - step) ? step : 0;
  }
  return high;
}

Case draw_ordinary(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype,
                   bool modest) {
  const Domain& domain = target.domain;
  Sketch sketch(draw, target, signature, dtype, modest);
  if (sketch.open.empty()) {
    return sketch.built();
  }
  const bool tiny = draw.percent(20);
  for (const std::int64_t place : sketch.open) {
    const bool is_batch = sketch.broadcasts_at(place) && signature.axis == AxisRule::none;
    sketch.extents[place] = tiny || is_batch ? draw.between(1, 6) : draw_extent(draw);
  }
  const std::int64_t featured = draw.one_of(sketch.open);
  if (!tiny && draw.percent(60)) {
    const std::int64_t extent = std::min(draw_feature(draw, domain).extent, sketch.limit(featured));
    sketch.extents[featured] = std::max(extent, sketch.may_be_empty(featured) ? 0 : one);
  }
  const auto bits = draw.weighted<int>({{25, 12}, {45, 15}, {27, 18}, {3, 22}});
  keep_within(draw, sketch, featured,
              static_cast<double>(one << bits) / std::max(signature.depth / 8, 1.0));
  if (signature.combination == Combination::attention && draw.percent(45)) {
    // As many keys as queries, which is all that some kernels take.
    sketch.extents.back() = sketch.extents[2] = std::min<std::int64_t>(sketch.extents[2], 300);
  }

  Case test = sketch.built();
  const bool batched = signature.inputs.size() > 1 && broadcasts(signature.inputs[1]) &&
                       signature.inputs[1].shape == ShapeRule::free && !signature.strict_axes;
  if (batched && !domain.same_shapes_only && draw.percent(45)) {
    broadcast_batches(draw, test, signature, domain);
  }
  std::int64_t most = domain.max_elements > 0 ? domain.max_elements : one << 26;
  if (signature.depth > 1) {  // Judging costs as much again for each step.
    most =
        std::min<std::int64_t>(most, std::llround((bits > 18 ? 0x1p25 : 0x1p22) / signature.depth));
  }
  return scaled_down(std::move(test), signature, target, most);
}

}  // namespace

Case ordinary_named_case(Draw& draw, const TargetInfo& target, const Signature& signature,
                         Dtype dtype) {
  constexpr int most_tries = 20;
  const std::int64_t most = target.domain.max_elements;
  Case test = draw_ordinary(draw, target, signature, dtype, false);
  // A wide window keeps its input from being scaled down.
  for (int tries = 0; tries < most_tries && most > 0 && largest_operand(test) > most; ++tries) {
    test = draw_ordinary(draw, target, signature, dtype, true);
  }
  return test;
}

Case named_case_near(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype,
                     Edge edge) {
  Sketch sketch(draw, target, signature, dtype, true);
  // Kernels for products have their fast paths at whole tiles, and the oracle can sample those.
  const bool in_tiles = signature.combination >= Combination::products && !edge.odd &&
                        edge.elements > one << 28 && draw.percent(65);
  const std::int64_t most_terms_an_element = in_tiles ? 600 : 16;
  for (const std::int64_t place : sketch.open) {
    const bool is_batch = sketch.broadcasts_at(place) || (place == 0 && signature.needs_terms);
    sketch.extents[place] = in_tiles && !is_batch
                                ? one << draw.between(4, 6)
                                : draw.between(1, edge.side == Edge::Side::at ? 2 : 3);
  }
  Shape unbounded = sketch.open;
  std::erase_if(unbounded, [&](std::int64_t place) { return sketch.limit(place) < max_size; });
  if (unbounded.empty()) {
    return sketch.built();
  }
  const std::int64_t longest = draw.percent(50) ? unbounded.front() : draw.one_of(unbounded);
  const std::int64_t wide = draw.percent(40) ? sketch.open.back() : draw.one_of(sketch.open);
  const std::int64_t usual_width = one << draw.between(5, 12);
  const std::int64_t slice =
      edge.side == Edge::Side::at || in_tiles ? usual_width : draw_slice(draw, usual_width);
  const std::int64_t gap = draw.log_between(1, 1000);
  for (std::int64_t width = std::min(slice, sketch.limit(wide));; width /= 2) {
    sketch.extents[wide] = edge.odd ? (width - 1) | 1 : width;
    const bool below = edge.side == Edge::Side::below;
    const std::int64_t extent = least_above(sketch, longest, edge.elements - (below ? gap : 0));
    sketch.extents[longest] =
        edge.side == Edge::Side::above ? extent + gap : std::max(extent - 1, one);
    Case test = sketch.built();
    const bool fits = edge.side == Edge::Side::above || largest_operand(test) <= edge.elements;
    if (width == 1 ||
        (fits && effort_of(test, signature) / most_terms_an_element <= largest_operand(test))) {
      return test;
    }
  }
}

}  // namespace ulpfuzz
