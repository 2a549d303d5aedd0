#include "oracles/graph/run/region.hpp"

#include <algorithm>

namespace ulpfuzz::traced {

std::int64_t volume(const Coordinates& counts, int first, int end) {
  std::int64_t product = 1;
  for (int axis = first; axis < end; ++axis) {
    product *= counts[axis];
  }
  return product;
}

double Region::weight() const {
  double product = 1;
  for (const std::int64_t length : count) {
    product *= static_cast<double>(length);
  }
  return product;
}

Region Region::along(unsigned axes, const Region& other) const {
  Region changed = *this;
  for (int axis = 0; axis < most_axes; ++axis) {
    if ((axes >> axis & 1U) != 0) {
      changed.first[axis] = other.first[axis];
      changed.count[axis] = other.count[axis];
    }
  }
  return changed;
}

bool Region::contains(const Region& other) const { return hull(other) == *this; }

Region Region::hull(const Region& other) const {
  Region both;
  for (int axis = 0; axis < most_axes; ++axis) {
    both.first[axis] = std::min(first[axis], other.first[axis]);
    both.count[axis] = std::max(first[axis] + count[axis], other.first[axis] + other.count[axis]) -
                       both.first[axis];
  }
  return both;
}

Region element_at(const Coordinates& extents, std::int64_t index) {
  Region element;
  for (int axis = most_axes - 1; axis >= 0; --axis) {
    element.first[axis] = index % extents[axis];
    index /= extents[axis];
  }
  return element;
}

Placement Placement::of(const Region& part, const Region& whole) {
  Placement placement{.count = part.count};
  std::int64_t stride = 1;
  for (int axis = most_axes - 1; axis >= 0; --axis) {
    placement.strides[axis] = whole.count[axis] == 1 ? 0 : stride;
    placement.offset += (part.first[axis] - whole.first[axis]) * placement.strides[axis];
    stride *= whole.count[axis];
  }
  return placement;
}

Placement Placement::merged() const {
  Placement result{offset};
  int at = most_axes - 1;
  result.strides[at] = 1;
  for (int axis = most_axes - 1; axis >= 0; --axis) {
    if (count[axis] == 1) {
      continue;
    }
    if (result.count[at] != 1 && strides[axis] == result.strides[at] * result.count[at]) {
      result.count[at] *= count[axis];
      continue;
    }
    at -= result.count[at] == 1 ? 0 : 1;
    result.count[at] = count[axis];
    result.strides[at] = strides[axis];
  }
  return result;
}

Placement Placement::ordered(std::initializer_list<unsigned> groups) const {
  Placement result{offset};
  int at = 0;
  for (const unsigned group : groups) {
    for (int axis = 0; axis < most_axes; ++axis) {
      if ((group >> axis & 1U) != 0) {
        result.count[at] = count[axis];
        result.strides[at++] = strides[axis];
      }
    }
  }
  return result;
}

std::optional<Box> Placement::box() const {
  constexpr int last = most_axes - 1;
  const Placement few = merged();
  if (volume(few.count, 0, last) == 1) {
    return few.strides[last] == 1 ? Box{offset, few.count[last]}
                                  : Box{offset, 1, few.count[last], few.strides[last]};
  }
  if (volume(few.count, 0, last - 1) == 1 && few.strides[last] == 1) {
    return Box{offset, few.count[last], few.count[last - 1], few.strides[last - 1]};
  }
  return std::nullopt;
}

Grid::Grid(const Region& whole, const Coordinates& shape) : whole_(whole), shape_(shape) {
  std::ranges::transform(whole.count, shape_, parts_.begin(), divide_up);
}

Grid Grid::of_boxes(const Region& part, const Region& whole, std::int64_t elements) {
  Region box{part.first};
  for (int axis = most_axes - 1; axis >= 0; --axis) {
    const Region wider =
        box.along(axis, part.first[axis], std::clamp(elements / box.size(), 1L, part.count[axis]));
    if (!Placement::of(wider, whole).box()) {
      break;
    }
    box = wider;
    if (box.count[axis] < part.count[axis]) {
      break;
    }
  }
  return {part, box.count};
}

Region Grid::operator[](std::int64_t number) const {
  Region part;
  for (int axis = most_axes - 1; axis >= 0; --axis) {
    const std::int64_t start = number % parts_[axis] * shape_[axis];
    number /= parts_[axis];
    part.first[axis] = whole_.first[axis] + start;
    part.count[axis] = std::min(shape_[axis], whole_.count[axis] - start);
  }
  return part;
}

std::int64_t Grid::number_of(const Coordinates& position) const {
  std::int64_t number = 0;
  for (int axis = 0; axis < most_axes; ++axis) {
    number = number * parts_[axis] + (position[axis] - whole_.first[axis]) / shape_[axis];
  }
  return number;
}

}  // namespace ulpfuzz::traced
