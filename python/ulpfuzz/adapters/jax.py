"""JAX, outside any `jit` of the caller's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ulpfuzz.adapters import Functions, declare, declare_integer_matmul, shared_functions

# Its gradients work from the inputs, and take no saved tensor.
ABSENT = (
    *("swiglu", "cross_entropy", "prob_cross_entropy", "layer_norm", "rms_norm"),
    *("cross_entropy_grad", "softmax_grad", "layer_norm_grad", "logcumsumexp_grad"),
)

Pair = tuple[int, int]


def _gelu(x: Any) -> Any:
    return jax.nn.gelu(x, approximate=False)


def _attention(q: Any, k: Any, v: Any, causal: bool, scale: float) -> Any:
    """It has the heads after the positions."""
    inputs = (jnp.swapaxes(one, 1, 2) for one in (q, k, v))
    return jnp.swapaxes(jax.nn.dot_product_attention(*inputs, scale=scale, is_causal=causal), 1, 2)


def _conv2d(x: Any, weight: Any, stride: Pair, padding: Pair, dilation: Pair, groups: int) -> Any:
    margins = [(side, side) for side in padding]
    return jax.lax.conv_general_dilated(
        x, weight, stride, margins, rhs_dilation=dilation, feature_group_count=groups
    )


def _window(kernel: Pair, stride: Pair, padding: Pair) -> tuple[Any, ...]:
    return (1, 1, *kernel), (1, 1, *stride), [(side, side) for side in (0, 0, *padding)]


def _avg_pool2d(x: Any, count_padding: bool, **window: Pair) -> Any:
    """As Flax and Haiku build it from `reduce_window`."""
    sums = jax.lax.reduce_window(x, 0.0, jax.lax.add, *_window(**window))
    if count_padding:
        return sums / math.prod(window["kernel"])
    return sums / jax.lax.reduce_window(jnp.ones_like(x), 0.0, jax.lax.add, *_window(**window))


def _max_pool2d(x: Any, dilation: Pair, **window: Pair) -> Any:
    return jax.lax.reduce_window(
        x, -jnp.inf, jax.lax.max, *_window(**window), window_dilation=(1, 1, *dilation)
    )


def _gradient_of(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dy, **attributes: jax.vjp(partial(function, **attributes), x)[1](dy)[0]


FUNCTIONS: Functions = {
    **shared_functions(jnp),
    "rsqrt": jax.lax.rsqrt,
    "erf": jax.lax.erf,
    "sigmoid": jax.nn.sigmoid,
    "silu": jax.nn.silu,
    "softplus": jax.nn.softplus,
    "gelu": _gelu,
    "gelu_tanh": jax.nn.gelu,
    "logcumsumexp": jax.lax.cumlogsumexp,
    "softmax": jax.nn.softmax,
    "log_softmax": jax.nn.log_softmax,
    "logsumexp": jax.nn.logsumexp,
    "cummax": jax.lax.cummax,
    "attention": _attention,
    "conv2d": _conv2d,
    "avg_pool2d": _avg_pool2d,
    "max_pool2d": _max_pool2d,
    "gelu_grad": _gradient_of(_gelu),
    "avg_pool2d_grad": _gradient_of(_avg_pool2d),
}

# It compiles for each shape, which takes far longer than a case.
declare("jax", FUNCTIONS, ["f64", "f32", "f16", "bf16"], max_shapes=1024)
declare_integer_matmul(
    "jax", partial(jnp.matmul, preferred_element_type=jnp.int32), max_shapes=1024
)
