#include "harness/worker/devices/cpu/region.hpp"

#include <algorithm>
#include <cstdlib>

#include <sys/mman.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"
#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {
namespace {

/// Addresses cost nothing, so a region reserves at least this many, and rarely has to move.
constexpr std::int64_t least_capacity = std::int64_t{1} << 30;

/// The start of a region has small pages, which small cases can protect one by one. The rest has
/// huge pages, which save page faults in large cases.
constexpr std::int64_t small_pages = std::int64_t{16} << 20;

class HostRegion final : public Region {
 public:
  HostRegion() = default;
  HostRegion(const HostRegion&) = delete;
  HostRegion& operator=(const HostRegion&) = delete;
  ~HostRegion() override { release(); }

  // Shrinking protects the surplus pages but keeps them, or the next case would fault them in
  // again.
  void resize(std::int64_t bytes) override {
    if (bytes == 0 || bytes > capacity_) {
      release();
    }
    if (bytes == 0) {
      return;
    }
    if (start_ == nullptr) {
      reserve(std::max(bytes, least_capacity));
    }
    if (mprotect(start_ + std::min(bytes, bytes_), std::abs(bytes - bytes_),
                 bytes > bytes_ ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
      throw std::bad_alloc();
    }
    bytes_ = bytes;
  }

  [[nodiscard]] std::span<std::byte> mapped() const override {
    return {start_, static_cast<std::size_t>(bytes_)};
  }

 private:
  void reserve(std::int64_t capacity) {
    void* const range = mmap(nullptr, capacity + 2 * fence_bytes, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) {
      throw Unavailable("cannot reserve addresses for a buffer's fences: " + last_error() +
                        "; lift the limit with `ulimit -v unlimited`");
    }
    start_ = static_cast<std::byte*>(range) + fence_bytes;
    capacity_ = capacity;
    madvise(start_ + small_pages, capacity - small_pages, MADV_HUGEPAGE);
  }

  void release() {
    if (start_ != nullptr) {
      munmap(start_ - fence_bytes, capacity_ + 2 * fence_bytes);
    }
    start_ = nullptr;
    capacity_ = 0;
    bytes_ = 0;
  }

  std::byte* start_ = nullptr;
  std::int64_t capacity_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Region> reserve_host_region() { return std::make_unique<HostRegion>(); }

}  // namespace ulpfuzz
