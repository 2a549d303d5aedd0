"""Ops that take indices. All come down to a gather or a scatter along one axis."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ulpfuzz._reference.rules.table import converted, may_round, rule
from ulpfuzz._reference.steps import (
    Array,
    Script,
    Untraceable,
    array_of,
    broadcast,
    constant,
    full,
    positions,
    step,
    unknown_where,
    where,
)


def _note_bound(index: Array, length: int) -> None:
    Script.current.classes.setdefault(index.origin, length)


def points_at(index: Array, length: int, trailing_axes: int) -> Array:
    """Whether each index is each position. `index` has an axis of 1 for the positions."""
    _note_bound(index, length)
    return index.equals(positions(length, trailing_axes))


def _taken(x: Array, axis: int, index: Array) -> Array:
    """The two have one rank, and broadcast in the other axes."""
    _note_bound(index, x.shape[axis])
    shape = broadcast(x.with_length(axis, index.shape[axis]), index.shape)
    if math.prod(shape) and not x.size:
        raise IndexError("an empty tensor has no element to take")
    return step("gather", shape, x, index, axis)


def scattered(index: Array, axis: int, length: int, source: Array | float) -> Array:
    """For each of `length` positions along an axis, the sum of the sources that go there."""
    _note_bound(index, length)
    values = array_of(source)
    values = values.reshape((1,) * (index.rank - values.rank) + values.shape)
    terms = broadcast(values.shape, index.shape)
    shape = (*terms[:axis], length, *terms[axis + 1 :])
    if not math.prod(terms):
        return full(shape, 0)
    return step("scatter", shape, values, index, axis, constant(length))


def _cut_to(x: Array, shape: Sequence[int], but: int = -1) -> Array:
    for axis, length in enumerate(shape):
        if axis != but:
            if length > x.shape[axis]:
                raise ValueError("the indices are larger than the tensor")
            x = x.slice(axis, 0, length)
    return x


def _along(index: Array, axis: int, rank: int) -> Array:
    return index.reshape([index.size if i == axis else 1 for i in range(rank)])


@rule("gather", exact=True)
def gather(x: Array, dim: int, index: Array, **_: object) -> Array:
    return _taken(_cut_to(x, index.shape, x.axis(dim)), x.axis(dim), index)


def _spread(x: Array, dim: int, index: Array, source: Array | float) -> Array:
    """As `scattered`, in the shape of x."""
    axis, values = x.axis(dim), array_of(source)
    total = scattered(
        index, axis, x.shape[axis], _cut_to(values, index.shape) if values.rank else values
    )
    for other, length in enumerate(_cut_to(x, total.shape).shape):
        total = total.padded(other, 0, x.shape[other] - length)
    return total


def _replaced(x: Array, hits: Array, total: Array) -> Array:
    """Where two indices are the same, either source may win."""
    return where(hits > 0, unknown_where(hits > 1, total), x)


@rule("scatter", exact=True)
def _scatter(x: Array, dim: int, index: Array, source: Array | float, reduce: Any = None) -> Array:
    if reduce is not None:
        raise Untraceable("a scatter with `reduce` cannot be traced; use scatter_add")
    hits, values = _spread(x, dim, index, 1), converted(source, x.dtype)
    if not isinstance(source, Array):
        return where(hits > 0, values, x)
    return _replaced(x, hits, _spread(x, dim, index, values))


rule("scatter_add")(lambda x, dim, index, source: x + _spread(x, dim, index, source))


@rule("scatter_reduce")
def _scatter_reduce(
    x: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool = True
) -> Array:
    if reduce not in ("sum", "mean"):
        raise Untraceable(f"a scatter that takes the {reduce} cannot be traced; sum and mean can")
    hits, total = _spread(x, dim, index, 1), _spread(x, dim, index, source)
    total = x + total if include_self else where(hits > 0, total, x)
    return (
        total
        if reduce == "sum"
        else may_round(total, x.dtype) / (hits + 1 if include_self else hits.maximum(1))
    )


@rule("index_select", exact=True)
def _index_select(x: Array, dim: int, index: Array) -> Array:
    return _taken(x, x.axis(dim), _along(index, x.axis(dim), x.rank))


def _spread_along(x: Array, dim: int, index: Array, source: Array | float) -> Array:
    axis = x.axis(dim)
    if isinstance(source, Array) and source.shape != x.with_length(axis, index.size):
        raise ValueError(f"the source {list(source.shape)} does not fit {index.size} indices")
    return scattered(_along(index, axis, x.rank), axis, x.shape[axis], source)


@rule("index_add")
def _index_add(x: Array, dim: int, index: Array, source: Array, alpha: float = 1) -> Array:
    return x + _spread_along(x, dim, index, source if alpha == 1 else source * alpha)


rule("index_copy", exact=True)(
    lambda x, dim, index, source: _replaced(
        x, _spread_along(x, dim, index, 1), _spread_along(x, dim, index, source)
    )
)


@rule("embedding", exact=True)
def _embedding(weight: Array, index: Array, *_: object) -> Array:
    return _index_select(weight, 0, index).reshape((*index.shape, weight.shape[1]))


@rule("embedding_dense_backward")
def _embedding_backward(dy: Array, index: Array, rows: int, padding: int, by_count: bool) -> Array:
    column = index.reshape((index.size, 1))
    total = scattered(column, 0, rows, dy.reshape((index.size, dy.shape[-1])))
    total = total / scattered(column, 0, rows, 1).maximum(1) if by_count else total
    return total if padding < 0 else where(positions(rows, 1).equals(padding), 0, total)


class _Indexed:
    """`x[indices]` as one index along an axis of `flat`, which joins the indexed axes of x."""

    def __init__(self, x: Array, indices: Sequence[Array | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
            raise Untraceable(
                "indexing by a mask gives a shape that depends on values; use torch.where"
            )
        axes = list(given)
        before = list(range(axes[0])) if axes[-1] - axes[0] == len(axes) - 1 else []
        after = [axis for axis in range(x.rank) if axis not in (*before, *axes)]
        self.order, self.axis = [*before, *axes, *after], len(before)
        head, tail = ([x.shape[axis] for axis in part] for part in (before, after))
        self.flat = (*head, x.count(axes), *tail)
        place: Array | None = None
        for axis, index in given.items():
            _note_bound(index, x.shape[axis])
            own = where(index < 0, index + x.shape[axis], index)
            place = own if place is None else place * x.shape[axis] + own
        assert place is not None
        self.index = _along(place, self.axis, len(self.flat))
        self.taken = (*head, place.size, *tail)
        self.result = (*head, *place.shape, *tail)


@rule("index _unsafe_index", exact=True)
def _index(x: Array, indices: Sequence[Array | None]) -> Array:
    own = _Indexed(x, indices)
    return _taken(x.permute(own.order).reshape(own.flat), own.axis, own.index).reshape(own.result)


@rule("index_put _index_put_impl _unsafe_index_put")
def _index_put(
    x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool = False, *_: object
) -> Array:
    mask = indices[-1]
    if mask is not None and mask.dtype is torch.bool and values.size == 1 and not any(indices[:-1]):
        chosen = mask.reshape((*mask.shape, *[1] * (x.rank - len(indices) + 1 - mask.rank)))
        return where(chosen, x + values.reshape(()) if accumulate else values.reshape(()), x)
    own = _Indexed(x, indices)

    def spread(source: Array | float) -> Array:
        total = scattered(own.index, own.axis, own.flat[own.axis], source).expand(own.flat)
        back = [own.order.index(axis) for axis in range(x.rank)]
        return total.reshape([x.shape[axis] for axis in own.order]).permute(back)

    total = spread(values.expand(own.result).reshape(own.taken))
    return x + total if accumulate else _replaced(x, spread(1), total)
