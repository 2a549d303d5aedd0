// Targets that go wrong in each way that the harness must survive and name, on either device.
#include <cfenv>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <ulpfuzz/kernel.hpp>

namespace {

using ulpfuzz::Call;
using ulpfuzz::Dtype;
using ulpfuzz::Target;

enum class Slip {
  none,
  skips_last,
  writes_past_end,
  writes_before_start,
  reads_past_end,
  wraps_index,
  changes_input,
  drops_nan,
  one_ulp_high,
};

/// `max(a, b)`, with one slip.
template <class T>
__global__ void maximum(T* a, const T* b, T* out, std::int64_t count, Slip slip) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const bool last = i == count - 1;
  if (i >= count || (last && slip == Slip::skips_last)) {
    return;
  }
  T result = a[i] > b[i] || (a[i] != a[i] && slip != Slip::drops_nan) ? a[i] : b[i];
  if (last && slip == Slip::reads_past_end) {
    result += 0 * a[count];
  }
  if (last && slip == Slip::one_ulp_high) {
    result = static_cast<T>(std::nextafter(static_cast<float>(result), 1e30F));
  }
  out[i] = result;
  if (last && slip == Slip::writes_past_end) {
    out[count] = result;
  } else if (last && slip == Slip::writes_before_start) {
    out[-1] = result;
  } else if (last && slip == Slip::wraps_index) {
    out[i - (std::int64_t{1} << 31)] = result;
  } else if (last && slip == Slip::changes_input) {
    a[i] = a[i] == 1 ? 2 : 1;
  }
}

/// Takes many seconds on either device, but cannot keep a GPU for ever.
__global__ void spin(float* out) {
  float value = 3;
  for (int i = 0; i < 1'000'000'000; ++i) {
    value = 1 + 7 / value;
  }
  *out = value;
}

/// A scan of one line in place, with no barrier between a step's reads and its writes.
__global__ void unsynchronised_scan(const float* x, float* out) {
  __shared__ double sums[1024];
  const unsigned me = threadIdx.x;
  sums[me] = x[me];
  for (unsigned reach = 1; reach < blockDim.x; reach *= 2) {
    __syncthreads();
    sums[me] += me >= reach ? sums[me - reach] : 0;
  }
  out[me] = static_cast<float>(sums[me]);
}

template <class T = float>
void run(const Call& call, Slip slip = Slip::none, T* out = nullptr) {
  const std::int64_t count = call.output().size();
  ulpfuzz::launch(call, {dim3((count + 255) / 256), dim3(256)}, maximum<T>, call.input(0).data<T>(),
                  call.input(1).data<T>(), out != nullptr ? out : call.output().data<T>(), count,
                  slip);
}

constexpr ulpfuzz::Domain small = {.max_elements = 1 << 16, .same_shapes_only = true};

Target target(const std::string& name, std::function<void(const Call&)> body,
              ulpfuzz::Domain domain = small) {
  return {{.name = "maximum/" + name, .dtypes = {Dtype::f32}, .domain = domain}, std::move(body)};
}

Target slipping(const std::string& name, Slip slip) {
  return target(name, [slip](const Call& call) { run(call, slip); });
}

/// Does `trouble` only for a remainder of 3, so that other cases go on to pass.
Target now_and_then(const std::string& name, void (*trouble)(const Call&)) {
  return target(name, [trouble](const Call& call) {
    if (call.output().size() % 8 == 3) {
      trouble(call);
    }
    run(call);
  });
}

Target sometimes(const std::string& name, Slip slip) {
  return target("sometimes_" + name, [slip](const Call& call) {
    run(call, call.output().size() % 8 == 3 ? slip : Slip::none);
  });
}

int calls = 0;

Target wrong_once(const std::string& name, int number) {
  return target("wrong_in_" + name + "_call", [number](const Call& call) {
    const bool is_due = call.output().size() % 8 == 3 && calls++ == number;
    run(call, is_due ? Slip::one_ulp_high : Slip::none);
  });
}

void wait_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

const Target targets[] = {
    slipping("sound", Slip::none),
    slipping("skips_last", Slip::skips_last),
    slipping("writes_past_end", Slip::writes_past_end),
    slipping("writes_before_start", Slip::writes_before_start),
    slipping("reads_past_end", Slip::reads_past_end),
    slipping("wraps_index", Slip::wraps_index),
    slipping("changes_input", Slip::changes_input),
    slipping("drops_nan", Slip::drops_nan),
    slipping("one_ulp_high", Slip::one_ulp_high),
    {{.name = "maximum/skips_last_i8", .dtypes = {Dtype::i8}, .domain = small},
     [](const Call& call) { run<std::int8_t>(call, Slip::skips_last); }},
    target("ignores_strides", [](const Call& call) { run(call); },
           {.max_elements = 1 << 16, .same_shapes_only = true, .strides = true}),
    target("overruns_workspace",
           [](const Call& call) {
             run(call, Slip::writes_past_end, call.workspace<float>(call.output().size()));
             run(call);
           }),
    target("right_only_once",
           [](const Call& call) { run(call, calls++ == 0 ? Slip::none : Slip::one_ulp_high); }),
    target("slow",
           [](const Call& call) {
             wait_for(static_cast<double>(call.output().size()) * 1e-7);
             run(call);
           },
           {.max_elements = 1 << 26, .same_shapes_only = true}),
    target("wrong_when_big",
           [](const Call& call) {
             const bool big = call.output().size() > 1 << 20 && call.output().size() < 1 << 22;
             run(call, big ? Slip::one_ulp_high : Slip::none);
           },
           {.max_elements = 1 << 23, .same_shapes_only = true}),
    target("stops_early",
           [](const Call& call) {
             run(call, call.output().size() > 1 << 23 ? Slip::skips_last : Slip::none);
           },
           {.max_elements = 1 << 24, .same_shapes_only = true}),
    sometimes("high", Slip::one_ulp_high),
    sometimes("skips_last", Slip::skips_last),
    sometimes("writes_past_end", Slip::writes_past_end),
    sometimes("changes_input", Slip::changes_input),
    wrong_once("first", 0),
    wrong_once("second", 1),
    now_and_then("changes_rounding", [](const Call&) { std::fesetround(FE_UPWARD); }),
    now_and_then("segfaults", [](const Call&) { std::raise(SIGSEGV); }),
    now_and_then("aborts",
                 [](const Call&) {
                   std::fputs("assertion <b>x</b> failed\n", stderr);
                   std::abort();
                 }),
    now_and_then("exits", [](const Call&) { std::exit(0); }),
    now_and_then("hangs", [](const Call&) { wait_for(1e6); }),
    now_and_then(
        "spins",
        [](const Call& call) { ulpfuzz::launch(call, {}, spin, call.output().data<float>()); }),
    now_and_then("throws", [](const Call&) { throw std::runtime_error("no plan for \xff this"); }),
    now_and_then("launches_too_wide",
                 [](const Call& call) {
                   ulpfuzz::launch(call, {dim3(1, 65536), dim3(1)}, maximum<float>, nullptr,
                                   nullptr, nullptr, 0, Slip::none);
                 }),
    now_and_then("floods", [](const Call&) { std::puts(std::string(1 << 20, 'x').c_str()); }),
    now_and_then("declines", [](const Call&) { throw ulpfuzz::Declined("not this remainder"); }),
    now_and_then("wants_memory",
                 [](const Call&) { throw ulpfuzz::OutOfMemory("the pool is full"); }),
    {{.name = "maximum/one_bad_variant",
      .dtypes = {Dtype::f32},
      .domain = small,
      .variants = {"128", "Wide"}},
     [](const Call& call) { run(call, call.variant() == 1 ? Slip::skips_last : Slip::none); }},
    {{.name = "maximum/wrong_then_full_i8", .dtypes = {Dtype::i8}, .domain = small},
     [](const Call& call) {
       if (calls++ > 0) {
         throw ulpfuzz::OutOfMemory("no room for a second call");
       }
       run<std::int8_t>(call, Slip::skips_last);
     }},
    {{.name = "cumsum/unsynchronised",
      .dtypes = {Dtype::f32},
      .domain = {.min_rank = 1, .max_rank = 1, .max_elements = 1024}},
     [](const Call& call) {
       ulpfuzz::launch(call, {dim3(1), dim3(call.output().size())}, unsynchronised_scan,
                       call.input().data<float>(), call.output().data<float>());
     }},
    {{.name = "maximum/even_only",
      .dtypes = {Dtype::f32},
      .domain = small,
      .accepts = [](const Call& call) { return call.output().size() % 2 == 0; }},
     [](const Call& call) {
       run(call, call.output().size() % 2 == 0 ? Slip::none : Slip::skips_last);
     }},
};

}  // namespace
