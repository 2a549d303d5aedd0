"""PyTorch in eager mode."""

from typing import Any

import torch
from torch.nn import functional

from ulpfuzz import _setting
from ulpfuzz.adapters import Functions, declare, declare_integer_matmul, end_of

ABSENT = ("swiglu", "prob_cross_entropy", "cross_entropy_grad")

_FLOATS = ["f64", "f32", "f16", "bf16"]
Pair = tuple[int, int]


def _kept(x: Any) -> Any:
    """Sums of integers widen unless they are given a dtype."""
    return None if x.is_floating_point() else x.dtype


def _cross_entropy(x: Any, labels: Any) -> Any:
    rows = x.reshape(labels.numel(), x.shape[-1])
    return functional.cross_entropy(rows, labels.flatten(), reduction="none").view(labels.shape)


def _attention(q: Any, k: Any, v: Any, causal: bool, scale: float) -> Any:
    grouped = q.shape[1] != k.shape[1]
    return functional.scaled_dot_product_attention(
        q, k, v, is_causal=causal, scale=scale, enable_gqa=grouped
    )


def _avg_pool2d(x: Any, kernel: Pair, stride: Pair, padding: Pair, count_padding: bool) -> Any:
    return functional.avg_pool2d(x, kernel, stride, padding, count_include_pad=count_padding)


def _avg_pool2d_grad(
    x: Any, dy: Any, kernel: Pair, stride: Pair, padding: Pair, count_padding: bool
) -> Any:
    return torch.ops.aten.avg_pool2d_backward(
        dy, x, kernel, stride, padding, False, count_padding, None
    )


def _layer_norm_grad(x: Any, weight: Any, mean: Any, rstd: Any, dy: Any) -> Any:
    """The saved tensors are as its forward pass leaves them: contiguous, with an axis of 1."""
    saved = (one.unsqueeze(-1).clone(memory_format=torch.contiguous_format) for one in (mean, rstd))
    return torch.ops.aten.native_layer_norm_backward(
        dy, x, weight.shape, *saved, weight, weight, [True, True, True]
    )


def _logcumsumexp_grad(x: Any, y: Any, dy: Any, axis: int) -> Any:
    """Autograd has the only way to this gradient, so its saved result is overwritten."""
    result = torch.logcumsumexp(x.requires_grad_(), axis)
    result.data.copy_(y)
    return torch.autograd.grad(result, x, dy)[0]


FUNCTIONS: Functions = {
    "exp": torch.exp,
    "expm1": torch.expm1,
    "log": torch.log,
    "log1p": torch.log1p,
    "sqrt": torch.sqrt,
    "rsqrt": torch.rsqrt,
    "sin": torch.sin,
    "cos": torch.cos,
    "tanh": torch.tanh,
    "erf": torch.erf,
    "sigmoid": torch.sigmoid,
    "silu": functional.silu,
    "softplus": functional.softplus,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "pow": torch.pow,
    "maximum": torch.maximum,
    "sum": lambda x, axis: torch.sum(x, axis, dtype=_kept(x)),
    "max": lambda x, axis: torch.amax(x, axis),
    "cumsum": lambda x, axis: torch.cumsum(x, axis, dtype=_kept(x)),
    "logcumsumexp": lambda x, axis: torch.logcumsumexp(x, axis),
    "softmax": lambda x, axis: torch.softmax(x, axis),
    "log_softmax": lambda x, axis: torch.log_softmax(x, axis),
    "cross_entropy": _cross_entropy,
    "mean": lambda x, axis: torch.mean(x, axis),
    "argmax": lambda x, axis: torch.argmax(x, axis),
    "var": lambda x, axis: torch.var(x, axis, correction=0),
    "logsumexp": lambda x, axis: torch.logsumexp(x, axis),
    "layer_norm": lambda x, weight, bias, eps: functional.layer_norm(
        x, weight.shape, weight, bias, eps
    ),
    "rms_norm": lambda x, weight, eps: functional.rms_norm(x, weight.shape, weight, eps),
    "matmul": torch.matmul,
    "attention": _attention,
    "avg_pool2d": _avg_pool2d,
    "max_pool2d": lambda x, kernel, **window: functional.max_pool2d(x, kernel, **window),
    "conv2d": functional.conv2d,
    "cast": lambda x, dtype: x.to(dtype),
    "transpose": lambda x, perm: x.permute(perm).contiguous(),
    "gather": lambda x, indices, axis: torch.index_select(x, axis, indices),
    "arange": lambda start, delta, shape: torch.arange(
        *end_of(start, delta, shape), dtype=start.dtype, device=start.device
    ),
    "gelu_grad": lambda x, dy: torch.ops.aten.gelu_backward(dy, x),
    "softmax_grad": lambda y, dy, axis: torch.ops.aten._softmax_backward_data(dy, y, axis, y.dtype),
    "logcumsumexp_grad": _logcumsumexp_grad,
    "avg_pool2d_grad": _avg_pool2d_grad,
}

_ON_GPU = _setting.current and _setting.current.kind == "cuda" and torch.cuda.is_available()
_NO_INTEGER_MATMUL = dict.fromkeys(["i8", "u8", "i32", "i64"], "on a GPU, PyTorch has only _int_mm")


def _fits_int_mm(a: Any, b: Any) -> bool:
    return not _ON_GPU or (a.shape[0] > 16 and all(n % 8 == 0 for n in b.shape))


declare("torch", {op: one for op, one in FUNCTIONS.items() if op != "matmul"}, _FLOATS)
declare(
    "torch", {"matmul": torch.matmul}, _FLOATS, unavailable=_NO_INTEGER_MATMUL if _ON_GPU else {}
)
declare_integer_matmul("torch", torch._int_mm, min_rank=2, max_rank=2, accepts=_fits_int_mm)
declare(
    "torch",
    {"cummax": lambda x, axis: torch.cummax(x, axis)},
    _FLOATS,
    optional_outputs=["indices"],
)

_NARROW_STATISTICS = "on the CPU, PyTorch saves mean and rstd in the dtype of the weight"
declare(
    "torch",
    {"layer_norm_grad": _layer_norm_grad},
    _FLOATS,
    optional_outputs=["dweight", "dbias"],
    unavailable={} if _ON_GPU else dict.fromkeys(["f16", "bf16"], _NARROW_STATISTICS),
)
