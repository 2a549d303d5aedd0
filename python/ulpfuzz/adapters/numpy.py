"""NumPy, on the cpu device."""

import numpy as np

from ulpfuzz.adapters import Functions, declare, shared_functions

ABSENT = (
    *("rsqrt", "erf", "sigmoid", "silu", "gelu", "gelu_tanh", "swiglu", "softmax", "log_softmax"),
    *("cross_entropy", "prob_cross_entropy", "cross_entropy_grad"),
)

FUNCTIONS: Functions = {
    **shared_functions(np),
    "softplus": lambda x: np.logaddexp(x, x.dtype.type(0)),
    "logcumsumexp": np.logaddexp.accumulate,
}

declare("numpy", FUNCTIONS, ["f64", "f32", "f16"])
