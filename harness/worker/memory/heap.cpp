#include "harness/worker/memory/heap.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "harness/worker/memory/arena.hpp"

namespace ulpfuzz {
namespace {

/// The alignment that the allocators of PyTorch and CuPy promise.
constexpr std::int64_t alignment = 512;

/// An inspection waits for the device, so this many released blocks are inspected together.
constexpr std::size_t most_released = 16;

void unmap_if_large(Region& region) {
  if (std::ssize(region.mapped()) > most_kept_bytes) {
    region.resize(0);
  }
}

/// A region that is filled before its block is known has one pattern for both poison and canary.
/// Arithmetic keeps a NaN, so the second round, which has the room after the block, takes a number.
std::uint64_t prepared_pattern(Dtype dtype, Round round) {
  return round == Round::against_upper_fence ? poison_for(dtype, round)
                                             : canary_for({.view = {.dtype = dtype}}, round);
}

}  // namespace

void Heap::open(Dtype dtype, Round round, std::int64_t room, Cleared cleared) {
  const std::scoped_lock lock(mutex_);
  sweep();
  in_call_ = true;
  dtype_ = dtype;
  round_ = round;
  clears_ = cleared == Cleared::outputs;
  room_ = room;
  allocations_ = 0;
  damage_.reset();
}

std::vector<Buffer> Heap::prepare(Dtype dtype, Round round, std::size_t count) {
  const std::scoped_lock lock(mutex_);
  sweep();
  std::vector<Buffer> buffers;
  buffers.reserve(count);
  const Measured empty({"", dtype, {0}}, alignment);
  while (buffers.size() < count) {
    std::unique_ptr<Region> region = mapped_region(device_.granule());
    if (!region) {
      break;
    }
    buffers.push_back(
        {.view = empty.view_in(region->mapped(), round), .canary = prepared_pattern(dtype, round)});
    prepared_.push_back(std::move(region));
  }
  return buffers;
}

std::size_t Heap::free_regions() const {
  const std::scoped_lock lock(mutex_);
  return most_heap_regions - live_.size();
}

void* Heap::allocate(std::int64_t bytes) {
  if (bytes == 0) {
    return nullptr;
  }
  if (bytes < 0 || bytes > max_size / 2) {
    throw std::bad_alloc();
  }
  const std::scoped_lock lock(mutex_);
  if (void* const address = in_call_ ? allocate_fenced(bytes) : nullptr) {
    return address;
  }
  const std::shared_ptr<void> memory = device_.allocate(bytes);
  unfenced_[memory.get()] = memory;
  return memory.get();
}

void* Heap::allocate_if_fenced(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  try {
    return in_call_ && bytes > 0 && bytes <= max_size / 2 ? allocate_fenced(bytes) : nullptr;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

// A sweep waits for the device. That costs nothing on the host, and would end a stall on a GPU.
bool Heap::is_sweep_due() const {
  const bool has_no_region = spare_.empty() && regions_in_use() >= most_heap_regions;
  return !device_.has_streams() || has_no_region ||
         (released_.size() >= most_released && !device_.is_stalled());
}

void* Heap::allocate_fenced(std::int64_t bytes) {
  const Measured operand({"", dtype_, {divide_up(bytes, bytes_of(dtype_))}}, alignment);
  const std::int64_t mapped = operand.mapped_bytes(device_.granule());
  const bool is_prepared = !prepared_.empty() && mapped == device_.granule();
  if (mapped > room_ || (!is_prepared && is_sweep_due())) {
    sweep();
  }
  if (mapped > room_) {
    throw std::bad_alloc();
  }
  std::unique_ptr<Region> region =
      is_prepared ? std::move(prepared_.back()) : mapped_region(mapped);
  if (!region) {
    return nullptr;
  }
  Buffer buffer{.name = fmt::format("an allocation of {} bytes", bytes),
                .view = operand.view_in(region->mapped(), round_),
                .poison = clears_ ? std::nullopt : std::optional(poison_for(dtype_, round_)),
                .written = true};
  if (is_prepared) {
    buffer.canary = prepared_pattern(dtype_, round_);
    buffer.poison = buffer.poison == buffer.canary ? buffer.poison : std::nullopt;
    prepared_.pop_back();
  } else {
    buffer.canary = canary_for(buffer, round_);
    device_.fill_now(buffer);
  }
  ++allocations_;
  room_ -= mapped;
  void* const address = buffer.view.data();
  live_[address] = {std::move(region), std::move(buffer)};
  return address;
}

std::unique_ptr<Region> Heap::mapped_region(std::int64_t bytes) {
  std::unique_ptr<Region> region = take_region(bytes);
  if (region && std::ssize(region->mapped()) != bytes) {
    unmap_large_spares();
    unmap_if_large(*region);
    region->resize(bytes);
  }
  return region;
}

std::unique_ptr<Region> Heap::take_region(std::int64_t bytes) {
  const auto misfit = [bytes](const auto& one) {
    return std::abs(std::ssize(one->mapped()) - bytes);
  };
  const auto nearest = std::ranges::min_element(spare_, {}, misfit);
  const bool may_add = regions_in_use() + spare_.size() < most_heap_regions;
  if (nearest == spare_.end()) {
    return may_add ? device_.reserve() : nullptr;
  }
  // Unmapping waits for the device, which would end a stall.
  if (may_add && device_.is_stalled() && misfit(*nearest) != 0 && !(*nearest)->mapped().empty()) {
    return device_.reserve();
  }
  std::unique_ptr<Region> region = std::move(*nearest);
  spare_.erase(nearest);
  return region;
}

bool Heap::release(void* address) {
  const std::scoped_lock lock(mutex_);
  if (auto node = live_.extract(address)) {
    released_.push_back(std::move(node.mapped()));
    return true;
  }
  return unfenced_.erase(address) > 0;
}

std::int64_t Heap::size_of(const void* address) const {
  const std::scoped_lock lock(mutex_);
  const auto block = live_.find(address);
  return block == live_.end() ? 0 : block->second.buffer.view.span_bytes();
}

void Heap::note_fault(WorkerStatus& worker_status) const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return;
  }
  for (const auto& [start, block] : live_) {
    const std::int64_t offset = worker_status.fault_address - reinterpret_cast<std::int64_t>(start);
    const std::int64_t bytes = block.buffer.view.span_bytes();
    if (offset >= -fence_bytes && offset < bytes + fence_bytes) {
      worker_status.note_buffer(block.buffer.name, start, bytes);
    }
  }
}

const Buffer* Heap::home_of(const void* address) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [start, block] : live_) {
    if (block.fresh && block.buffer.holds(address)) {
      return &block.buffer;
    }
  }
  return nullptr;
}

std::optional<Verdict> Heap::close() {
  const std::scoped_lock lock(mutex_);
  in_call_ = false;
  std::ranges::move(prepared_, std::back_inserter(spare_));
  prepared_.clear();
  sweep();
  std::vector<Buffer> buffers;
  for (auto& [start, block] : live_) {
    if (std::exchange(block.fresh, false)) {
      buffers.push_back(block.buffer);
    }
  }
  inspect(buffers);
  return damage_;
}

void Heap::trim() {
  const std::scoped_lock lock(mutex_);
  sweep();
  unmap_large_spares();
}

void Heap::inspect(const std::vector<Buffer>& buffers) {
  if (buffers.empty() || damage_) {
    return;
  }
  const std::vector<Inspection> found = device_.inspect(buffers);
  for (std::size_t i = 0; i < buffers.size() && !damage_; ++i) {
    damage_ = damage_in(buffers[i], found[i]);
  }
}

void Heap::sweep() {
  if (in_call_ && !released_.empty()) {
    device_.synchronise();
  }
  std::vector<Buffer> buffers;
  for (Block& block : std::exchange(released_, {})) {
    if (block.fresh) {
      buffers.push_back(block.buffer);
      room_ += std::ssize(block.region->mapped());
    }
    spare_.push_back(std::move(block.region));
  }
  inspect(buffers);
}

void Heap::unmap_large_spares() {
  for (const auto& region : spare_) {
    unmap_if_large(*region);
  }
}

}  // namespace ulpfuzz
