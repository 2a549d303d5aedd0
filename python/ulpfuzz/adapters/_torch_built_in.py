"""PyTorch's functions for the built-in ops."""

from collections.abc import Callable, Collection
from typing import Any

import torch
from torch.nn import functional

from ulpfuzz import _setting
from ulpfuzz.adapters import Functions, declare, declare_integer_matmul, end_of

_FLOATS = ["f64", "f32", "f16", "bf16"]
Pair = tuple[int, int]
Prepare = Callable[[Callable[..., Any]], Callable[..., Any]]  # Makes a function the one under test.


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
    "cummax": lambda x, axis: torch.cummax(x, axis),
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
    "layer_norm_grad": _layer_norm_grad,
}

_NO_INTEGER_MATMUL = dict.fromkeys(["i8", "u8", "i32", "i64"], "on a GPU, PyTorch has only _int_mm")
_NARROW_STATISTICS = dict.fromkeys(
    ["f16", "bf16"], "on the CPU, PyTorch saves mean and rstd in the dtype of the weight"
)


def runs_on_gpu() -> bool:
    return bool(_setting.current and _setting.current.kind == "cuda" and torch.cuda.is_available())


def declare_built_in_ops(
    name: str, prepared: Prepare, absent: Collection[str], **settings: Any
) -> None:
    on_gpu = runs_on_gpu()
    own_settings: dict[str, dict[str, Any]] = {
        "matmul": {"unavailable": _NO_INTEGER_MATMUL if on_gpu else {}},
        "cummax": {"optional_outputs": ["indices"]},
        "layer_norm_grad": {
            "optional_outputs": ["dweight", "dbias"],
            "unavailable": {} if on_gpu else _NARROW_STATISTICS,
        },
    }
    for op, function in FUNCTIONS.items():
        if op not in absent:
            own = settings | own_settings.get(op, {})
            declare("torch", {op: prepared(function)}, _FLOATS, name, **own)

    def fits_int_mm(a: Any, b: Any) -> bool:
        return not on_gpu or (a.shape[0] > 16 and all(n % 8 == 0 for n in b.shape))

    declare_integer_matmul(
        "torch",
        prepared(torch._int_mm),
        name,
        min_rank=2,
        max_rank=2,
        accepts=fits_int_mm,
        **settings,
    )
