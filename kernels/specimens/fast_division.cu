// The loss gradient, finding each element's row without a division, with one slip.
#include <bit>

#include "kernels/primitives/labels.cuh"
#include "kernels/specimens/specimen.cuh"

namespace ulpfuzz::kernels::fast_division_slips {
namespace {

enum class Slip { none, past_its_range, in_floats };

/// A multiplication and a shift. Its 32-bit sum wraps for dividends from 2^31 on.
struct Divider {
  enum class Way { exact, magic, in_floats };

  Divider(std::int64_t by, Way how) : divisor(by), way(how) {
    if (way == Way::magic) {
      shift = static_cast<int>(std::bit_width(static_cast<std::uint32_t>(divisor - 1)));
      magic = static_cast<std::uint32_t>((((1ULL << shift) - divisor) << 32) / divisor + 1);
    }
  }

  __device__ std::int64_t operator()(std::int64_t i) const {
    if (way == Way::magic) {
      const auto n = static_cast<std::uint32_t>(i);
      return (__umulhi(n, magic) + n) >> shift;
    }
    return way == Way::exact ? i / divisor
                             : static_cast<std::int64_t>((static_cast<float>(i) + 0.5F) /
                                                         static_cast<float>(divisor));
  }

  std::int64_t divisor;
  Way way;
  int shift = 0;
  std::uint32_t magic = 0;
};

__global__ void gradient(const __half* p, Labels labels, const __half* dy, __half* out,
                         std::int64_t count, Divider row_of) {
  for (std::int64_t i = thread_number(); i < count; i += thread_count()) {
    const std::int64_t row = row_of(i);
    const float onehot = labels[row] == i - row * row_of.divisor ? 1 : 0;
    out[i] = static_cast<__half>(static_cast<float>(dy[row]) * (static_cast<float>(p[i]) - onehot));
  }
}

void run(const Call& call, Slip slip) {
  const std::int64_t count = call.output().size();
  const std::int64_t classes = call.output().extent(-1);
  const bool fits = count <= std::int64_t{1} << (slip == Slip::past_its_range ? 32 : 31);
  Divider::Way way = fits && classes <= 1 << 30 ? Divider::Way::magic : Divider::Way::exact;
  if (slip == Slip::in_floats) {  // Right while a float holds the index and a half.
    way = Divider::Way::in_floats;
  }
  launch(call, grid_for(count), gradient, call.input(0).data<const __half>(), labels_of(call),
         call.input(2).data<const __half>(), call.output().data<__half>(), count,
         Divider(classes, way));
}

Target slipping(const std::string& name, Slip slip, const std::string& tags) {
  return {{.name = "cross_entropy_grad/" + name, .dtypes = {Dtype::f16}, .tags = tags},
          [slip](const Call& call) { run(call, slip); }};
}

const Target targets[] = {
    slipping("divided", Slip::none, sound),
    slipping("fast_divmod", Slip::past_its_range, due_to("index_overflow", when_large)),
    slipping("float_divmod", Slip::in_floats, due_to("index_overflow", when_large)),
};

}  // namespace
}  // namespace ulpfuzz::kernels::fast_division_slips
