#include "oracles/traced/run/region.hpp"

#include <algorithm>

namespace ulpfuzz::traced {

std::int64_t volume(const Coordinates& counts, int first, int end) {
  std::int64_t product = 1;
  for (int axis = first; axis < end; ++axis) {
    product *= counts[axis];
  }
  return product;
}

Region element_at(const Coordinates& extents, std::int64_t index) {
  Region element;
  for (int axis = max_rank - 1; axis >= 0; --axis) {
    element.first[axis] = index % extents[axis];
    index /= extents[axis];
  }
  return element;
}

Placement Placement::of(const Region& part, const Region& whole) {
  Placement placement{.count = part.count};
  std::int64_t stride = 1;
  for (int axis = max_rank - 1; axis >= 0; --axis) {
    placement.strides[axis] = whole.count[axis] == 1 ? 0 : stride;
    placement.offset += (part.first[axis] - whole.first[axis]) * placement.strides[axis];
    stride *= whole.count[axis];
  }
  return placement;
}

IndexMap Placement::map() const {
  return index_map({count.begin(), count.end()}, {strides.begin(), strides.end()});
}

std::optional<Box> Placement::box() const {
  const IndexMap merged = map();
  if (merged.rank == 1) {
    return merged.strides[0] == 1 ? Box{offset, merged.extents[0]}
                                  : Box{offset, 1, merged.extents[0], merged.strides[0]};
  }
  if (merged.rank == 2 && merged.strides[1] == 1) {
    return Box{offset, merged.extents[1], merged.extents[0], merged.strides[0]};
  }
  return std::nullopt;
}

Grid::Grid(const Region& whole, std::int64_t elements, int line, std::int64_t columns)
    : whole_(whole) {
  const auto fill = [&](int first, std::int64_t room) {
    for (int axis = max_rank - 1; axis >= first; --axis) {
      count_[axis] = std::max<std::int64_t>(std::min(room, whole.count[axis]), 1);
      room = count_[axis] < whole.count[axis] ? 1 : room / count_[axis];
    }
  };
  if (line < 0 || volume(whole.count, line) <= elements) {
    fill(0, elements);
  } else {
    fill(line + 1, std::max(elements / whole.count[line], std::min(columns, elements)));
    count_[line] = std::clamp<std::int64_t>(elements / volume(count_), 1, whole.count[line]);
    auto* const place = std::ranges::find(fastest_first_, line);
    std::rotate(fastest_first_.begin(), place, place + 1);
  }
  std::ranges::transform(whole.count, count_, parts_.begin(), divide_up);
}

Region Grid::operator[](std::int64_t number) const {
  Region part;
  for (const int axis : fastest_first_) {
    const std::int64_t start = number % parts_[axis] * count_[axis];
    number /= parts_[axis];
    part.first[axis] = whole_.first[axis] + start;
    part.count[axis] = std::min(count_[axis], whole_.count[axis] - start);
  }
  return part;
}

std::int64_t Grid::number_of(const Coordinates& position) const {
  std::int64_t number = 0;
  for (auto axis = fastest_first_.rbegin(); axis != fastest_first_.rend(); ++axis) {
    number = number * parts_[*axis] + (position[*axis] - whole_.first[*axis]) / count_[*axis];
  }
  return number;
}

}  // namespace ulpfuzz::traced
