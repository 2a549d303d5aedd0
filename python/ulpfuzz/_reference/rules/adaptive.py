"""Adaptive pools, with their gradients. They fold one axis at a time into bins, which may overlap."""

import math
from collections.abc import Sequence

import torch

from ulpfuzz._reference.rules.indexing import scattered
from ulpfuzz._reference.rules.table import rule
from ulpfuzz._reference.steps import Array, lazy, pointwise, positions, where


def _bins(length: int, count: int, trailing_axes: int) -> tuple[Array, Array]:
    """Whether each position is in each bin, and how many are."""
    bins, places = positions(count, trailing_axes + 1), positions(length, trailing_axes)
    inside = ((places + 1) * count > bins * length) & (places * count < (bins + 1) * length)
    return inside, inside.sum([1], False)


def _binned(x: Array, axis: int, count: int, filler: float) -> tuple[Array, Array | int]:
    """The terms of each bin, along a new axis after `axis`, and how many they are."""
    length = x.shape[axis]
    if length % count == 0:
        shape = (*x.shape[:axis], count, length // count, *x.shape[axis + 1 :])
        return x.reshape(shape), length // count
    inside, sizes = _bins(length, count, x.rank - axis - 1)
    return where(inside, x.unsqueeze(axis), filler), sizes


@rule("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def _mean(x: Array, counts: Sequence[int]) -> Array:
    """Kernels add up a whole bin before they divide, in any order. The 0 lets that sum overflow."""
    divisor: Array | int = 1
    size = x.apply("abs")
    size = where(size < math.inf, size, 0)
    for axis, count in enumerate(counts, x.rank - len(counts)):
        terms, sizes = _binned(x, axis, count, 0)
        x, divisor = terms.sum([axis + 1], False), sizes * divisor
        size = _binned(size, axis, count, 0)[0].sum([axis + 1], False)
    return pointwise("divide", x + size * 0, divisor)


def _mean_backward(count: int, dy: Array, x: Array) -> Array:
    for axis in range(x.rank - count, x.rank):
        inside, sizes = _bins(x.shape[axis], dy.shape[axis], x.rank - axis - 1)
        dy = where(inside, (dy / sizes).unsqueeze(axis + 1), 0).sum([axis], False)
    return dy


def _places_of_maxima(x: Array, counts: Sequence[int]) -> Array:
    """In row-major order, the first maximum of each bin, or its last NaN."""
    plane = x.shape[x.rank - len(counts) :]
    places = positions(math.prod(plane)).reshape(plane).expand(x.shape)
    for axis, count in enumerate(counts, x.rank - len(counts)):
        terms, _ = _binned(x, axis, count, -math.inf)
        own, _ = _binned(places, axis, count, math.prod(plane))
        largest = terms.reduce("max", [axis + 1])
        first = where(terms.equals(largest), own, math.prod(plane)).reduce("min", [axis + 1])
        last_nan = where(terms >= -math.inf, -1, own).reduce("max", [axis + 1])
        x, places = largest.squeeze(axis + 1), where(last_nan < 0, first, last_nan).squeeze(axis + 1)
    return places


@rule("adaptive_max_pool2d adaptive_max_pool3d", 0)
def _maximum(x: Array, counts: Sequence[int]) -> tuple[Array, Array]:
    values = x
    for axis, count in enumerate(counts, x.rank - len(counts)):
        values = _binned(values, axis, count, -math.inf)[0].reduce("max", [axis + 1], False)
    places = lazy(values.shape, lambda: _places_of_maxima(x, counts))
    return values.typed(x.dtype), places.typed(torch.int64)


def _maximum_backward(count: int, dy: Array, x: Array, places: Array) -> Array:
    lead = x.shape[: x.rank - count]
    flat = (*lead, dy.size // math.prod(lead))
    length = x.size // math.prod(lead)
    return scattered(places.reshape(flat), len(lead), length, dy.reshape(flat)).reshape(x.shape)


def _enter_gradients(n: int) -> None:
    rule(f"_adaptive_avg_pool{n}d_backward")(lambda *args: _mean_backward(n, *args))
    rule(f"adaptive_max_pool{n}d_backward")(lambda *args: _maximum_backward(n, *args))


_enter_gradients(2)
_enter_gradients(3)
