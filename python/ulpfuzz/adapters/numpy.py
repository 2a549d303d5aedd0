"""NumPy, on the cpu device."""

import numpy as np

from ulpfuzz.adapters import Functions, declare, declare_integer_matmul, shared_functions

ABSENT = (
    *("rsqrt", "erf", "sigmoid", "silu", "gelu", "gelu_tanh", "swiglu", "softmax", "log_softmax"),
    *("cross_entropy", "prob_cross_entropy", "cross_entropy_grad"),
    *("layer_norm", "rms_norm", "attention", "avg_pool2d", "max_pool2d", "conv2d"),
    *("gelu_grad", "softmax_grad", "layer_norm_grad", "logcumsumexp_grad", "avg_pool2d_grad"),
)

FUNCTIONS: Functions = {
    **shared_functions(np),
    "softplus": lambda x: np.logaddexp(x, x.dtype.type(0)),
    "logsumexp": lambda x, axis: np.logaddexp.reduce(x, axis),
    "logcumsumexp": np.logaddexp.accumulate,
    "cummax": np.maximum.accumulate,
}

declare("numpy", FUNCTIONS, ["f64", "f32", "f16"])
declare_integer_matmul("numpy", lambda a, b: np.matmul(a, b, dtype=np.int32))
