// Sound f32 methods that are unlike the built-in kernels and unlike the oracles: serial, naive
// where that is stable, and in several forms. The default budget must pass them all.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <ulpfuzz/plugin.hpp>

namespace {

using ulpfuzz::Call;
using ulpfuzz::Target;
using Row = std::vector<float>;

ulpfuzz::Declaration declare(const std::string& name) {
  return {.name = name,
          .dtypes = {ulpfuzz::Dtype::f32},
          .domain = {.max_elements = 100'000, .last_axis_only = true, .same_shapes_only = true}};
}

Target binary(const std::string& name, float (*function)(float, float), int second = 1) {
  return {declare(name), [=](const Call& call) {
            const float* const a = call.input().data<float>();
            std::transform(a, a + call.output().size(), call.input(second).data<float>(),
                           call.output().data<float>(), function);
          }};
}

template <float (*function)(float)>
Target unary(const std::string& name) {
  return binary(name, [](float x, float) { return function(x); }, 0);
}

/// `function` takes a row, the call and the row's number, and gives that row's results.
template <class Function>
Target by_rows(const std::string& name, Function function) {
  return {declare(name), [=](const Call& call) {
            const std::int64_t length = call.input().extent(-1);
            auto* out = call.output().data<float>();
            for (std::int64_t row = 0; row < call.input().size() / length; ++row) {
              const float* const x = call.input().data<float>() + row * length;
              out = std::ranges::copy(function(Row(x, x + length), call, row), out).out;
            }
          }};
}

Target by_rows(const std::string& name, Row (*function)(Row)) {
  return by_rows(name, [=](Row x, const Call&, std::int64_t) { return function(std::move(x)); });
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
float sigmoid_base_two(float x) { return 1 / (1 + std::exp2(-x * 1.442695041F)); }
float silu(float x) { return x / (1 + std::exp(-x)); }
float silu_by_product(float x) { return x * sigmoid_base_two(x); }
float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }
float gelu(float x) { return x * 0.5F * (1 + std::erf(x * 0.70710678F)); }
float gelu_tanh(float x) {
  return 0.5F * x * (1 + std::tanh(0.79788456F * (x + 0.044715F * x * x * x)));
}

float pairwise(std::span<const float> x) {
  return x.size() == 1 ? x[0] : pairwise(x.first(x.size() / 2)) + pairwise(x.subspan(x.size() / 2));
}

Row running_sum(Row x) {
  std::partial_sum(x.begin(), x.end(), x.begin());
  return x;
}

/// Hillis and Steele's scan.
Row doubling_sum(Row x) {
  for (std::size_t distance = 1; distance < x.size(); distance *= 2) {
    for (std::size_t i = x.size() - 1; i >= distance; --i) {
      x[i] += x[i - distance];
    }
  }
  return x;
}

struct Moments {
  float top = -INFINITY;
  float sum = 0;
};

Moments in_two_passes(const Row& x) {
  Moments moments;
  for (const float value : x) {
    moments.top = std::fmax(moments.top, value);
  }
  for (const float value : x) {
    moments.sum += std::exp(value - moments.top);
  }
  return moments;
}

Moments online(const Row& x) {
  Moments moments;
  for (const float value : x) {
    if (value != -INFINITY) {
      const float top = std::fmax(moments.top, value);
      moments = {top, moments.sum * std::exp(moments.top - top) + std::exp(value - top)};
    }
  }
  return moments;
}

template <Moments (*moments_of)(const Row&)>
Row softmax(Row x) {
  const Moments moments = moments_of(x);
  for (float& value : x) {
    value = std::exp2((value - moments.top) * 1.442695041F) * (1 / moments.sum);
  }
  return x;
}

Row log_softmax(Row x) {
  const Moments moments = in_two_passes(x);
  for (float& value : x) {
    value = (value - moments.top) - std::log(moments.sum);
  }
  return x;
}

Row log_softmax_by_logsumexp(Row x) {
  const Moments moments = online(x);
  for (float& value : x) {
    value -= moments.top + std::log(moments.sum);
  }
  return x;
}

Row running_logaddexp(Row x) {
  std::partial_sum(x.begin(), x.end(), x.begin(), [](float a, float b) {
    return a == b && std::isinf(a) ? a : std::fmax(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  });
  return x;
}

std::int64_t label(const Call& call, std::int64_t row) {
  return call.input(1).data<std::int64_t>()[row];
}

template <Row (*log_probabilities)(Row)>
Row cross_entropy(const Row& x, const Call& call, std::int64_t row) {
  return {-log_probabilities(x)[label(call, row)]};
}

Row gradient_by_two_products(Row p, const Call& call, std::int64_t row) {
  const float dy = call.input(2).data<float>()[row];
  for (float& value : p) {
    value *= dy;
  }
  p[label(call, row)] -= dy;
  return p;
}

Row loss_by_base_two(const Row& p, const Call& call, std::int64_t row) {
  return {std::log2(p[label(call, row)]) * -0.69314718F};
}

const Target targets[] = {
    unary<sigmoid>("sigmoid/quotient"),
    unary<sigmoid_base_two>("sigmoid/base_two"),
    unary<silu>("silu/quotient"),
    unary<silu_by_product>("silu/product"),
    unary<softplus>("softplus/threshold"),
    unary<gelu>("gelu/erf"),
    unary<gelu_tanh>("gelu_tanh/tanh"),
    binary("swiglu/quotient", [](float a, float b) { return silu(a) * b; }),
    binary("swiglu/product", [](float a, float b) { return silu_by_product(a) * b; }),
    by_rows(
        "sum/serial", +[](Row x) { return Row{running_sum(std::move(x)).back()}; }),
    by_rows("sum/pairwise",
            [](const Row& x, const Call&, std::int64_t) { return Row{pairwise(x)}; }),
    by_rows("cumsum/serial", running_sum),
    by_rows("cumsum/doubling", doubling_sum),
    by_rows("softmax/two_passes", softmax<in_two_passes>),
    by_rows("softmax/online", softmax<online>),
    by_rows("log_softmax/two_passes", log_softmax),
    by_rows("log_softmax/logsumexp", log_softmax_by_logsumexp),
    by_rows("logcumsumexp/serial", running_logaddexp),
    by_rows("cross_entropy/two_passes", cross_entropy<log_softmax>),
    by_rows("cross_entropy/logsumexp", cross_entropy<log_softmax_by_logsumexp>),
    by_rows("cross_entropy_grad/two_products", gradient_by_two_products),
    by_rows("prob_cross_entropy/base_two", loss_by_base_two),
};

}  // namespace
