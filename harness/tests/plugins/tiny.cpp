// Targets of a few elements, so that millions of cases take minutes: one right, one never.
#include <algorithm>
#include <cmath>

#include <ulpfuzz/plugin.hpp>

namespace {

using ulpfuzz::Call;
using ulpfuzz::Target;

Target tiny(const std::string& name, float (*function)(float)) {
  return {{.name = name, .dtypes = {ulpfuzz::Dtype::f32}, .domain = {.max_elements = 16}},
          [function](const Call& call) {
            const float* const x = call.input().data<float>();
            std::transform(x, x + call.output().size(), call.output().data<float>(), function);
          }};
}

const Target targets[] = {
    tiny("sqrt/right", [](float x) { return std::sqrt(x); }),
    tiny("sqrt/wrong", [](float /*x*/) { return -7.0F; }),
};

}  // namespace
