"""CuPy, with cupyx.scipy.special."""

import cupy
import cupyx
from cupyx.scipy import special

from ulpfuzz.adapters import Functions, declare, shared_functions

ABSENT = (
    *("silu", "gelu", "gelu_tanh", "swiglu", "logcumsumexp"),
    *("cross_entropy", "prob_cross_entropy", "cross_entropy_grad", "cummax"),
    *("layer_norm", "rms_norm", "attention", "avg_pool2d", "max_pool2d", "conv2d"),
    *("gelu_grad", "softmax_grad", "layer_norm_grad", "logcumsumexp_grad", "avg_pool2d_grad"),
)

FUNCTIONS: Functions = {
    **shared_functions(cupy),
    "rsqrt": cupyx.rsqrt,
    "softplus": lambda x: cupy.logaddexp(x, x.dtype.type(0)),
    "logsumexp": special.logsumexp,
    "softmax": special.softmax,
    "log_softmax": special.log_softmax,
}

# As in SciPy, these have no form in f16, and widen it.
WIDE_FUNCTIONS: Functions = {"erf": special.erf, "sigmoid": special.expit}

declare("cupy", FUNCTIONS, ["f64", "f32", "f16"])
declare("cupy", WIDE_FUNCTIONS, ["f64", "f32"])
