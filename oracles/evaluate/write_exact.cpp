#include "oracles/judge.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

template <class Real>
class WritingSink final : public Sink<Real> {
 public:
  WritingSink(const Case& test, const ExactWriter& write) : test_(test), write_(write) {}

  void open(int output, const Box& /*window*/) override { output_ = output; }

  void take(const Box& box, const Expected<Real>& expected) override {
    Tile<std::conditional_t<std::is_integral_v<Real>, Real, double>> values(box.count());
    for (int i = 0; i < values.size(); ++i) {
      if constexpr (std::is_integral_v<Real>) {
        values[i] = wrap_integer(test_.outputs[output_].dtype, expected.exact[i]);
      } else {
        values[i] = static_cast<double>(expected.exact[i]);
      }
    }
    for (std::int64_t run = 0; run < box.runs; ++run) {
      write_(output_, {box.first + run * box.pitch, box.length}, &values[run * box.length]);
    }
  }

 private:
  const Case& test_;
  const ExactWriter& write_;
  int output_ = 0;
};

}  // namespace

void write_exact(const Problem& problem, const ExactWriter& write) {
  const Op& op = find_op(problem.test.op);
  with_screen_type(problem.test, [&]<class Real>(Real) {
    op.formula<Real>().evaluate_all(problem, [&](int /*thread*/, const auto& work) {
      WritingSink<Real> sink(problem.test, write);
      work(sink);
    });
  });
}

}  // namespace ulpfuzz
