#include "oracles/judge.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

template <class Real>
class WritingSink final : public Sink<Real> {
 public:
  WritingSink(int output, Dtype dtype, const ExactWriter& write)
      : output_(output), dtype_(dtype), write_(write) {}

  void open(const Box& /*window*/) override {}

  void take(const Box& box, const Expected<Real>& expected) override {
    Tile<std::conditional_t<std::is_integral_v<Real>, Real, double>> values(box.count());
    for (int i = 0; i < values.size(); ++i) {
      if constexpr (std::is_integral_v<Real>) {
        values[i] = wrap_integer(dtype_, expected.exact[i]);
      } else {
        values[i] = static_cast<double>(expected.exact[i]);
      }
    }
    for (std::int64_t run = 0; run < box.runs; ++run) {
      write_(output_, {box.first + run * box.pitch, box.length}, &values[run * box.length]);
    }
  }

 private:
  int output_;
  Dtype dtype_;
  const ExactWriter& write_;
};

}  // namespace

void write_exact(const Problem& problem, const ExactWriter& write) {
  const Op& op = find_op(problem.test.op);
  for (int number = 0; number < std::ssize(problem.test.outputs); ++number) {
    const Operand& output = problem.test.outputs[number];
    with_screen_type(problem.test, output, [&]<class Real>(Real) {
      op.oracle(output).formula<Real>().evaluate_all(problem, [&](int, const auto& work) {
        WritingSink<Real> sink(number, output.dtype, write);
        work(sink);
      });
    });
  }
}

}  // namespace ulpfuzz
