#include "harness/worker/devices/buffer.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

namespace ulpfuzz {
namespace {

std::uint64_t repeated_byte(Dtype dtype, std::uint8_t byte) {
  return (0x0101010101010101ULL * byte) >> (64 - 8 * bytes_of(dtype));
}

/// A NaN whose payload repeats `mark`, so that it differs from a NaN that a kernel computes.
std::uint64_t marked_nan(Dtype dtype, std::uint8_t mark) {
  const FloatFormat format = format_of(dtype);
  return format.quiet_nan() | (repeated_byte(dtype, mark) & ((1ULL << format.fraction_bits) - 1));
}

/// A view whose slots are just those that the elements span.
View bare_view(Dtype dtype, const Shape& shape, const Shape& strides) {
  const Shape inner = contiguous_strides(shape);
  View view{.dtype = dtype, .offsets = index_map(shape, strides)};
  view.dense = view.offsets.is_identity();
  if (element_count(shape) == 0) {
    return view;
  }
  view.span = 1;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const std::int64_t extent = shape[axis];
    const std::int64_t stride = strides[axis];
    if (extent > 1 && stride != 0) {
      const std::int64_t reach = std::abs(stride) * (extent - 1);
      view.axes[view.axis_count++] = {std::abs(stride), extent,
                                      stride < 0 ? -inner[axis] : inner[axis]};
      view.index_of_lowest += stride < 0 ? (extent - 1) * inner[axis] : 0;
      view.origin += stride < 0 ? reach : 0;
      view.span += reach;
    }
  }
  std::ranges::sort(std::span(view.axes, view.axis_count), std::greater(), &View::Axis::stride);
  view.slots = view.span;
  return view;
}

std::string place_of_slot(const Buffer& buffer, std::int64_t slot) {
  const View& view = buffer.view;
  const std::int64_t width = bytes_of(view.dtype);
  if (slot < view.lowest) {
    return fmt::format("{} bytes before its start", (view.lowest - slot) * width);
  }
  if (slot >= view.lowest + view.span) {
    return fmt::format("{} bytes past its end", (slot - view.lowest - view.span) * width);
  }
  return fmt::format("in a gap between its strides, at offset {}", slot - view.origin);
}

}  // namespace

bool Buffer::holds(const void* address) const {
  return std::less_equal<const void*>()(view.memory, address) &&
         std::less<const void*>()(address, view.memory + view.slots * bytes_of(view.dtype));
}

std::uint64_t poison_for(Dtype dtype, Round round) {
  const bool first = round == Round::against_upper_fence;
  if (is_integer(dtype)) {
    return repeated_byte(dtype, first ? 0x9b : 0x64);
  }
  // In fp8, a kernel can produce every NaN, so the second poison is an ordinary number.
  if (bytes_of(dtype) == 1 && !first) {
    return 0x6b;
  }
  return marked_nan(dtype, 0x5a) | (first ? format_of(dtype).sign_bit() : 0);
}

/// The canary around an input is NaN, so a stray read spoils the result. The canary around an
/// output differs from it, or copying one canary over the other would go unseen. An in-place
/// operand gets the input's canary in the first call, and the output's in the second.
std::uint64_t canary_for(const Buffer& buffer, Round round) {
  const Dtype dtype = buffer.view.dtype;
  const bool first = round == Round::against_upper_fence;
  if (buffer.values != nullptr && (first || !buffer.written)) {
    return is_integer(dtype) ? repeated_byte(dtype, 0x7d) : marked_nan(dtype, 0x33);
  }
  return repeated_byte(dtype, first ? 0xd5 : 0x53);
}

Measured::Measured(const Operand& operand, std::int64_t alignment) : offset(operand.layout.offset) {
  const Storage storage = storage_of(operand.shape, operand.layout);
  bare = bare_view(operand.dtype, operand.shape, storage.strides);
  aligned_bytes =
      divide_up((storage.span + offset) * bytes_of(operand.dtype), alignment) * alignment;
}

std::int64_t Measured::mapped_bytes(std::int64_t granule) const {
  return divide_up(std::max<std::int64_t>(aligned_bytes, 1), granule) * granule;
}

View Measured::view_in(std::span<std::byte> memory, Round round) const {
  const std::int64_t width = bytes_of(bare.dtype);
  const std::int64_t slack = std::ssize(memory) - aligned_bytes;
  View view = bare;
  view.memory = memory.data();
  view.slots = std::ssize(memory) / width;
  view.lowest = (round == Round::against_upper_fence ? slack / width : 0) + offset;
  view.origin += view.lowest;
  return view;
}

View view_over(void* data, Dtype dtype, const Shape& shape, const Shape& strides) {
  View view = bare_view(dtype, shape, strides);
  view.memory = static_cast<std::byte*>(data) - view.origin * bytes_of(dtype);
  return view;
}

bool has_own_slots(const View& view, std::int64_t elements) {
  std::int64_t count = 1;
  std::int64_t reach = 0;
  for (int i = view.axis_count - 1; i >= 0 && view.axes[i].stride > reach; --i) {
    count *= view.axes[i].extent;
    reach += view.axes[i].stride * (view.axes[i].extent - 1);
  }
  return count == elements;
}

std::optional<Verdict> damage_in(const Buffer& buffer, const Inspection& found,
                                 std::span<const std::string> overwrites) {
  if (found.canaries.count > 0) {
    return Verdict::failure(
        Symptom::out_of_bounds,
        fmt::format("{} places outside {} were written; the first lies {}", found.canaries.count,
                    buffer.name, place_of_slot(buffer, std::int64_t(found.canaries.first_slot))));
  }
  if (found.inputs.count > 0 && std::ranges::count(overwrites, buffer.name) == 0) {
    return Verdict::failure(
        Symptom::input_modified,
        fmt::format("{} elements of the input {} were changed; the first is number {}",
                    found.inputs.count, buffer.name,
                    buffer.view.index_in(std::int64_t(found.inputs.first_slot))));
  }
  return std::nullopt;
}

// A size that has overflowed is negative, and stands for a huge one.
std::string refusal_of(std::int64_t bytes) {
  return fmt::format("out of memory: tried to allocate {} bytes",
                     static_cast<std::uint64_t>(bytes));
}

}  // namespace ulpfuzz
