#include "harness/worker/bench/calibration.hpp"

#include <algorithm>

#include "harness/worker/bench/series.hpp"

namespace ulpfuzz {
namespace {

/// The copy is far larger than the caches, and takes long enough that its launch does not count.
constexpr std::int64_t gpu_copy_bytes = std::int64_t{1} << 30;
constexpr std::int64_t cpu_copy_bytes = std::int64_t{1} << 26;

/// Enough samples for a steady median. A slow device stops early, after `most_seconds`.
constexpr int copies = 21;
constexpr int least_copies = 3;
constexpr double most_seconds = 0.1;

template <class Work>
Lap time_work(Device& device, Work work) {
  device.hold_next_call(least_patience_seconds);
  device.start_timer();
  work();
  device.stop_timer();
  return device.last_lap();
}

template <class Work>
double median_seconds(Device& device, Work work) {
  work();
  device.synchronise();
  Series series;
  const Clock::time_point start = Clock::now();
  while (series.size() < copies &&
         (series.size() < least_copies || seconds_since(start) < most_seconds)) {
    series.add({time_work(device, work).seconds}, false);
  }
  return statistics_of(series.sampling().samples).median;
}

double copy_seconds(Device& device, std::int64_t bytes) {
  const std::shared_ptr<void> source = device.allocate(bytes);
  const std::shared_ptr<void> destination = device.allocate(bytes);
  // Memory that was never written may be one shared page of zeros.
  device.fill_now({.view = view_over(source.get(), Dtype::i64, {bytes / 8}, {1}),
                   .poison = poison_for(Dtype::f64, Round::against_upper_fence)});
  return median_seconds(device, [&] { device.copy(destination.get(), source.get(), bytes); });
}

}  // namespace

Lap time_nothing(Device& device) {
  return time_work(device, [] {});
}

Calibration calibrate(const WorkerContext& context) {
  Device& device = context.device;
  const std::int64_t usual = device.info().kind() == "cpu" ? cpu_copy_bytes : gpu_copy_bytes;
  // The source and the destination each get at most half of the memory, in whole 8-byte words.
  const std::int64_t bytes = std::min(usual, context.arena.limit() / 16 * 8);
  Calibration calibration{.limits = device.limits()};
  try {
    calibration.empty_seconds = median_seconds(device, [] {});
    if (bytes > 0) {
      calibration.copy_bytes_per_second =
          static_cast<double>(2 * bytes) / copy_seconds(device, bytes);
      calibration.copy_bytes = 2 * bytes;
    }
  } catch (const std::bad_alloc&) {
    return calibration;  // Small cases may still fit, and are shown without their share.
  }
  return calibration;
}

}  // namespace ulpfuzz
