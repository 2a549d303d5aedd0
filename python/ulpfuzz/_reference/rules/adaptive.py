"""Adaptive pools and their gradients. They fold one axis at a time into bins that may overlap."""

import math
from collections.abc import Sequence

import torch

from ulpfuzz._reference.rules.folds import in_any_order
from ulpfuzz._reference.rules.indexing import scattered
from ulpfuzz._reference.rules.table import rule
from ulpfuzz._reference.steps import Array, lazy, positions, where


def _inside(length: int, count: int, trailing_axes: int) -> Array:
    """Whether each position is in each bin."""
    bins, places = positions(count, trailing_axes + 1), positions(length, trailing_axes)
    return ((places + 1) * count > bins * length) & (places * count < (bins + 1) * length)


def _sizes(x: Array, counts: Sequence[int]) -> Array | int:
    """The number of elements in each bin."""
    sizes: Array | int = 1
    for axis, count in enumerate(counts, x.rank - len(counts)):
        length, is_uneven = x.shape[axis], x.shape[axis] % count
        own = (
            _inside(length, count, x.rank - axis - 1).sum([1], False)
            if is_uneven
            else length // count
        )
        sizes = own * sizes
    return sizes


def _binned(x: Array, axis: int, count: int, filler: float) -> Array:
    """The terms of each bin, along a new axis after `axis`."""
    length = x.shape[axis]
    if length % count == 0:
        return x.reshape((*x.shape[:axis], count, length // count, *x.shape[axis + 1 :]))
    return where(_inside(length, count, x.rank - axis - 1), x.unsqueeze(axis), filler)


def _folded(x: Array, counts: Sequence[int], verb: str, filler: float) -> Array:
    for axis, count in enumerate(counts, x.rank - len(counts)):
        x = _binned(x, axis, count, filler).reduce(verb, [axis + 1], False)
    return x


@rule("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def _mean(x: Array, counts: Sequence[int]) -> Array:
    """Kernels add up a whole bin before they divide."""
    return in_any_order(lambda terms: _folded(terms, counts, "sum", 0), x) / _sizes(x, counts)


def _mean_backward(count: int, dy: Array, x: Array) -> Array:
    def spread(shares: Array) -> Array:
        for axis in range(x.rank - count, x.rank):
            length, bins, terms = x.shape[axis], dy.shape[axis], shares.unsqueeze(axis + 1)
            if length % bins == 0:
                repeated = terms.expand(terms.with_length(axis + 1, length // bins))
                shares = repeated.reshape(shares.with_length(axis, length))
            else:
                shares = where(_inside(length, bins, x.rank - axis - 1), terms, 0).sum(
                    [axis], False
                )
        return shares

    return in_any_order(spread, dy / _sizes(x, dy.shape[-count:]))


def _places_of_maxima(x: Array, counts: Sequence[int]) -> Array:
    """In row-major order, the first maximum of each bin, or its last NaN."""
    plane = x.shape[x.rank - len(counts) :]
    places = positions(math.prod(plane)).reshape(plane).expand(x.shape)
    for axis, count in enumerate(counts, x.rank - len(counts)):
        terms = _binned(x, axis, count, -math.inf)
        own = _binned(places, axis, count, math.prod(plane))
        largest = terms.reduce("max", [axis + 1])
        first = where(terms.equals(largest), own, math.prod(plane)).reduce("min", [axis + 1])
        last_nan = where(terms >= -math.inf, -1, own).reduce("max", [axis + 1])
        x, places = (
            largest.squeeze(axis + 1),
            where(last_nan < 0, first, last_nan).squeeze(axis + 1),
        )
    return places


@rule("adaptive_max_pool2d adaptive_max_pool3d", 0)
def _maximum(x: Array, counts: Sequence[int]) -> tuple[Array, Array]:
    values = _folded(x, counts, "max", -math.inf)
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
