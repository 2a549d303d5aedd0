#include "harness/worker/cuda/region.hpp"

#include <algorithm>

#include "harness/protocol/flight.hpp"
#include "harness/worker/cuda/driver.hpp"
#include "harness/worker/cuda/runtime.hpp"

namespace ulpfuzz {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared, not evaluated.
#define ULPFUZZ_DRIVER(name) decltype(&::name) name = driver_function<decltype(&::name)>(#name)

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

class CudaRegion final : public Region {
 public:
  explicit CudaRegion(int ordinal) : properties_(memory_of(ordinal)) {
    std::size_t free = 0;
    check(cudaMemGetInfo(&free, &reserved_));
    reserved_ = (divide_up(std::int64_t(reserved_), fence_bytes) + 2) * fence_bytes;
    check_driver(driver().cuMemAddressReserve(&range_, reserved_, 0, 0, 0), "reserving addresses");
  }

  CudaRegion(const CudaRegion&) = delete;
  CudaRegion& operator=(const CudaRegion&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): the constructor has found the driver already.
  ~CudaRegion() override {
    unmap();
    driver().cuMemAddressFree(range_, reserved_);
  }

  void resize(std::int64_t bytes) override {
    unmap();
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
  [[nodiscard]] CUdeviceptr start() const { return range_ + fence_bytes; }

  void unmap() {
    if (bytes_ > 0) {
      cudaDeviceSynchronize();  // Unlike cudaFree, unmapping need not wait for kernels.
      driver().cuMemUnmap(start(), bytes_);
    }
    bytes_ = 0;
  }

  CUmemAllocationProp properties_;
  CUdeviceptr range_ = 0;
  std::size_t reserved_ = 0;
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

std::unique_ptr<Region> reserve_cuda_region(int ordinal) {
  return std::make_unique<CudaRegion>(ordinal);
}

}  // namespace ulpfuzz
