#include "harness/worker/arena.hpp"

#include <algorithm>
#include <cstdlib>

namespace ulpfuzz {
namespace {

constexpr std::int64_t workspace_alignment = 256;
constexpr std::int64_t most_kept_bytes = std::int64_t{128} << 20;

std::uint64_t repeated_byte(Dtype dtype, std::uint8_t byte) {
  return (0x0101010101010101ULL * byte) >> (64 - 8 * bytes_of(dtype));
}

/// A NaN that says where it came from, if the dtype has room for that.
std::uint64_t marked_nan(Dtype dtype, std::uint8_t mark) {
  const FloatFormat format = format_of(dtype);
  return format.quiet_nan() | (repeated_byte(dtype, mark) & ((1ULL << format.fraction_bits) - 1));
}

std::uint64_t poison_for(Dtype dtype, Round round) {
  const bool first = round == Round::against_upper_fence;
  if (is_integer(dtype)) {
    return repeated_byte(dtype, first ? 0x9b : 0x64);
  }
  // Eight bits hold no NaN that a kernel could not give, so the second poison is a plain number.
  if (bytes_of(dtype) == 1 && !first) {
    return 0x6b;
  }
  return marked_nan(dtype, 0x5a) | (first ? format_of(dtype).sign_bit() : 0);
}

/// Around inputs it is NaN, which spoils whatever is computed from it. Around outputs it is
/// something else, or a stray copy of an input's canary would pass. In place, it is each in turn.
std::uint64_t canary_for(const Buffer& buffer, Round round) {
  const Dtype dtype = buffer.view.dtype;
  const bool first = round == Round::against_upper_fence;
  if (buffer.values != nullptr && (first || !buffer.written)) {
    return is_integer(dtype) ? repeated_byte(dtype, 0x7d) : marked_nan(dtype, 0x33);
  }
  return repeated_byte(dtype, first ? 0xd5 : 0x53);
}

View view_of(const Operand& operand, std::span<std::byte> memory, std::int64_t first_byte) {
  const Storage storage = storage_of(operand.shape, operand.layout);
  const Shape inner = contiguous_strides(operand.shape);
  const std::int64_t width = bytes_of(operand.dtype);
  View view{.memory = memory.data(),
            .dtype = operand.dtype,
            .slots = std::ssize(memory) / width,
            .lowest = first_byte / width + operand.layout.offset,
            .span = storage.span};
  view.origin = view.lowest + storage.origin;
  view.offsets = index_map(operand.shape, storage.strides);
  view.dense = view.offsets.is_identity();
  for (int axis = 0; axis < rank_of(operand.shape); ++axis) {
    const std::int64_t extent = operand.shape[axis];
    const std::int64_t stride = storage.strides[axis];
    if (extent > 1 && stride != 0) {
      view.axes[view.axis_count++] = {std::abs(stride), extent,
                                      stride < 0 ? -inner[axis] : inner[axis]};
      view.index_of_lowest += stride < 0 ? (extent - 1) * inner[axis] : 0;
    }
  }
  std::ranges::sort(std::span(view.axes, view.axis_count), std::greater(), &View::Axis::stride);
  return view;
}

/// From an aligned address to the next one past the operand.
std::int64_t aligned_bytes(const Operand& operand, std::int64_t alignment) {
  const std::int64_t slots = storage_of(operand.shape, operand.layout).span + operand.layout.offset;
  return divide_up(slots * bytes_of(operand.dtype), alignment) * alignment;
}

bool shares_an_input(const Case& test, const Operand& operand) {
  return !test.in_place.empty() && &operand == &test.outputs.front();
}

}  // namespace

std::int64_t Arena::bytes_for(const Operand& operand, std::int64_t alignment) const {
  const std::int64_t bytes = std::max<std::int64_t>(aligned_bytes(operand, alignment), 1);
  return divide_up(bytes, device_.granule()) * device_.granule();
}

std::int64_t Arena::bytes_for(const Case& test, std::int64_t alignment) const {
  std::int64_t bytes = 0;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      bytes += shares_an_input(test, operand) ? 0 : bytes_for(operand, alignment);
    }
  }
  return bytes;
}

Buffer& Arena::place(const Operand& operand, std::int64_t alignment) {
  const std::int64_t bytes = bytes_for(operand, alignment);
  if (bytes > limit_ - used_) {
    throw std::bad_alloc();
  }
  if (regions_.size() == buffers_.size()) {
    regions_.push_back(device_.reserve());
  }
  Region& region = *regions_[buffers_.size()];
  if (std::ssize(region.mapped()) != bytes) {
    region.resize(bytes);
  }
  used_ += bytes;
  const bool upper = round_ == Round::against_upper_fence;
  const std::int64_t first_byte = upper ? bytes - aligned_bytes(operand, alignment) : 0;
  return buffers_.emplace_back(Buffer{operand.name, view_of(operand, region.mapped(), first_byte)});
}

void Arena::lay_out(const Case& test, std::span<const ValueSource> values, std::int64_t alignment,
                    Round round) {
  buffers_.clear();
  used_ = 0;
  round_ = round;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    Buffer& buffer = place(test.inputs[i], alignment);
    buffer.values = &values[i];
    buffer.written = buffer.name == test.in_place;
  }
  for (const Operand& output : test.outputs) {
    if (!shares_an_input(test, output)) {
      Buffer& buffer = place(output, alignment);
      buffer.poison = poison_for(output.dtype, round);
      buffer.written = true;
    }
  }
  for (Buffer& buffer : buffers_) {
    buffer.canary = canary_for(buffer, round);
    device_.fill(buffer);
  }
}

const Buffer& Arena::add_workspace(std::int64_t bytes) {
  if (bytes < 0 || bytes > limit_) {
    throw std::bad_alloc();
  }
  Buffer& buffer = place({"workspace", Dtype::u8, {bytes}}, workspace_alignment);
  // NaN in every float; and then huge, or NaN, and as an integer of the other sign.
  buffer.poison = round_ == Round::against_upper_fence ? 0xff : 0x7f;
  buffer.written = true;
  buffer.canary = canary_for(buffer, round_);
  device_.fill(buffer);
  return buffer;
}

const Buffer& Arena::buffer_of(const Case& test, const Operand& operand) const {
  const std::string& name = shares_an_input(test, operand) ? test.in_place : operand.name;
  return *std::ranges::find(buffers_, name, &Buffer::name);
}

void Arena::trim() {
  buffers_.clear();
  for (const auto& region : regions_) {
    if (std::ssize(region->mapped()) > most_kept_bytes) {
      region->resize(0);
    }
  }
}

}  // namespace ulpfuzz
