// The interface between the worker and the device that targets run on.
//
// A device maps fenced memory, fills and inspects buffers, and times calls. Filling and inspecting
// happen on the device, so only small summaries and the outputs that are judged reach the host.
// cuda/ implements this for NVIDIA GPUs, and cpu/ emulates a GPU. docs/cpu.md describes a port.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <ulpfuzz/abi.h>

#include "core/util/executor.hpp"
#include "harness/protocol/messages.hpp"
#include "harness/worker/devices/buffer.hpp"
#include "oracles/screens/device/arguments.hpp"

namespace ulpfuzz {

/// Work on the device failed, and the device is of no further use to this process.
class DeviceFault : public std::runtime_error {
 public:
  DeviceFault(Symptom symptom, const std::string& what)
      : std::runtime_error(what), symptom_(symptom) {}
  [[nodiscard]] Symptom symptom() const { return symptom_; }

 private:
  Symptom symptom_;
};

/// How many regions a framework's allocations may have at once. Each takes three times a fence's
/// width of addresses, or more.
inline constexpr std::size_t most_heap_regions = 128;

/// A range of addresses of which only the middle is mapped, with a fence on either side.
class Region {
 public:
  virtual ~Region() = default;

  /// Maps exactly `bytes`, a multiple of the device's granule. The contents are lost. Throws
  /// std::bad_alloc if the device has no room.
  virtual void resize(std::int64_t bytes) = 0;

  [[nodiscard]] virtual std::span<std::byte> mapped() const = 0;
};

/// What the timer saw of one call.
struct Lap {
  double seconds = 0;  ///< Until the work on the call's stream was done.
  /// How much longer the work on all other streams took. It is measured only for a held call; see
  /// `Device::hold_next_call`.
  double joining_seconds = 0;
  double host_seconds = 0;  ///< Until the call returned.
  bool waited = false;      ///< A held call did not return in time, so it waits for the device.
};

enum class StreamKind {
  non_blocking,  ///< No other stream is ordered with it. A device starts with this kind.
  blocking,      ///< Work on the default stream is ordered with it.
  default_stream,
};

/// Queues a generated kernel on the stream.
using ScreenKernel = std::function<void(const screens::Arguments&, std::int64_t blocks)>;

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual DeviceInfo info() const = 0;
  [[nodiscard]] virtual Limits limits() const = 0;

  /// The device's free memory. Returns nothing if the device uses the host's memory.
  [[nodiscard]] virtual std::optional<std::int64_t> free_bytes() const { return std::nullopt; }

  /// The unit of mapping, in bytes.
  [[nodiscard]] virtual std::int64_t granule() const = 0;
  virtual std::unique_ptr<Region> reserve() = 0;

  /// Memory with no fence, which is freed with its last owner. Throws std::bad_alloc.
  virtual std::shared_ptr<void> allocate(std::int64_t bytes) = 0;

  /// Poisons a buffer that is allocated during a call. The fill is finished when this returns, even
  /// if the stream is stalled, because the target may use the buffer on any stream.
  virtual void fill_now(const Buffer& buffer) = 0;

  /// Sets every slot. It may still be under way on the stream when this returns.
  virtual void fill(std::span<const Buffer> buffers) = 0;

  /// Compares every slot with what `fill` put there, on the device.
  virtual std::vector<Inspection> inspect(std::span<const Buffer> buffers) = 0;

  /// A box of elements, packed, in host memory that is valid until this thread's next call.
  /// Called from many threads.
  virtual const void* fetch(int thread, const View& view, const Box& box) = 0;

  /// Loads a compiled kernel of the screen. Throws Unavailable or std::bad_alloc.
  virtual ScreenKernel load_screen(const std::string& file) = 0;

  /// The most multiply-adds that a generated kernel can do.
  [[nodiscard]] virtual double f64_operations_per_second() const = 0;

  /// Queues a copy on the stream.
  virtual void copy(void* destination, const void* source, std::int64_t bytes) = 0;

  /// Waits for all work, on every stream. Throws DeviceFault.
  virtual void synchronise() = 0;

  virtual void start_timer() = 0;
  /// Synchronises, and returns the seconds that the work since `start_timer` took.
  virtual double stop_timer() = 0;
  [[nodiscard]] virtual Lap last_lap() const = 0;

  /// Has the next `start_timer` empty the cache and hold every stream back until `stop_timer`, so
  /// that the time to queue the work does not count. The hold ends after `patience_seconds`, in
  /// case the call waits for the device. Throws std::bad_alloc.
  virtual void hold_next_call(double patience_seconds) = 0;

  /// Without streams, all work is done by the time that a call returns, and the next five functions
  /// do nothing.
  [[nodiscard]] virtual bool has_streams() const { return false; }

  /// Chooses what "the stream" is from now on. The device must be idle.
  virtual void use_stream(StreamKind /*kind*/) {}

  /// Keeps the stream busy until the next call has returned or `inspect` is called, and then for
  /// long enough that work on any other stream overtakes it. The stall ends after
  /// `patience_seconds`, in case the call waits for the stream.
  virtual void stall(double /*patience_seconds*/) {}

  /// If the stream is stalled, lets it go on, and waits for it.
  virtual void end_stall() {}

  /// True from `stall` until something lets the stream go on, whether or not the patience is over.
  [[nodiscard]] virtual bool is_stalled() const { return false; }

  /// Whether the stream is stalled, and the patience is not over.
  [[nodiscard]] virtual bool is_held_back() const { return false; }

  [[nodiscard]] virtual void* stream() const = 0;

  /// Runs a kernel that the host compiler built, with its threads in an order that the seed gives.
  /// Throws std::runtime_error if it cannot.
  virtual void launch(const ulpfuzz_launch& launch, std::uint64_t seed, bool clears_shared) = 0;
};

std::unique_ptr<Device> open_cpu_device(Executor& executor);

/// Throws Unavailable, saying why, if there is no such GPU or no driver.
std::unique_ptr<Device> open_cuda_device(int ordinal, int threads);

}  // namespace ulpfuzz
