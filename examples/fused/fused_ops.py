"""Five fused ops, each stated once as a formula."""

import numpy as np

import ulpfuzz
from ulpfuzz.formula import Array, gelu_tanh, rsqrt, softmax


@ulpfuzz.op(x="... n", residual="... n", weight="n", eps=[1e-5, 1e-6])
def add_rms_norm(x: Array, residual: Array, weight: Array, eps: Array) -> dict[str, Array]:
    """RMSNorm of total = x + residual, as it is stored"""
    total = (x + residual).astype(x.dtype)
    rstd = rsqrt(np.mean(total**2, axis=-1, keepdims=True) + eps)
    return {"out": total * rstd * weight, "total": total}


@ulpfuzz.op(x="... tokens 2*half", cos="tokens half: compute", sin="tokens half: compute")
def rotary(x: Array, cos: Array, sin: Array) -> Array:
    """Turns each pair of x[i] and x[half + i]"""
    first, second = np.split(x, 2, axis=-1)
    turned: Array = np.concatenate([first * cos - second * sin, second * cos + first * sin], -1)
    return turned


@ulpfuzz.op(x="batch heads queries keys", mask="batch queries keys: mask", scale=[0.125, 1, 0.3])
def masked_softmax(x: Array, mask: Array, scale: Array) -> Array:
    """softmax(x * scale) over the keys where the mask is 0"""
    return softmax(np.where(mask[:, None], -np.inf, x * scale))


@ulpfuzz.op(x="... n", bias="n")
def bias_gelu(x: Array, bias: Array) -> Array:
    """gelu_tanh(x + bias)"""
    return gelu_tanh(x + bias)


@ulpfuzz.op(x="... n")
def quantise_rows(x: Array) -> dict[str, Array]:
    """x / scale in fp8, with a scale that takes each row's largest element to 448"""
    scale = abs(x).max(axis=-1).clip(min=1e-12) / 448
    return {"out": (x / scale[..., None]).astype("f8e4m3"), "scale": scale.astype("compute")}
