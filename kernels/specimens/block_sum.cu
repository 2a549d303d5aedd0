// A sum over the last axis by blocks, with vector loads, shuffles and shared memory, and one slip.
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::block_sum_slips {
namespace {

enum class Slip {
  none,
  drops_tail,
  drops_lone_pack,
  checks_only_base,
  checks_only_width,
  uncapped_grid,
  no_grid_loop,
  no_barrier_before_read,
  no_barrier_before_reuse,
  barrier_in_branch,
  reads_idle_slots,
  shuffles_from_16,
  mask_of_32,
  half_partials,
  skips_empty,
};

constexpr int most_threads = 128;
constexpr int most_waves = most_threads / wave_width;
constexpr int rows_a_block = 2;
constexpr std::int64_t most_grid_y = 65535;

__device__ double thread_sum(const float* x, const float* row, std::int64_t width, Slip slip) {
  bool packed = holds_packs(row);
  if (slip == Slip::checks_only_base || slip == Slip::checks_only_width) {
    packed = slip == Slip::checks_only_base ? holds_packs(x) : width % 4 == 0;
  }
  const std::int64_t packs = packed ? width / 4 : 0;
  // A bound of `packs - 1` for the tiles loses a last tile that holds one pack alone.
  const std::int64_t tiles_end = slip == Slip::drops_lone_pack && packs > 1 ? packs - 1 : packs;
  double sum = 0;
  for (std::int64_t tile = 0; tile < tiles_end; tile += blockDim.x) {
    if (const std::int64_t i = tile + threadIdx.x; i < packs) {
      for (const float term : load_pack(row + 4 * i).at) {
        sum += term;
      }
    }
  }
  for (std::int64_t i = 4 * packs + threadIdx.x;
       i < width && !(slip == Slip::drops_tail && packs > 0); i += blockDim.x) {
    sum += row[i];
  }
  return sum;
}

__device__ double wave_sum(double sum, Slip slip) {
  const WaveMask mask = slip == Slip::mask_of_32 ? 0xffffffffU : whole_wave;
  for (int distance = slip == Slip::shuffles_from_16 ? 16 : wave_width / 2; distance > 0;
       distance /= 2) {
    sum += __shfl_down_sync(mask, sum, distance);
  }
  return sum;
}

__device__ void sum_row(const float* x, float* out, std::int64_t row, std::int64_t width,
                        Slip slip) {
  __shared__ double partials[most_waves];
  const double sum = wave_sum(thread_sum(x, x + row * width, width, slip), slip);
  if (threadIdx.x % wave_width == 0) {
    partials[threadIdx.x / wave_width] =
        slip == Slip::half_partials ? static_cast<float>(static_cast<__half>(sum)) : sum;
  }
  if (slip != Slip::no_barrier_before_read) {
    __syncthreads();
  }
  if (threadIdx.x == 0) {
    double total = 0;
    for (unsigned wave = 0;
         wave < (slip == Slip::reads_idle_slots ? most_waves : blockDim.x / wave_width); ++wave) {
      total += partials[wave];
    }
    out[row] = static_cast<float>(total);
  }
  if (slip != Slip::no_barrier_before_reuse &&
      (slip != Slip::barrier_in_branch || threadIdx.x < width)) {
    __syncthreads();
  }
}

__global__ void block_sum(const float* x, float* out, std::int64_t rows, std::int64_t width,
                          Slip slip) {
  const std::int64_t step =
      slip == Slip::no_grid_loop ? rows : std::int64_t{gridDim.y} * rows_a_block;
  for (std::int64_t first = std::int64_t{blockIdx.y} * rows_a_block; first < rows; first += step) {
    for (std::int64_t row = first; row < first + rows_a_block && row < rows; ++row) {
      sum_row(x, out, row, width, slip);
    }
  }
}

void run(const Call& call, Slip slip) {
  const std::int64_t rows = call.output().size();
  const std::int64_t width = call.input().extent(-1);
  if ((slip == Slip::skips_empty ? call.input().size() : rows) == 0) {
    return;
  }
  const std::int64_t wanted = (rows + rows_a_block - 1) / rows_a_block;
  const std::int64_t blocks = slip == Slip::uncapped_grid ? wanted : std::min(wanted, most_grid_y);
  launch(call, {dim3(1, blocks), dim3(width > 256 ? most_threads : wave_width)}, block_sum,
         call.input().data<const float>(), call.output().data<float>(), rows, width, slip);
}

Target slipping(const std::string& name, Slip slip, const std::string& tags = anywhere) {
  return in_f32("sum/" + name, tags, [slip](const Call& call) { run(call, slip); },
                {.max_elements = 1 << 19, .last_axis_only = true, .offsets = true, .empty = true});
}

const Target targets[] = {
    slipping("block", Slip::none, sound),
    slipping("vector_tail", Slip::drops_tail, due_to("tail")),
    slipping("lone_last_pack", Slip::drops_lone_pack, due_to("tail")),
    slipping("misaligned_row", Slip::checks_only_base, due_to("alignment")),
    slipping("misaligned_base", Slip::checks_only_width, due_to("alignment")),
    slipping("grid_limit", Slip::uncapped_grid, due_to("launch_limit")),
    slipping("grid_clamped", Slip::no_grid_loop, due_to("launch_limit")),
    slipping("missing_barrier", Slip::no_barrier_before_read, due_to("race", by_thread_order)),
    slipping("shared_reuse", Slip::no_barrier_before_reuse, due_to("race", by_thread_order)),
    slipping("divergent_barrier", Slip::barrier_in_branch, due_to("race", by_thread_order)),
    slipping("stale_shared", Slip::reads_idle_slots, due_to("uninitialised", by_thread_order)),
    slipping("wave_of_32", Slip::shuffles_from_16, due_to("wave_width", in_wide_waves)),
    slipping("mask_of_32", Slip::mask_of_32, due_to("wave_width", in_wide_waves)),
    slipping("half_partials", Slip::half_partials, due_to("narrow_accumulator")),
    slipping("empty_input", Slip::skips_empty),
};

}  // namespace
}  // namespace ulpfuzz::kernels::block_sum_slips
