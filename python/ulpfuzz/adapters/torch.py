"""PyTorch in eager mode."""

from typing import Any

import torch
from torch.nn import functional

from ulpfuzz.adapters import Functions, declare

ABSENT = ("swiglu", "prob_cross_entropy", "cross_entropy_grad")


def _kept(x: Any) -> Any:
    """Sums of integers widen unless they are given a dtype."""
    return None if x.is_floating_point() else x.dtype


def _cross_entropy(x: Any, labels: Any) -> Any:
    rows = x.reshape(labels.numel(), x.shape[-1])
    return functional.cross_entropy(rows, labels.flatten(), reduction="none").view(labels.shape)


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
}

declare("torch", FUNCTIONS, ["f64", "f32", "f16", "bf16"])
