// Built-in ops written as formulas. Each target of such an op, in this plugin or in one that was
// loaded before it, gets a twin: `softmax/wave` is `formula_softmax/wave` too.
#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <span>

#include <dlfcn.h>
#include <link.h>

#include <ulpfuzz/formula.hpp>

namespace {

namespace f = ulpfuzz::formula;
using f::Array;
using ulpfuzz::Call;
using ulpfuzz::Target;

template <class Formula>
f::Op of_x(const std::string& name, const char* axes, Formula formula) {
  return {"formula_" + name, "", [=] { f::output("out", formula(f::input("x", axes))); }};
}

template <class Formula>
f::Op along(const std::string& name, Formula formula) {
  return of_x(name, "... n ...", formula);
}

void trace_layer_norm(bool saves) {
  const Array x = f::input("x", "... n");
  const Array weight = f::input("weight", "n");
  const Array bias = f::input("bias", "n");
  const Array centred = x - mean(x, -1, f::keepdims);
  const Array rstd = rsqrt(mean(centred * centred, -1) + f::attribute("eps", {1e-5}));
  f::output("out", centred * expand_dims(rstd, -1) * weight + bias);
  if (saves) {
    f::output("mean", astype(mean(x, -1), "compute"));
    f::output("rstd", astype(rstd, "compute"));
  }
}

const f::Op ops[] = {
    along("softmax",
          [](const Array& x) {
            const Array powers = exp(x - amax(x, f::axis, f::keepdims));
            return powers / sum(powers, f::axis, f::keepdims);
          }),
    along("logsumexp",
          [](const Array& x) {
            return amax(x, f::axis) + log(sum(exp(x - amax(x, f::axis, f::keepdims)), f::axis));
          }),
    {"formula_layer_norm", "", [] { trace_layer_norm(false); }},
    {"formula_layer_norm_saving", "", [] { trace_layer_norm(true); }},
    {"formula_rms_norm", "",
     [] {
       const Array x = f::input("x", "... n");
       const Array weight = f::input("weight", "n");
       const Array squares = mean(x * x, -1, f::keepdims);
       f::output("out", x * rsqrt(squares + f::attribute("eps", {1e-5})) * weight);
     }},
    along("log_softmax", [](const Array& x) { return log_softmax(x, f::axis); }),
    along("sum", [](const Array& x) { return sum(x, f::axis); }),
    along("mean", [](const Array& x) { return mean(x, f::axis); }),
    along("var", [](const Array& x) { return var(x, f::axis); }),
    along("cumsum", [](const Array& x) { return cumsum(x, f::axis); }),
    of_x("expm1", "...", f::expm1),
    of_x("tanh", "...", f::tanh),
    of_x("sigmoid", "...", f::sigmoid),
    of_x("silu", "...", f::silu),
    of_x("softplus", "...", f::softplus),
    of_x("gelu", "...", f::gelu),
    of_x("gelu_tanh", "...", f::gelu_tanh),
};

// No specimen is of layer_norm or logsumexp, so here are their usual slips.
enum class Slip { none, one_pass, eps_outside, unbiased, narrow_sum, no_shift };

using Row = std::span<const float>;

template <class Term>
float total(Row x, Slip slip, Term term) {
  return std::accumulate(x.begin(), x.end(), 0.0F, [=](float sum, float value) {
    int exponent = 0;
    const float fraction = std::frexp(sum + term(value), &exponent);
    return std::ldexp(slip == Slip::narrow_sum ? std::rint(fraction * 2048) / 2048 : fraction,
                      exponent);
  });
}

void layer_norm(const Call& call, Row x, float* out, Slip slip) {
  const auto n = static_cast<float>(x.size());
  const auto eps = static_cast<float>(call.real("eps"));
  const float mean = total(x, slip, [](float v) { return v; }) / n;
  const float shift = slip == Slip::one_pass ? 0 : mean;
  const float variance = total(x, slip, [=](float v) { return (v - shift) * (v - shift); }) /
                             (slip == Slip::unbiased ? std::max(n - 1, 1.0F) : n) -
                         (slip == Slip::one_pass ? mean * mean : 0);
  const float spread =
      slip == Slip::eps_outside ? std::sqrt(variance) + eps : std::sqrt(variance + eps);
  for (std::size_t i = 0; i < x.size(); ++i) {
    out[i] =
        (x[i] - mean) / spread * call.input(1).data<float>()[i] + call.input(2).data<float>()[i];
  }
}

void logsumexp(const Call& /*call*/, Row x, float* out, Slip slip) {
  const float top = std::ranges::max(x);
  const float shift = slip == Slip::no_shift || std::isinf(top) ? 0 : top;
  *out = shift + std::log(total(x, slip, [=](float v) { return std::exp(v - shift); }));
}

Target by_rows(const std::string& name, void (*function)(const Call&, Row, float*, Slip),
               Slip slip) {
  return {{.name = name,
           .dtypes = {ulpfuzz::Dtype::f32},
           .domain = {.max_elements = 100'000, .last_axis_only = true}},
          [=](const Call& call) {
            const std::int64_t length = call.input().extent(-1);
            const std::int64_t rows = call.input().size() / length;
            for (std::int64_t row = 0; row < rows; ++row) {
              function(call, Row(call.input().data<float>() + row * length, length),
                       call.output().data<float>() + row * (call.output().size() / rows), slip);
            }
          }};
}

const Target targets[] = {
    by_rows("layer_norm/serial", layer_norm, Slip::none),
    by_rows("layer_norm/one_pass", layer_norm, Slip::one_pass),
    by_rows("layer_norm/eps_outside", layer_norm, Slip::eps_outside),
    by_rows("layer_norm/unbiased", layer_norm, Slip::unbiased),
    by_rows("layer_norm/narrow_sum", layer_norm, Slip::narrow_sum),
    by_rows("logsumexp/serial", logsumexp, Slip::none),
    by_rows("logsumexp/no_shift", logsumexp, Slip::no_shift),
    by_rows("logsumexp/narrow_sum", logsumexp, Slip::narrow_sum),
};

std::vector<const ulpfuzz_target*> loaded_targets() {
  std::vector<std::string> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* names) {
        static_cast<std::vector<std::string>*>(names)->emplace_back(library->dlpi_name);
        return 0;
      },
      &libraries);
  std::vector<const ulpfuzz_target*> all;
  for (const std::string& name : libraries) {
    void* const library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (void* const entry =
            library == nullptr ? nullptr : dlsym(library, "ulpfuzz_describe_plugin")) {
      const ulpfuzz_plugin& plugin = *reinterpret_cast<ulpfuzz_plugin_entry>(entry)();
      all.insert(all.end(), plugin.targets, plugin.targets + plugin.target_count);
    }
  }
  return all;
}

/// A formula names one axis and takes no integers, and all of its outputs are due.
struct Twin {
  explicit Twin(const ulpfuzz_target& original)
      : name(std::string("formula_") + original.name), domain(*original.domain), target(original) {
    if (original.optional_outputs != nullptr && *original.optional_outputs != '\0') {
      name.insert(name.find('/'), "_saving");
    }
    domain.flags &= ~ULPFUZZ_SEVERAL_AXES;
    std::ranges::copy_if(std::span(original.typings, original.typing_count),
                         std::back_inserter(typings),
                         [](const ulpfuzz_typing* one) { return one->dtype < ULPFUZZ_I8; });
    target.typings = typings.data();
    target.typing_count = static_cast<std::int32_t>(typings.size());
    target.name = name.c_str();
    target.domain = &domain;
    target.optional_outputs = nullptr;
  }

  std::string name;
  ulpfuzz_domain domain;
  std::vector<const ulpfuzz_typing*> typings;
  ulpfuzz_target target;
};

const std::deque<Twin> twins = [] {
  ulpfuzz::detail::Registry& registry = ulpfuzz::detail::registry();
  std::deque<Twin> all;
  for (const ulpfuzz_target* target : loaded_targets()) {
    const std::string_view name = target->name;
    const std::string heading = "\nop formula_" + std::string(name.substr(0, name.find('/'))) + " ";
    if (std::ranges::any_of(registry.ops, [&](std::string_view text) {
          return text.find(heading) != std::string_view::npos;
        })) {
      if (const Twin& twin = all.emplace_back(*target); !twin.typings.empty()) {
        registry.targets.push_back(&twin.target);
      }
    }
  }
  return all;
}();

}  // namespace
