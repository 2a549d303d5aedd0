#include "oracles/screens/plan.hpp"

#include <algorithm>

#include "core/case/work.hpp"

namespace ulpfuzz::screens {
namespace {

/// Below this many terms, a kernel that serves many cases saves more than a fast one does.
constexpr double least_terms_to_specialise = 1 << 25;
/// Each kept array needs one or two kernels compiled.
constexpr std::size_t most_kept_arrays = 48;
/// The arguments of a launch take 4 KiB of the host's memory.
constexpr std::size_t most_launches = 8192;

class Planner {
 public:
  Planner(Window window, const Tensor& output) : window_(std::move(window)), output_(output) {}

  /// Without `is_final`, the launches have no addresses in the scratch memory, and only their costs
  /// are of use.
  Plan plan_for(const Region& region, bool is_final) {
    window_.stored.clear();
    Plan plan = planned(region, 0);
    if (!is_final) {
      return plan;
    }
    std::int64_t used = 0;
    for (const auto& [array, needed] : window_.needed) {
      window_.stored[array] = {needed, used};
      used += bytes_of(array, needed);
    }
    return planned(region, used);
  }

 private:
  [[nodiscard]] std::int64_t bytes_of(int array, const Region& region) const {
    constexpr double line = 256;
    const double bytes = region.weight() * window_.program[array].width * sizeof(double);
    return static_cast<std::int64_t>(std::ceil(std::min(bytes, 0x1p54) / line) * line);
  }

  /// Users come before what they read, so the launches are made last first.
  Plan planned(const Region& region, std::int64_t free_offset) {
    window_.needed.clear();
    Stages stages(window_, free_offset);
    Plan plan;
    const auto prepend = [&](std::vector<Launch> launches) {
      std::ranges::move(launches.rbegin(), launches.rend(), std::back_inserter(plan.launches));
    };
    prepend(stages.judging(region, output_));
    for (int array = window_.program.result; array >= 0; --array) {
      const auto needed = window_.needed.find(array);
      if (needed == window_.needed.end()) {
        continue;
      }
      if (window_.needed.size() > most_kept_arrays) {
        throw Unsupported();
      }
      const Array& own = window_.program[array];
      if (own.kind == Array::Kind::scan) {
        needed->second = needed->second.along(own.axes, {{}, own.shape});
      }
      const Stored stored =
          window_.stored.empty() ? Stored{needed->second} : window_.stored.at(array);
      plan.scratch_bytes += bytes_of(array, stored.region);
      prepend(stages.keeping(array, stored));
    }
    std::ranges::reverse(plan.launches);
    plan.scratch_bytes += stages.partial_bytes();
    for (Launch& launch : plan.launches) {
      launch.arguments.limits = window_.limits;
      plan.operations += launch.operations;
    }
    return plan;
  }

  Window window_;
  const Tensor& output_;
};

/// Halves the axis that repeats the least work, until a window fits.
Coordinates window_shape(Planner& planner, const Region& whole, unsigned fixed_axes,
                         std::int64_t most_bytes) {
  constexpr double useful_share = 0.85;  // Of the memory.
  constexpr double tolerance = 1.02;     // Earlier axes win ties, so that rows stay whole.
  Region window = whole;
  for (std::int64_t bytes = planner.plan_for(window, false).scratch_bytes; bytes > most_bytes;) {
    std::optional<Region> best;
    Plan best_plan;
    for (int axis = 0; axis < most_axes; ++axis) {
      if (window.count[axis] == 1 || (fixed_axes >> axis & 1U) != 0) {
        continue;
      }
      const Region half = window.along(axis, 0, divide_up(window.count[axis], 2));
      Plan plan = planner.plan_for(half, false);
      plan.operations /= half.weight();
      if (static_cast<double>(plan.scratch_bytes) < useful_share * static_cast<double>(bytes) &&
          (!best || plan.operations * tolerance < best_plan.operations)) {
        best = half;
        best_plan = std::move(plan);
      }
    }
    window = best ? *best : throw Unsupported();
    bytes = best_plan.scratch_bytes;
  }
  return window.count;
}

}  // namespace

Plan plan_of(const Problem& problem, int output, const Limits& limits,
             std::span<const Tensor> inputs, const Tensor& written,
             std::int64_t most_scratch_bytes) {
  const Program program = program_of(problem, output);
  const Region whole{{}, program[program.result].shape};
  if (whole.size() != element_count(problem.test.outputs[output].shape)) {
    throw Unsupported();
  }
  double terms = 0;
  double products = 0;
  for (int array = 0; array < program.size(); ++array) {
    const Array& own = program[array];
    const double count =
        Region{{}, own.kind == Array::Kind::fold ? program.common_shape(own.operands) : own.shape}
            .weight();
    terms = std::max(terms, count);
    products =
        std::max(products, own.kind == Array::Kind::fold && own.operands.size() == 2 ? count : 0);
  }
  Planner planner({program, inputs, limits, terms >= least_terms_to_specialise}, written);
  const int scan = scan_of_result(program);
  // Other windows may need a little more than the first.
  const traced::Grid windows(whole, window_shape(planner, whole, scan < 0 ? 0 : program[scan].axes,
                                                 most_scratch_bytes / 4 * 3));
  // The host's attention counts each term four times.
  Plan all{.host_seconds = program.host_seconds,
           .host_would_sample = 4 * products > static_cast<double>(sample_effort(problem.test))};
  for (std::int64_t number = 0; number < windows.size(); ++number) {
    Plan one = planner.plan_for(windows[number], true);
    if (one.scratch_bytes > most_scratch_bytes ||
        one.launches.size() * windows.size() > most_launches) {
      throw Unsupported();
    }
    std::ranges::move(one.launches, std::back_inserter(all.launches));
    all.scratch_bytes = std::max(all.scratch_bytes, one.scratch_bytes);
    all.operations += one.operations;
  }
  return all;
}

}  // namespace ulpfuzz::screens
