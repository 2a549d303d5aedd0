// The allocator that replaces those of PyTorch, CuPy and NumPy.
//
// Memory that a framework allocates during a call is fenced and poisoned like an output (see
// arena.hpp). Unlike workspace, a block lasts until it is released, because frameworks keep tables
// and scratch space from call to call.
//
// A block is live, then released, then spare. A kernel may still be using a released block. So a
// sweep first waits for the device, then checks the canaries of the released blocks, and only then
// makes their regions spare for reuse.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "harness/protocol/worker_status.hpp"
#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// Any thread may allocate and release.
class Heap {
 public:
  explicit Heap(Device& device) : device_(device) {}

  /// Begins a call, which may allocate `room` bytes. They are filled with the poison of `dtype`.
  void open(Dtype dtype, Round round, std::int64_t room, Cleared cleared = Cleared::nothing);

  /// Sets aside up to `count` blocks of one granule for the next call, and returns them for the
  /// caller to fill. An allocation that fits one then launches nothing. Its canaries are the
  /// poison.
  std::vector<Buffer> prepare(Dtype dtype, Round round, std::size_t count);

  /// How many more blocks could be fenced at the same time.
  [[nodiscard]] std::size_t free_regions() const;
  /// How many fenced blocks the current or the last call has allocated.
  [[nodiscard]] std::size_t allocations() const { return allocations_; }

  /// Returns null for 0 bytes. Outside a call, or with too many blocks, the memory is not fenced.
  /// Throws std::bad_alloc or DeviceFault.
  void* allocate(std::int64_t bytes);

  /// Returns null where `allocate` would return unfenced memory or throw std::bad_alloc.
  void* allocate_if_fenced(std::int64_t bytes);

  /// Work that uses the memory may still be under way. Returns false if it is not the heap's.
  bool release(void* address);

  /// The bytes of the fenced block that starts at an address; 0 if there is none.
  [[nodiscard]] std::int64_t size_of(const void* address) const;

  /// For a signal handler: tells the supervisor of the block in whose fence a fault lies, if any.
  void note_fault(WorkerStatus& worker_status) const;

  /// The block of this call that an address lies in, or null.
  [[nodiscard]] const Buffer* home_of(const void* address) const;

  /// Ends a call. Returns a failure if it wrote outside one of its blocks. Throws DeviceFault.
  std::optional<Verdict> close();

  /// Unmaps large spare regions. The device must be idle.
  void trim();

 private:
  struct Block {
    std::unique_ptr<Region> region;
    Buffer buffer;
    bool fresh = true;  ///< It was allocated during the current call.
  };

  /// Null if no more regions can be had. Throws std::bad_alloc.
  void* allocate_fenced(std::int64_t bytes);
  /// Null if no more can be had. Throws std::bad_alloc.
  std::unique_ptr<Region> mapped_region(std::int64_t bytes);
  [[nodiscard]] std::size_t regions_in_use() const {
    return live_.size() + released_.size() + prepared_.size();
  }
  [[nodiscard]] bool is_sweep_due() const;
  /// Null if no more can be had.
  std::unique_ptr<Region> take_region(std::int64_t bytes);
  void inspect(const std::vector<Buffer>& buffers);
  /// Makes released blocks spare, once the device is done with them and they have been inspected.
  void sweep();
  void unmap_large_spares();

  Device& device_;
  mutable std::mutex mutex_;
  bool in_call_ = false;
  Dtype dtype_ = Dtype::u8;
  Round round_ = Round::against_upper_fence;
  bool clears_ = false;
  std::int64_t room_ = 0;
  std::optional<Verdict> damage_;
  std::map<const void*, Block> live_;
  std::vector<Block> released_;
  std::vector<std::unique_ptr<Region>> spare_;
  std::vector<std::unique_ptr<Region>> prepared_;
  std::size_t allocations_ = 0;
  std::map<const void*, std::shared_ptr<void>> unfenced_;
};

}  // namespace ulpfuzz
