#include "generators/cases/aimed_extents.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"

namespace ulpfuzz {
namespace {

/// Hidden sizes, a vocabulary and head sizes. The first ones come up even with few shapes.
constexpr std::array<std::int64_t, 5> model_extents = {4096, 128, 7168, 64, 128256};
constexpr std::int64_t largest_head_size = 256;

/// An aimed case costs about as much as a usual one, unless its aimed extents alone cost more.
constexpr std::int64_t aimed_effort = 1 << 14;
/// An end of a range in `dims` is left to the large cases if it is beyond this.
constexpr std::int64_t longest_ordinary_extent = 1 << 20;

char letter_at(const Case& test, const Signature& signature, int place) {
  const int common = rank_of(common_shape(test, signature));
  return place < common ? '*' : letters_of(signature)[place - common];
}

Shape places_of_dims(const Case& test, const Signature& signature, const TargetInfo& target) {
  Shape places;
  for (const ExtentSet& set : target.dims) {
    places.push_back(set.place_in(test, signature));
  }
  std::erase(places, -1);
  return places;
}

/// The dimensions of `dims` shrink last, and only if the case is far too costly.
Case with_room_made(Case test, const Signature& signature, const TargetInfo& target,
                    std::int64_t effort, const Shape& kept) {
  const std::int64_t most = target.domain.max_elements > 0 ? target.domain.max_elements : 1 << 24;
  test = scaled_down(std::move(test), signature, target, std::min(effort, most), kept);
  return scaled_down(std::move(test), signature, target, most);
}

Case with_dims_set(Draw& draw, Case test, const Signature& signature, const TargetInfo& target) {
  for (const ExtentSet& set : target.dims) {
    const int place = set.place_in(test, signature);
    if (place < 0) {
      continue;
    }
    const ExtentRange range = draw.one_of(set.ranges);
    const std::int64_t most = std::clamp(longest_ordinary_extent, range.least, range.most);
    const std::int64_t own = extents_of(test, signature)[place];
    const bool is_inside = own >= range.least && own <= range.most;
    const auto wanted = draw.weighted<std::int64_t>({{1, range.least},
                                                     {1, most},
                                                     {1, draw.between(range.least, most)},
                                                     {2, draw.log_between(range.least, most)},
                                                     {is_inside ? 5 : 0, own}});
    test = with_extent(std::move(test), signature, place, set.at_most(wanted));
  }
  return test;
}

}  // namespace

int place_of_lines(const Case& test, const Signature& signature) {
  if (!test.axes.empty() || !has_named_axes(signature)) {
    return place_of_line(test, signature);
  }
  const Shape places =
      places_of(test, signature, signature.inputs.front(), rank_of(test.inputs.front().shape));
  return places.empty() ? -1 : static_cast<int>(places.back());
}

std::int64_t extent_near(const Case& test, const Signature& signature, const TargetInfo& target,
                         int place, std::int64_t wanted) {
  const char letter = letter_at(test, signature, place);
  if (signature.combination == Combination::attention &&
      letter == signature.inputs.front().dimensions.back()) {
    wanted = std::min(wanted, largest_head_size);
  }
  for (const DimensionRange& range : signature.ranges) {
    if (range.letter == (test.axes.empty() ? letter : 'a')) {
      wanted = std::clamp(wanted, range.least, range.most);
    }
  }
  const Domain& domain = target.domain;
  wanted = domain.max_elements > 0 ? std::min(wanted, domain.max_elements) : wanted;
  wanted = std::max<std::int64_t>(wanted / domain.multiple_of, 1) * domain.multiple_of;
  return allowed_extent(test, signature, target, place, wanted);
}

Case with_aimed_extent(const Case& test, const Signature& signature, const TargetInfo& target,
                       int place, std::int64_t wanted) {
  if (place < 0 || largest_operand(test) == 0) {
    return test;
  }
  const std::int64_t extent = extent_near(test, signature, target, place, wanted);
  const Case small = scaled_down(test, signature, target, aimed_effort);
  const Case aimed = with_room_made(with_extent(small, signature, place, extent), signature, target,
                                    std::max(aimed_effort, 2 * extent), {place});
  return is_runnable(aimed, signature, target) ? aimed : test;
}

Case with_model_extent(Draw& draw, const Case& test, const Signature& signature,
                       const TargetInfo& target, std::int64_t number) {
  const std::int64_t extent = model_extents.at(number % model_extents.size());
  const int named = static_cast<int>(letters_of(signature).size());
  const int other =
      rank_of(extents_of(test, signature)) - static_cast<int>(draw.between(1, std::max(named, 1)));
  const bool on_lines = named == 0 || extent <= largest_head_size || draw.percent(50) ||
                        std::isupper(letter_at(test, signature, other)) != 0;
  return with_aimed_extent(test, signature, target,
                           on_lines ? place_of_lines(test, signature) : other, extent);
}

Case with_drawn_dims(Draw& draw, Case test, const Signature& signature, const TargetInfo& target) {
  if (target.dims.empty()) {
    return test;
  }
  const std::int64_t effort = std::max(effort_of(test, signature), 4 * aimed_effort);
  test = with_dims_set(draw, std::move(test), signature, target);
  const Shape kept = places_of_dims(test, signature, target);
  return with_room_made(std::move(test), signature, target, effort, kept);
}

Case with_drawn_dims(Draw& draw, Case test, const Signature& signature, const TargetInfo& target,
                     Edge edge) {
  if (target.dims.empty()) {
    return test;
  }
  const Shape kept = places_of_dims(test, signature, target);
  Shape extents = extents_of(test, signature);
  for (const std::int64_t place : kept) {
    extents[place] = 0;
  }
  const auto longest = std::ranges::max_element(extents);
  if (longest == extents.end() || *longest == 0) {
    return within_dims(std::move(test), signature, target);
  }
  const auto place = static_cast<int>(longest - extents.begin());
  test = with_dims_set(draw, with_extent(std::move(test), signature, place, 1), signature, target);
  // The largest extent that keeps the case within the edge.
  std::int64_t extent = 0;
  const auto fits = [&](std::int64_t n) {
    return largest_operand(with_extent(test, signature, place, n)) <= edge.elements;
  };
  std::int64_t step = 1;
  for (; step <= edge.elements && fits(step); step *= 2) {
  }
  for (step /= 2; step > 0; step /= 2) {
    extent += fits(extent + step) ? step : 0;
  }
  extent += edge.side == Edge::Side::above ? 1 : 0;
  return with_extent(std::move(test), signature, place, std::max<std::int64_t>(extent, 1));
}

}  // namespace ulpfuzz
