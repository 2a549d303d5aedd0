#include <torch/library.h>

#include "silu.cuh"

TORCH_LIBRARY(example, library) { library.def("silu(Tensor x) -> Tensor", silu); }
