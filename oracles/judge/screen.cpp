#include "oracles/judge/screen.hpp"

#include <mutex>

#include "oracles/judge/float_screen.hpp"
#include "oracles/judge/integer_screen.hpp"

namespace ulpfuzz {
namespace {

class HostScreen {
 public:
  HostScreen(const Op& op, const Problem& problem, const Standard& standard, Outputs& outputs)
      : op_(op), problem_(problem), standard_(standard), outputs_(outputs) {}

  /// Returns how many outputs it has done: `first`, and any before `end` that share its work.
  int screen_from(int first, int end) {
    const std::vector<Operand>& all = problem_.test.outputs;
    return with_screen_type(problem_.test, all[first], [&]<class Real>(Real) {
      const Companion<Real> own = companion<Real>(first);
      const auto is_alike = []<class Other>(Other) { return std::is_same_v<Other, Real>; };
      std::vector<Companion<Real>> others;
      for (int i = first + 1; i < end && with_screen_type(problem_.test, all[i], is_alike); ++i) {
        others.push_back(companion<Real>(i));
      }
      if (!others.empty() && own.formula->evaluate_together(problem_, own.with_sink, others)) {
        return 1 + static_cast<int>(others.size());
      }
      own.formula->evaluate_all(problem_, own.with_sink);
      return 1;
    });
  }

  Tally total;

 private:
  template <class Real>
  Companion<Real> companion(int output) {
    return {&op_.oracle(problem_.test.outputs[output]).formula<Real>(),
            [this, output](int thread, const auto& work) {
              std::conditional_t<std::is_integral_v<Real>, IntegerScreen, FloatScreen<Real>> sink(
                  problem_.test, standard_, outputs_, output, thread);
              work(sink);
              const std::scoped_lock lock(mutex_);
              total.merge(sink.tally());
            }};
  }

  const Op& op_;
  const Problem& problem_;
  const Standard& standard_;
  Outputs& outputs_;
  std::mutex mutex_;
};

}  // namespace

Tally screen(const Op& op, const Problem& problem, const Standard& standard, Outputs& outputs) {
  const std::vector<Operand>& all = problem.test.outputs;
  const std::vector<std::optional<Tally>> on_device =
      screen_on_device(op, problem, standard, outputs);
  HostScreen host(op, problem, standard, outputs);
  for (int done = 0; done < std::ssize(all);) {
    const auto end = std::find_if(on_device.begin() + done, on_device.end(),
                                  [](const auto& tally) { return tally.has_value(); });
    if (on_device[done]) {
      host.total.merge(*on_device[done++]);
    } else {
      done += host.screen_from(done, static_cast<int>(end - on_device.begin()));
    }
  }
  Counts& counts = host.total.counts;
  for (const Operand& output : all) {
    counts.elements += element_count(output.shape);
  }
  counts.unsampled = counts.elements - counts.checked - counts.excused;
  return std::move(host.total);
}

Tally screen_output(const Op& op, const Problem& problem, const Standard& standard,
                    Outputs& outputs, int output) {
  HostScreen host(op, problem, standard, outputs);
  host.screen_from(output, output + 1);
  return std::move(host.total);
}

Rechecked screen_element(const Op& op, const Problem& problem, const Standard& standard,
                         Outputs& outputs, int output, std::int64_t index, int thread) {
  const Operand& own = problem.test.outputs[output];
  if (is_integer(own.dtype)) {
    IntegerScreen sink(problem.test, standard, outputs, output, thread);
    op.oracle(own).formula<std::int64_t>().evaluate_one(problem, index, sink);
    return {sink.tally(), {}, static_cast<double>(wrap_integer(own.dtype, sink.bits_at(index)))};
  }
  FloatScreen<double> sink(problem.test, standard, outputs, output, thread);
  op.oracle(own).formula<double>().evaluate_one(problem, index, sink);
  return {sink.tally(), sink.single_truth(), decode(format_of(own.dtype), sink.bits_at(index))};
}

Tally screen_given(const Case& test, const Standard& standard, Outputs& outputs, int output,
                   std::int64_t index, const Expected<double>& expected) {
  FloatScreen<double> sink(test, standard, outputs, output, 0);
  sink.open({index, 1});
  sink.take({index, 1}, expected);
  return sink.tally();
}

}  // namespace ulpfuzz
