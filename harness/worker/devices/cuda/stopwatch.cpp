#include "harness/worker/devices/cuda/stopwatch.hpp"

#include <utility>

#include "harness/worker/devices/cuda/driver.hpp"
#include "harness/worker/devices/cuda/kernels.hpp"

namespace ulpfuzz {
namespace {

/// A flush reads this many times the cache's size, because the cache is not strictly LRU.
constexpr std::int64_t caches_swept = 3;

/// The driver's context-wide events, which also cover streams that a target creates itself.
struct Context {
  static constexpr int since = 12050;

  Context() {
    check_driver(driver_function<decltype(&cuCtxGetCurrent)>("cuCtxGetCurrent")(&handle),
                 "looking for the context");
  }

  CUcontext handle = nullptr;
  decltype(&cuCtxWaitEvent) wait = driver_function<decltype(wait)>("cuCtxWaitEvent", since);
  decltype(&cuCtxRecordEvent) record = driver_function<decltype(record)>("cuCtxRecordEvent", since);
};

const Context& context() {
  static const Context current;
  return current;
}

/// A fault in the target also makes these driver calls fail, so such a fault is reported first.
void check_event(CUresult result) {
  if (result != CUDA_SUCCESS) {
    check(cudaDeviceSynchronize());
    check_driver(result, "ordering the streams around a timed call");
  }
}

}  // namespace

CudaStopwatch::Gear::Gear(std::int64_t cache_bytes)
    : sweep_bytes(caches_swept * cache_bytes),
      sweep(device_memory(sweep_bytes)),
      gate(pinned_memory(sizeof(Gate))) {
  check(cudaMemset(sweep.get(), 0, sweep_bytes));
  check(cudaDeviceSynchronize());
}

void CudaStopwatch::hold_next(double patience_seconds) {
  if (!gear_) {
    context();
    gear_.emplace(cache_bytes_);
  }
  patience_seconds_ = patience_seconds;
}

void CudaStopwatch::start(cudaStream_t stream) {
  stream_ = stream;
  if (patience_seconds_) {
    auto* const gate = static_cast<Gate*>(gear_->gate.get());
    gate->is_open = 0;
    gate->gave_up = 0;
    enqueue_cache_sweep(gear_->sweep.get(), gear_->sweep_bytes, stream_);
    enqueue_gate(gate, *patience_seconds_, 0, stream_);
    check(cudaGetLastError());
    check(cudaEventRecord(gear_->opened.get(), stream_));
    check_event(context().wait(context().handle, gear_->opened.get()));
  }
  check(cudaEventRecord(started_.get(), stream_));
  called_ = Clock::now();
}

void CudaStopwatch::stop() {
  lap_ = {.host_seconds = seconds_since(called_)};
  const bool held = std::exchange(patience_seconds_, std::nullopt).has_value();
  Gate* const gate = held ? static_cast<Gate*>(gear_->gate.get()) : nullptr;
  check(cudaEventRecord(stopped_.get(), stream_));
  if (held) {
    check_event(context().record(context().handle, gear_->everything.get()));
    check(cudaStreamWaitEvent(stream_, gear_->everything.get()));
    check(cudaEventRecord(gear_->all_stopped.get(), stream_));
    gate->is_open = 1;
  }
  check(cudaDeviceSynchronize());
  lap_.seconds = seconds_until(stopped_);
  if (held) {
    lap_.joining_seconds = seconds_until(gear_->all_stopped) - lap_.seconds;
    lap_.waited = gate->gave_up != 0;
  }
}

double CudaStopwatch::seconds_until(const Event& event) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, started_.get(), event.get()));
  return milliseconds / 1e3;
}

}  // namespace ulpfuzz
