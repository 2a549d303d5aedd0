#include "harness/supervisor/diagnosis/threshold.hpp"

#include <algorithm>
#include <bit>

#include "core/case/dimensions.hpp"
#include "core/case/work.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/variations.hpp"
#include "harness/supervisor/cases/pacing.hpp"

namespace ulpfuzz {
namespace {

/// Past either of these, each experiment takes tens of milliseconds.
constexpr std::int64_t big_effort = 1 << 22;
constexpr std::int64_t big_span = 1 << 26;

/// Whether the case is a small view of a huge buffer: one that spans 64 times its elements.
bool is_view(const Case& test) { return largest_span(test) / 64 > largest_operand(test); }

/// Cases that differ in one number, from 1 up to that of the failing case.
struct Series {
  std::function<Case(std::int64_t)> at;
  std::int64_t top = 0;
  bool of_stride = false;
};

Series along_stride(const Case& test, const Signature& signature) {
  Series series{.of_stride = true};
  for (const auto side : {&Case::inputs, &Case::outputs}) {
    for (std::size_t i = 0; i < (test.*side).size(); ++i) {
      const Shape& steps = (test.*side)[i].layout.step;
      for (std::size_t axis = 0; axis < steps.size(); ++axis) {
        if (std::abs(steps[axis]) > series.top) {
          series.top = std::abs(steps[axis]);
          series.at = [=, &signature, sign = steps[axis] < 0 ? -1 : 1](std::int64_t step) {
            Case changed = test;
            Layout& layout = (changed.*side)[i].layout;
            layout.step[axis] = sign * step;
            layout = simplified(layout);
            derive_shapes(changed, signature);
            return changed;
          };
        }
      }
    }
  }
  return series;
}

Series along_extent(const Case& test, const Signature& signature, const Domain& domain) {
  const Shape extents = extents_of(test, signature);
  if (extents.empty()) {
    return {};
  }
  const auto place = static_cast<int>(std::ranges::max_element(extents) - extents.begin());
  const bool may_be_last = place == rank_of(extents) - 1 || !letters_of(signature).empty();
  const std::int64_t grain =
      may_be_last && extents[place] % domain.multiple_of == 0 ? domain.multiple_of : 1;
  return {
      [=, &signature](std::int64_t n) { return with_extent(test, signature, place, n * grain); },
      extents[place] / grain};
}

/// The last member for which `size` is at most `limit`, or 0.
template <class Size>
std::int64_t last_within(const Series& series, std::int64_t limit, Size size) {
  std::int64_t last = 0;
  for (auto step = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(series.top)); step > 0;
       step /= 2) {
    last += last + step <= series.top && size(series.at(last + step)) <= limit ? step : 0;
  }
  return last;
}

/// The likeliest last members to pass: the one that ends before the first wrong element, and those
/// that stay within 2^31, 2^32 and 2^30, in elements and in bytes, or within a grid.
std::vector<std::int64_t> edges_of(const Series& series, const Verdict& failure) {
  std::vector<std::int64_t> edges;
  if (failure.first_wrong > 0 && !series.of_stride) {
    edges.push_back(last_within(series, failure.first_wrong, [](const Case& test) {
      return element_count(test.outputs.front().shape);
    }));
  }
  const int width = bytes_of(series.at(1).dtype());
  for (const std::int64_t limit :
       {1LL << 31, 1LL << 32, (1LL << 31) / width, (1LL << 32) / width, 1LL << 30}) {
    edges.push_back(last_within(series, limit, largest_span));
  }
  for (std::int64_t blocks = 65535; blocks < series.top && series.top < 1 << 26; blocks *= 2) {
    edges.push_back(blocks);
  }
  return edges;
}

/// The multiple of the highest power of two that lies strictly between them.
std::int64_t roundest_between(std::int64_t low, std::int64_t high) {
  const auto unit = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(low ^ (high - 1)));
  return (high - 1) / unit * unit;
}

/// Narrows a range whose low end passes, or is 0, and whose high end fails.
class Bisection {
 public:
  Bisection(ExperimentRunner& lab, const Series& series, Experiment failure,
            std::function<void(const Experiment&)> on_smaller)
      : lab_(lab),
        series_(series),
        high_(series.top),
        failing_(std::move(failure)),
        on_smaller_(std::move(on_smaller)) {}

  std::optional<Threshold> run() {
    // Judging takes many times as long as running, so a fault that shows without it is chased
    // first.
    if (is_big(failing_.test, lab_.signature()) &&
        (shows_unjudged(failing_.test) || faults_below_the_top())) {
      narrow(false);
      if (low_ > 0 && !try_member(low_, true, 0)) {
        return result();
      }
    }
    narrow(true);
    return result();
  }

 private:
  [[nodiscard]] Experiment member(const Case& test, bool judged) const {
    return failing_.with(test).with(&Conditions::judged, judged);
  }

  bool shows_unjudged(const Case& test) { return lab_.fails(member(test, false)); }

  /// A count that wraps past 2^32 only leaves elements out, where one past 2^31 faults.
  bool faults_below_the_top() {
    const std::int64_t n = last_within(series_, 3 * (1LL << 30), largest_span);
    return n > 0 && n < high_ && shows_unjudged(series_.at(n)) && try_member(n, false, 0);
  }

  /// `fallback` is the low end if the member fails.
  bool try_member(std::int64_t n, bool judged, std::int64_t fallback) {
    const Experiment tried = member(series_.at(n), judged);
    const bool fails = lab_.fails(tried);
    (fails ? high_ : low_) = n;
    if (fails) {
      low_ = fallback;
      failing_ = tried;
      on_smaller_(failing_);
    }
    return fails;
  }

  void try_if_within(std::int64_t n, bool judged) {
    if (n > low_ && n < high_) {
      try_member(n, judged, low_);
    }
  }

  /// Kernels work in whole tiles, so the successor of a round size that passes often fails. That
  /// is worth a try where it needs no judging, or after a power of two. Failures are the costly
  /// tries: a fault costs a worker and may first hang, and wrong elements are slow to judge.
  void try_round(std::int64_t n, bool judged) {
    try_if_within(n, judged);
    if (low_ != n || high_ == n + 1) {
      return;
    }
    if (!judged || std::has_single_bit<std::uint64_t>(n)) {
      try_member(n + 1, judged, low_);
    } else if (!needs_judging(lab_.run(failing_).symptom) && shows_unjudged(series_.at(n + 1))) {
      try_member(n + 1, false, low_);
    }
  }

  /// Thresholds mostly lie at an edge or near one, so the search widens from there.
  void narrow(bool judged) {
    const std::vector<std::int64_t> edges = edges_of(series_, lab_.run(failing_));
    if (!is_big(failing_.test, lab_.signature()) && !needs_pacing(failing_.test, lab_.subject())) {
      try_if_within(high_ - 1, judged);  // Shrinking has mostly left it at the threshold.
    }
    for (const std::int64_t edge : edges) {
      try_if_within(edge, judged);
      try_if_within(edge + 1, judged);
    }
    const auto distance = [&](std::int64_t edge) {
      return std::min(std::abs(edge - low_), std::abs(edge - high_));
    };
    const std::int64_t edge = std::ranges::min(edges, {}, distance);
    // One try far from the edge rules out all the near ones.
    const std::int64_t reach = edge / 16;
    if (reach > 16) {
      try_if_within(edge >= high_ ? edge - reach : edge + reach, judged);
    }
    for (std::int64_t step = 16; distance(edge) < step && step < reach; step *= 16) {
      try_round(edge >= high_ ? edge - step : edge + step, judged);
    }
    while (high_ - low_ > 1) {
      try_round(roundest_between(low_, high_), judged);
    }
  }

  std::optional<Threshold> result() {
    if (low_ == 0 || !lab_.passes(member(series_.at(low_), true))) {
      return std::nullopt;
    }
    return Threshold{series_.at(low_), failing_, series_.of_stride};
  }

  ExperimentRunner& lab_;
  const Series& series_;
  std::int64_t low_ = 0;
  std::int64_t high_;
  Experiment failing_;
  std::function<void(const Experiment&)> on_smaller_;
};

}  // namespace

std::int64_t largest_span(const Case& test) {
  std::int64_t span = 0;
  for (const auto* operands : {&test.inputs, &test.outputs}) {
    for (const Operand& operand : *operands) {
      span = std::max(
          {span, storage_of(operand.shape, operand.layout).span, element_count(operand.shape)});
    }
  }
  return span;
}

bool is_big(const Case& test, const Signature& signature) {
  return effort_of(test, signature) > big_effort || largest_span(test) > big_span;
}

Case scaled_down_densely(const ExperimentRunner& lab, const Case& test, std::int64_t effort) {
  return scaled_down(is_view(test) ? made_contiguous(test) : test, lab.signature(),
                     *lab.subject().target, effort);
}

std::optional<Threshold> find_threshold(ExperimentRunner& lab, const Experiment& failing,
                                        const std::function<void(const Experiment&)>& on_smaller) {
  const Case& test = failing.test;
  const Series series = is_view(test) ? along_stride(test, lab.signature())
                                      : along_extent(test, lab.signature(), lab.domain());
  return series.top < 2 ? std::nullopt : Bisection(lab, series, failing, on_smaller).run();
}

}  // namespace ulpfuzz
