// A sum over the last axis in three launches, with atomics on workspace, and one slip.
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::split_sum_slips {
namespace {

enum class Slip { none, no_clearing, default_stream };

constexpr std::int64_t chunk_length = 64;

__global__ void clear(double* totals, std::int64_t rows) {
  for (std::int64_t row = thread_number(); row < rows; row += thread_count()) {
    totals[row] = 0;
  }
}

__global__ void add_chunks(const float* x, double* totals, std::int64_t rows, std::int64_t width) {
  const std::int64_t chunks = (width + chunk_length - 1) / chunk_length;
  for (std::int64_t item = thread_number(); item < rows * chunks; item += thread_count()) {
    const std::int64_t row = item / chunks;
    const std::int64_t first = item % chunks * chunk_length;
    double sum = 0;
    for (std::int64_t i = first; i < first + chunk_length && i < width; ++i) {
      sum += x[row * width + i];
    }
    atomicAdd(totals + row, sum);
  }
}

__global__ void narrow(const double* totals, float* out, std::int64_t rows) {
  for (std::int64_t row = thread_number(); row < rows; row += thread_count()) {
    out[row] = static_cast<float>(totals[row]);
  }
}

void run(const Call& call, Slip slip) {
  const std::int64_t rows = call.output().size();
  const std::int64_t width = call.input().extent(-1);
  auto* const totals = call.workspace<double>(rows);
  if (slip != Slip::no_clearing) {
    launch(call, grid_for(rows), clear, totals, rows);
  }
  launch(call, grid_for(rows * (width / chunk_length + 1)), add_chunks,
         call.input().data<const float>(), totals, rows, width);
#ifdef __CUDACC__
  if (slip == Slip::default_stream) {
    narrow<<<grid_for(rows).grid, block_threads>>>(totals, call.output().data<float>(), rows);
    return;
  }
#endif
  launch(call, grid_for(rows), narrow, totals, call.output().data<float>(), rows);
}

Target slipping(const std::string& name, Slip slip, const std::string& tags) {
  return in_f32("sum/" + name, tags, [slip](const Call& call) { run(call, slip); },
                {.last_axis_only = true});
}

const Target targets[] = {
    slipping("split", Slip::none, sound),
    slipping("stale_workspace", Slip::no_clearing, due_to("uninitialised")),
    slipping("wrong_stream", Slip::default_stream, due_to("race", on_a_gpu)),
};

}  // namespace
}  // namespace ulpfuzz::kernels::split_sum_slips
