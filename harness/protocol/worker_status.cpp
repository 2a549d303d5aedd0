#include "harness/protocol/worker_status.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"

namespace ulpfuzz {

namespace {

/// Libraries need GPU memory for their handles, code and workspace. With less than this to spare,
/// an error is more likely to come from the shortage than from the target.
constexpr std::int64_t library_reserve_bytes = std::int64_t{256} << 20;

/// On a small GPU the reserve is only this fraction of a case's memory limit. The default limit is
/// 90% of the free memory, so a case at the limit leaves a ninth of the limit free. The reserve has
/// to be smaller than that, or a large case would count as starved by its own buffers.
constexpr std::int64_t reserves_in_limit = 20;

}  // namespace

void WorkerStatus::note_buffer(std::string_view name, const void* address, std::int64_t bytes) {
  if (buffer_count < std::ssize(buffers)) {
    Buffer& buffer = buffers.at(buffer_count++);
    buffer = {{}, reinterpret_cast<std::int64_t>(address), bytes};
    name.copy(buffer.name.data(), buffer.name.size() - 1);
  }
}

std::optional<std::string> WorkerStatus::place_of_fault() const {
  const std::int64_t address = fault_address;
  const int count = std::clamp<int>(buffer_count, 0, static_cast<int>(buffers.size()));
  for (int i = 0; i < count; ++i) {
    const Buffer& buffer = buffers.at(i);
    const std::string name(buffer.name.begin(), std::ranges::find(buffer.name, '\0'));
    const std::int64_t before = buffer.address - address;
    const std::int64_t past = address - buffer.address - buffer.bytes;
    if (before > 0 && before <= fence_bytes) {
      return fmt::format("{} bytes before the start of {}", before, name);
    }
    if (past >= 0 && past < fence_bytes) {
      return fmt::format("{} bytes past the end of {}", past, name);
    }
  }
  return std::nullopt;
}

bool WorkerStatus::was_starved(std::int64_t limit) const {
  const std::int64_t least_spare = std::min(library_reserve_bytes, limit / reserves_in_limit);
  std::int64_t spare = device_free;
  if (spare == 0) {
    return false;
  }
  const int count = std::clamp<int>(buffer_count, 0, static_cast<int>(buffers.size()));
  for (int i = 0; i < count; ++i) {
    spare -= buffers.at(i).bytes;
  }
  return spare < least_spare;
}

void Unmap::operator()(WorkerStatus* worker_status) const {
  munmap(worker_status, sizeof(WorkerStatus));
}

std::unique_ptr<WorkerStatus, Unmap> map_worker_status(int descriptor) {
  void* const page =
      ftruncate(descriptor, sizeof(WorkerStatus)) != 0
          ? MAP_FAILED
          : mmap(nullptr, sizeof(WorkerStatus), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (page == MAP_FAILED) {
    throw Unavailable("cannot share memory with a worker: " + last_error());
  }
  return std::unique_ptr<WorkerStatus, Unmap>(static_cast<WorkerStatus*>(page));
}

}  // namespace ulpfuzz
