#include <torch/csrc/utils/pybind.h>

#include "silu.cuh"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("silu", silu); }
