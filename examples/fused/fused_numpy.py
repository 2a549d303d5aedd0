"""A sound kernel and a subtly faulty one for each op of fused_ops.py. They compute in f32."""

import math
from typing import TypeAlias

import fused_ops
import ml_dtypes
import numpy as np

import ulpfuzz

Tensor: TypeAlias = np.ndarray
DTYPES = ["f16", "bf16", "f32"]
# Two of the faults are harmless in f32.
NARROW = ["f16", "bf16"]


def wide(x: Tensor) -> Tensor:
    return x.astype(np.float32)


def normalised(total: Tensor, weight: Tensor, eps: float) -> Tensor:
    squares = np.mean(total * total, axis=-1, keepdims=True)
    return (total / np.sqrt(squares + np.float32(eps)) * wide(weight)).astype(weight.dtype)


@ulpfuzz.target(fused_ops.add_rms_norm, framework="numpy", dtypes=DTYPES, name="numpy")
def add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    total = (wide(x) + wide(residual)).astype(x.dtype)
    return normalised(wide(total), weight, eps), total


@ulpfuzz.target(fused_ops.add_rms_norm, framework="numpy", dtypes=NARROW)
def faulty_unrounded(
    x: Tensor, residual: Tensor, weight: Tensor, eps: float
) -> tuple[Tensor, Tensor]:
    """It normalises the sum that it has in f32, which is not the one that it stores."""
    total = wide(x) + wide(residual)
    return normalised(total, weight, eps), total.astype(x.dtype)


@ulpfuzz.target(fused_ops.rotary, framework="numpy", dtypes=DTYPES, name="numpy")
def rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = np.split(wide(x), 2, axis=-1)
    halves = [first * cos - second * sin, second * cos + first * sin]
    return np.concatenate(halves, axis=-1).astype(x.dtype)


@ulpfuzz.target(fused_ops.rotary, framework="numpy", dtypes=NARROW)
def faulty_narrow_tables(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """The tables were cast along with the model."""
    return rotary(x, wide(cos.astype(x.dtype)), wide(sin.astype(x.dtype)))


def softmax_with(fill: float, x: Tensor, mask: Tensor, scale: float) -> Tensor:
    scores = np.where(mask[:, None], np.float32(fill), wide(x) * np.float32(scale))
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (powers / powers.sum(axis=-1, keepdims=True)).astype(x.dtype)


@ulpfuzz.target(fused_ops.masked_softmax, framework="numpy", dtypes=DTYPES, name="numpy")
def masked_softmax(x: Tensor, mask: Tensor, scale: float) -> Tensor:
    return softmax_with(-np.inf, x, mask, scale)


@ulpfuzz.target(fused_ops.masked_softmax, framework="numpy", dtypes=DTYPES)
def faulty_finite_mask(x: Tensor, mask: Tensor, scale: float) -> Tensor:
    """A masked key still counts where the others score near -10,000, or below."""
    return softmax_with(-10_000, x, mask, scale)


def gelu_with(factor: float, x: Tensor, bias: Tensor) -> Tensor:
    y = wide(x) + wide(bias)
    inner = np.float32(factor) * (y + np.float32(0.044715) * y * y * y)
    return (y / 2 * (1 + np.tanh(inner))).astype(x.dtype)


@ulpfuzz.target(fused_ops.bias_gelu, framework="numpy", dtypes=DTYPES, name="numpy")
def bias_gelu(x: Tensor, bias: Tensor) -> Tensor:
    return gelu_with(math.sqrt(2 / math.pi), x, bias)


@ulpfuzz.target(fused_ops.bias_gelu, framework="numpy", dtypes=DTYPES)
def faulty_short_constant(x: Tensor, bias: Tensor) -> Tensor:
    """sqrt(2 / pi) was copied with four digits."""
    return gelu_with(0.7979, x, bias)


def quantised_through(dtype: type, x: Tensor) -> tuple[Tensor, Tensor]:
    largest = np.abs(wide(x)).max(axis=-1, keepdims=True)
    scale = np.maximum(largest, np.float32(1e-12)) / np.float32(448)
    return (wide(x) / scale).astype(dtype).astype(ml_dtypes.float8_e4m3fn), scale[..., 0]


@ulpfuzz.target(fused_ops.quantise_rows, framework="numpy", dtypes=DTYPES, name="numpy")
def quantise_rows(x: Tensor) -> tuple[Tensor, Tensor]:
    return quantised_through(np.float32, x)


@ulpfuzz.target(fused_ops.quantise_rows, framework="numpy", dtypes=DTYPES)
def faulty_double_rounding(x: Tensor) -> tuple[Tensor, Tensor]:
    """Going through f16 moves a value that is close to a tie onto it."""
    return quantised_through(np.float16, x)
