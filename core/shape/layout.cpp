#include "core/shape/layout.hpp"

#include <algorithm>
#include <cstdlib>

namespace ulpfuzz {

Storage storage_of(const Shape& shape, const Layout& layout) {
  Storage storage{.strides = Shape(shape.size()), .span = 1};
  std::int64_t pitch = 1;
  for (int place = rank_of(shape) - 1; place >= 0; --place) {
    const std::int64_t axis = layout.order.empty() ? place : layout.order[place];
    const std::int64_t step = layout.step.empty() ? 1 : layout.step[axis];
    const std::int64_t pad = layout.pad.empty() ? 0 : layout.pad[axis];
    const std::int64_t extent = std::max<std::int64_t>(shape[axis], 1);
    storage.strides[axis] = checked_product(pitch, step);
    const std::int64_t reach = checked_product(std::abs(storage.strides[axis]), extent - 1);
    storage.span = checked_sum(storage.span, reach);
    storage.origin += step < 0 ? reach : 0;
    const std::int64_t positions = step == 0 ? 1 : checked_product(extent, std::abs(step));
    pitch = checked_product(pitch, checked_sum(positions, pad));
  }
  if (element_count(shape) == 0) {
    storage.span = 0;
    storage.origin = 0;
  }
  return storage;
}

Layout simplified(Layout layout) {
  if (std::ranges::is_sorted(layout.order)) {
    layout.order.clear();
  }
  if (std::ranges::all_of(layout.step, [](std::int64_t step) { return step == 1; })) {
    layout.step.clear();
  }
  if (std::ranges::all_of(layout.pad, [](std::int64_t pad) { return pad == 0; })) {
    layout.pad.clear();
  }
  return layout;
}

}  // namespace ulpfuzz
