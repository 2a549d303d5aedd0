#include <ulpfuzz/plugin.hpp>

#include "activations.cuh"

const ulpfuzz::Target gelu({.name = "gelu/existing", .dtypes = {ulpfuzz::Dtype::f32}},
                           [](const ulpfuzz::Call& call) {
                             gelu_forward(call.output().data<float>(), call.input().data<float>(),
                                          call.input().size(), call.stream());
                           });
