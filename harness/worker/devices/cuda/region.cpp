#include "harness/worker/devices/cuda/region.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "harness/protocol/worker_status.hpp"
#include "harness/worker/devices/cuda/driver.hpp"
#include "harness/worker/devices/cuda/runtime.hpp"

namespace ulpfuzz {
namespace {

struct Driver {
  ULPFUZZ_DRIVER(cuMemAddressReserve);
  ULPFUZZ_DRIVER(cuMemAddressFree);
  ULPFUZZ_DRIVER(cuMemCreate);
  ULPFUZZ_DRIVER(cuMemRelease);
  ULPFUZZ_DRIVER(cuMemMap);
  ULPFUZZ_DRIVER(cuMemUnmap);
  ULPFUZZ_DRIVER(cuMemSetAccess);
  ULPFUZZ_DRIVER(cuMemGetAllocationGranularity);
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

CUmemAllocationProp memory_of(int ordinal) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  return properties;
}

/// GPU addresses with no memory behind them: `capacity` bytes between two fences.
class Reservation {
 public:
  /// Throws std::bad_alloc if the driver has too few addresses.
  Reservation(std::int64_t capacity, std::int64_t fence) : capacity_(capacity), fence_(fence) {
    check_driver(driver().cuMemAddressReserve(&range_, capacity + 2 * fence, 0, 0, 0),
                 "reserving addresses");
  }

  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): the constructor has found the driver already.
  ~Reservation() { driver().cuMemAddressFree(range_, capacity_ + 2 * fence_); }

  [[nodiscard]] CUdeviceptr start() const { return range_ + fence_; }
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }

 private:
  std::int64_t capacity_;
  std::int64_t fence_;
  CUdeviceptr range_ = 0;
};

/// Whether the GPU has addresses for all the regions that a worker can have, with fences of this
/// width. It tries 50% more, to allow for large buffers and for targets' own allocations.
bool has_addresses_for(std::int64_t fence) {
  try {
    std::deque<Reservation> trials;
    while (trials.size() < most_heap_regions * 3 / 2) {
      trials.emplace_back(fence, fence);
    }
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

class CudaRegion final : public Region {
 public:
  CudaRegion(int ordinal, std::int64_t fence) : properties_(memory_of(ordinal)), fence_(fence) {}

  CudaRegion(const CudaRegion&) = delete;
  CudaRegion& operator=(const CudaRegion&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): whatever mapped the memory has found the driver.
  ~CudaRegion() override { unmap(); }

  // A buffer that is wider than a fence gets a reservation of its own size.
  void resize(std::int64_t bytes) override {
    unmap();
    const std::int64_t capacity = std::max(bytes, fence_);
    if (!reservation_ || reservation_->capacity() != capacity) {
      reservation_.emplace(capacity, fence_);
    }
    if (bytes == 0) {
      return;
    }
    CUmemGenericAllocationHandle memory = 0;
    check_driver(driver().cuMemCreate(&memory, bytes, &properties_, 0), "allocating");
    const CUresult mapping = driver().cuMemMap(start(), bytes, 0, memory, 0);
    driver().cuMemRelease(memory);  // It lasts until it is unmapped.
    check_driver(mapping, "mapping memory");
    const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const CUresult opening = driver().cuMemSetAccess(start(), bytes, &access, 1);
    bytes_ = bytes;
    if (opening != CUDA_SUCCESS) {
      unmap();
    }
    check_driver(opening, "mapping memory");
  }

  [[nodiscard]] std::span<std::byte> mapped() const override {
    return {reinterpret_cast<std::byte*>(start()), bytes_};
  }

 private:
  [[nodiscard]] CUdeviceptr start() const { return reservation_ ? reservation_->start() : 0; }

  void unmap() {
    if (bytes_ > 0) {
      cudaDeviceSynchronize();  // Unlike cudaFree, unmapping need not wait for kernels.
      driver().cuMemUnmap(start(), bytes_);
    }
    bytes_ = 0;
  }

  CUmemAllocationProp properties_;
  std::int64_t fence_;
  std::optional<Reservation> reservation_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::int64_t cuda_granule(int ordinal) {
  const CUmemAllocationProp properties = memory_of(ordinal);
  std::size_t bytes = 0;
  check_driver(
      driver().cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
      "asking for virtual memory, which fences need");
  return static_cast<std::int64_t>(bytes);
}

std::int64_t cuda_fence_width(std::int64_t granule) {
  for (std::int64_t fence = fence_bytes; fence >= granule; fence /= 2) {
    if (has_addresses_for(fence)) {
      return fence;
    }
  }
  throw Unavailable(
      "the driver cannot reserve addresses for fences; if `ulimit -v` sets a limit, lift it");
}

std::unique_ptr<Region> reserve_cuda_region(int ordinal, std::int64_t fence) {
  return std::make_unique<CudaRegion>(ordinal, fence);
}

}  // namespace ulpfuzz
