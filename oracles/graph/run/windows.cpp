#include "oracles/graph/run/windows.hpp"

#include "core/case/work.hpp"
#include "oracles/evaluate/sample.hpp"

namespace ulpfuzz::traced {
namespace {

/// Empty if every window is judged.
std::vector<std::int64_t> sampled_windows(const Problem& problem, const Region& whole,
                                          const Grid& windows, double terms) {
  if (problem.focus != nullptr) {
    const auto span = [&](std::int64_t number) {
      const Placement placement = Placement::of(windows[number], whole);
      Range range{placement.offset, 1};
      for (int axis = 0; axis < most_axes; ++axis) {
        range.count += (placement.count[axis] - 1) * placement.strides[axis];
      }
      return range;
    };
    return sample_of(problem, {windows.size(), max_size, terms, span});
  }
  if (!problem.may_sample || terms <= static_cast<double>(sample_effort(problem.test))) {
    return {};
  }
  std::vector<std::int64_t> chosen = sample_of(problem, {windows.size(), max_size, terms});
  for (const std::int64_t index : {(1LL << 31) - 1, 1LL << 31, (1LL << 32) - 1, 1LL << 32}) {
    if (index < whole.size()) {
      chosen.push_back(windows.number_of(element_at(whole.count, index).first));
    }
  }
  std::ranges::sort(chosen);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return chosen;
}

/// `results` are numbers in `nodes`, and all have one shape.
template <class Real>
void visit_windows(const Setting<Real>& setting, std::span<const int> nodes,
                   const std::vector<int>& results, const TakeWindow<Real>& take) {
  const auto parts_of = [&](const Region& window) {
    std::vector<Part> parts;
    parts.reserve(results.size());
    for (const int result : results) {
      parts.push_back({nodes[result], window});
    }
    return parts;
  };
  const auto plan_for = [&](const Region& window) { return setting.full_plan(parts_of(window)); };
  const Region whole = setting.schedule.whole(nodes[results.front()]);
  const Grid windows(whole, fitted_shape(whole, all_axes, 0, plan_for));
  const std::vector<std::int64_t> chosen =
      sampled_windows(setting.problem, whole, windows, plan_for(whole).terms);
  std::vector<Evaluator<Real>> evaluators;
  evaluators.reserve(setting.problem.executor.threads());
  for (int thread = 0; thread < setting.problem.executor.threads(); ++thread) {
    evaluators.emplace_back(setting, thread);
  }
  const std::int64_t tasks = chosen.empty() ? windows.size() : std::ssize(chosen);
  setting.problem.executor.for_each(tasks, [&](std::int64_t task, int thread) {
    const Region window = windows[chosen.empty() ? task : chosen[task]];
    const std::vector<SharedBlock<Real>> blocks = evaluators[thread].blocks(parts_of(window));
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      take(thread, results[i], window, blocks[i]);
    }
  });
}

}  // namespace

template <class Real>
void for_each_window(Setting<Real>& setting, std::span<const int> nodes,
                     const TakeWindow<Real>& take) {
  std::vector<Part> parts;
  std::vector<int> numbers;
  std::map<Coordinates, std::vector<int>> by_shape;
  for (int result = 0; result < std::ssize(nodes); ++result) {
    if (const Region whole = setting.schedule.whole(nodes[result]); whole.size() > 0) {
      parts.push_back({nodes[result], whole});
      numbers.push_back(result);
      by_shape[whole.count].push_back(result);
    }
  }
  const Plan plan = setting.full_plan(parts);
  const bool fits = plan.memory <= 2 * most_held_elements && plan.largest <= most_held_elements;
  if (fits && (by_shape.size() > 1 || plan.largest <= preferred_elements)) {
    setting.problem.executor.for_each(1, [&](std::int64_t /*task*/, int thread) {
      const std::vector<SharedBlock<Real>> blocks = Evaluator<Real>(setting, thread).blocks(parts);
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        take(thread, numbers[i], parts[i].region, blocks[i]);
      }
    });
    return;
  }
  // Weights are read again for every window.
  setting.reader.remember_inputs(std::llround(std::min(plan.terms / 8, 0x1p20)));
  if (!fits) {
    keep_long_folds(setting, parts);
  }
  for (const auto& [shape, results] : by_shape) {
    visit_windows(setting, nodes, results, take);
  }
}

template void for_each_window(Setting<double>&, std::span<const int>, const TakeWindow<double>&);
template void for_each_window(Setting<Extended>&, std::span<const int>,
                              const TakeWindow<Extended>&);

}  // namespace ulpfuzz::traced
