#include "harness/worker/memory/memory_meter.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

namespace ulpfuzz {
namespace {

/// The time between readings, as a multiple of the time that one takes. They then cost about 0.5%.
constexpr int interval_in_readings = 200;

template <class Read>
std::optional<std::int64_t> read_if_due(Clock::time_point now, Clock::time_point& due, Read read) {
  constexpr Clock::duration shortest = std::chrono::milliseconds(1);
  constexpr Clock::duration longest = std::chrono::milliseconds(50);
  if (now < due) {
    return std::nullopt;
  }
  const Clock::time_point start = Clock::now();
  const std::optional<std::int64_t> bytes = read();
  due = start + std::clamp(interval_in_readings * (Clock::now() - start), shortest, longest);
  return bytes;
}

}  // namespace

MemoryMeter::MemoryMeter(const Device& device, WorkerStatus& worker_status)
    : device_(device),
      worker_status_(worker_status),
      statistics_(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)) {
  free_on_device();
}

std::optional<Footprint> MemoryMeter::glance() {
  const Clock::time_point now = Clock::now();
  const Footprint footprint = {read_if_due(now, host_due_, [this] { return used_on_host(); }),
                               read_if_due(now, device_due_, [this] { return free_on_device(); })};
  return footprint.host || footprint.device_free ? std::optional(footprint) : std::nullopt;
}

Footprint MemoryMeter::weigh() {
  malloc_trim(0);
  return {used_on_host(), free_on_device()};
}

std::optional<std::int64_t> MemoryMeter::free_on_device() {
  const std::optional<std::int64_t> bytes = device_.free_bytes();
  if (bytes) {
    worker_status_.device_free = std::max<std::int64_t>(*bytes, 1);
  }
  return bytes;
}

// The file counts pages: all that are mapped, the resident ones, and those of them that are shared.
std::optional<std::int64_t> MemoryMeter::used_on_host() const {
  std::array<char, 128> text{};
  if (pread(statistics_.get(), text.data(), text.size() - 1, 0) <= 0) {
    return std::nullopt;
  }
  std::array<std::int64_t, 3> pages{};
  char* next = text.data();
  for (std::int64_t& count : pages) {
    count = std::strtoll(next, &next, 10);
  }
  return (pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

}  // namespace ulpfuzz
