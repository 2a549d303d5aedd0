"""Ops on the parts of a float: its bits, its sign and its exponent."""

import math
from typing import Any

import torch

from ulpfuzz._reference.rules.table import DTYPE_NAMES, View, rule, wrapped
from ulpfuzz._reference.steps import Array, Shape, Untraceable, concatenate, pointwise, step, where


def _bits_of(x: Array, dtype: Any) -> Array:
    """From 0 up. An array of float4_e2m1fn_x2 holds its bytes."""
    if dtype in DTYPE_NAMES:
        return step("encode", x.shape, x, DTYPE_NAMES[dtype])
    is_signed = not dtype.is_floating_point and dtype.is_signed
    return pointwise("bitwise_and", x, 2 ** (8 * dtype.itemsize) - 1) if is_signed else x


def from_bits(bits: Array, dtype: Any) -> Array:
    if dtype in DTYPE_NAMES:
        return step("decode", bits.shape, bits, DTYPE_NAMES[dtype])
    return wrapped(bits, dtype) if not dtype.is_floating_point and dtype.is_signed else bits


def _reinterpreted(x: Array, source: Any, dtype: Any) -> Array:
    """The low bytes come first."""
    bits, width = _bits_of(x, source), 8 * min(source.itemsize, dtype.itemsize)
    if source.itemsize > dtype.itemsize:
        shifted = (pointwise("right_shift", bits, n) for n in range(0, 8 * source.itemsize, width))
        parts = [pointwise("bitwise_and", one, 2**width - 1).unsqueeze(x.rank) for one in shifted]
        bits = concatenate(parts, x.rank).reshape((*x.shape[:-1], x.shape[-1] * len(parts)))
    elif source.itemsize < dtype.itemsize:
        count, last = dtype.itemsize // source.itemsize, x.rank - 1
        parts = [bits.slice(last, i, x.shape[-1] // count, count) for i in range(count)]
        bits = sum((one * 2 ** (width * i) for i, one in enumerate(parts) if i), parts[0])
    return from_bits(bits, dtype)


def view_as(shape: Shape, source: Any, dtype: Any) -> tuple[View, Shape]:
    if source is dtype:
        return View(lambda x: x, lambda _old, x: x), shape
    if max(source.itemsize, dtype.itemsize) > 4 or source.is_complex or dtype.is_complex:
        raise Untraceable("the bits of 64-bit values cannot be traced; use 32 bits, or arithmetic")
    if source.itemsize != dtype.itemsize:
        if not shape or shape[-1] * source.itemsize % dtype.itemsize:
            raise ValueError(f"the last axis of {list(shape)} does not divide into {dtype}")
        shape = (*shape[:-1], shape[-1] * source.itemsize // dtype.itemsize)
    return View(
        lambda x: _reinterpreted(x, source, dtype), lambda _old, x: _reinterpreted(x, dtype, source)
    ), shape


@rule("signbit", 0)
def signbit(x: Array) -> Array:
    is_negative = step("encode", x.shape, x, "f32") >= 2**31 if x.dtype.is_floating_point else x < 0
    return is_negative.typed(torch.bool)


@rule("copysign", 2, floats=True, exact=True)
def _copysign(x: Array, other: Array | float) -> Array:
    size = x.apply("abs")
    if isinstance(other, Array):
        return where(signbit(other), -size, size)
    return size if math.copysign(1, other) > 0 else -size


@rule("frexp", 0)
def _frexp(x: Array) -> tuple[Array, Array]:
    """The fraction takes two factors, since one would overflow for a subnormal number."""
    size = x.apply("abs")
    exponent = where((size > 0) & (size < math.inf), x.apply("logb") + 1, 0)
    half = (exponent * 0.5).apply("floor")
    fraction = (x * (-half).apply("exp2")).rounded("narrow", "f64") * (half - exponent).apply(
        "exp2"
    )
    return fraction.typed(x.dtype), exponent.rounded("astype", "i32").typed(torch.int32)
