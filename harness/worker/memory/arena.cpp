#include "harness/worker/memory/arena.hpp"

#include <algorithm>

namespace ulpfuzz {
namespace {

/// The same as cudaMalloc's.
constexpr std::int64_t workspace_alignment = 256;

bool shares_an_input(const Case& test, const Operand& operand) {
  return !test.in_place.empty() && &operand == &test.outputs.front();
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the lender has room for what it has lent.
Arena::~Arena() {
  if (lender_ != nullptr) {
    std::ranges::move(regions_.rbegin(), regions_.rend(), std::back_inserter(*lender_));
  }
}

std::int64_t Arena::bytes_for(const Case& test, std::int64_t alignment) const {
  std::int64_t bytes = 0;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      bytes += shares_an_input(test, operand)
                   ? 0
                   : Measured(operand, alignment).mapped_bytes(device_.granule());
    }
  }
  return bytes;
}

void Arena::measure(const Case& test, std::int64_t alignment) {
  measured_.clear();
  measured_.reserve(test.inputs.size() + test.outputs.size());
  buffers_.reserve(measured_.capacity());
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      measured_.emplace_back(operand, alignment);
    }
  }
}

Buffer& Arena::place(const std::string& name, const Measured& operand) {
  const std::int64_t bytes = operand.mapped_bytes(device_.granule());
  if (bytes > room()) {
    throw std::bad_alloc();
  }
  if (regions_.size() == buffers_.size() && lender_ == nullptr) {
    regions_.push_back(device_.reserve());
  } else if (regions_.size() == buffers_.size()) {
    regions_.push_back(lender_->empty() ? throw std::bad_alloc() : std::move(lender_->back()));
    lender_->pop_back();
  }
  Region& region = *regions_[buffers_.size()];
  if (std::ssize(region.mapped()) != bytes) {
    region.resize(bytes);
  }
  used_ += bytes;
  return buffers_.emplace_back(Buffer{name, operand.view_in(region.mapped(), round_)});
}

void Arena::lay_out(const Case& test, std::span<const ValueSource> values, std::int64_t alignment,
                    Round round, bool own_outputs, Cleared cleared) {
  measure(test, alignment);
  place_operands(test, values, round, own_outputs, cleared);
  device_.fill(buffers_);
}

void Arena::place_operands(const Case& test, std::span<const ValueSource> values, Round round,
                           bool own_outputs, Cleared cleared) {
  buffers_.clear();
  used_ = 0;
  round_ = round;
  cleared_ = cleared;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    Buffer& buffer = place(test.inputs[i].name, measured_[i]);
    buffer.values = &values[i];
    buffer.written = buffer.name == test.in_place;
    buffer.canary = canary_for(buffer, round);
  }
  add_outputs(test, own_outputs);
}

void Arena::add_outputs(const Case& test, bool own_outputs) {
  std::size_t number = test.inputs.size();
  for (const Operand& output : test.outputs) {
    const Measured& measured = measured_[number++];
    if (!own_outputs && !shares_an_input(test, output)) {
      Buffer& buffer = place(output.name, measured);
      if (cleared_ != Cleared::outputs) {
        buffer.poison = poison_for(output.dtype, round_);
      }
      buffer.written = true;
      buffer.canary = canary_for(buffer, round_);
    }
  }
  operands_ = buffers_.size();
  ready_.clear();
}

void delay_operands(Device& device, std::span<const Buffer> buffers, double patience_seconds) {
  std::vector<Buffer> spoilt;
  for (const Buffer& buffer : buffers) {
    // An integer may be an index, and 0 is one that cannot fault.
    const std::uint64_t bits = is_integer(buffer.view.dtype) ? 0 : buffer.canary;
    spoilt.push_back({.view = buffer.view, .poison = bits, .canary = buffer.canary});
  }
  device.fill(spoilt);
  device.synchronise();
  device.stall(patience_seconds);
  device.fill(buffers);
}

const Buffer& Arena::add_workspace(std::int64_t bytes) {
  if (bytes < 0 || bytes > limit_) {
    throw std::bad_alloc();
  }
  if (!ready_.empty() && ready_.back().view.span == bytes) {
    used_ += ready_.back().view.slots;
    buffers_.push_back(std::move(ready_.back()));
    ready_.pop_back();
    return buffers_.back();
  }
  ready_.clear();
  Buffer& buffer = place("workspace", {{"", Dtype::u8, {bytes}}, workspace_alignment});
  if (cleared_ != Cleared::workspace) {
    // Workspace has no dtype. Bytes of 0xff are NaN in every float, and -1 in a signed integer.
    // Bytes of 0x7f are huge or NaN in a float, and large and positive in an integer.
    buffer.poison = round_ == Round::against_upper_fence ? 0xff : 0x7f;
  }
  buffer.written = true;
  buffer.canary = canary_for(buffer, round_);
  device_.fill_now(buffer);
  return buffer;
}

std::vector<std::int64_t> Arena::workspace_sizes() const {
  std::vector<std::int64_t> sizes;
  for (const Buffer& buffer : buffers().subspan(operands_)) {
    sizes.push_back(buffer.view.span);
  }
  return sizes;
}

std::vector<Buffer> Arena::take_off(std::size_t kept) {
  std::vector<Buffer> taken;
  for (; buffers_.size() > kept; buffers_.pop_back()) {
    used_ -= buffers_.back().view.slots * bytes_of(buffers_.back().view.dtype);
    taken.push_back(std::move(buffers_.back()));
  }
  return taken;
}

void Arena::renew(const Case& test, std::int64_t alignment, bool own_outputs,
                  std::span<const std::int64_t> workspace) {
  take_off(test.inputs.size());
  measure(test, alignment);
  add_outputs(test, own_outputs);
  device_.fill(buffers().subspan(test.inputs.size()));
  for (const std::int64_t bytes : workspace) {
    add_workspace(bytes);
  }
  ready_ = take_off(operands_);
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
