"""Ops that take indices. Each compares the indices with every position along the axis, so its cost
is the number of indices times the length of that axis."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import torch

from ulpfuzz._reference.rules.table import converted, rule
from ulpfuzz._reference.steps import (
    Array,
    Script,
    Untraceable,
    array_of,
    broadcast,
    full,
    positions,
    unknown_where,
    where,
)


def points_at(index: Array, length: int, trailing_axes: int, may_wrap: bool = False) -> Array:
    """Whether each index is each position. `index` has an axis of 1 for the positions."""
    Script.current.classes.setdefault(index.origin, length)
    places = positions(length, trailing_axes)
    return (
        index.equals(places) | index.equals(places - length) if may_wrap else index.equals(places)
    )


def _cut_to(x: Array, shape: Sequence[int], but: int = -1) -> Array:
    for axis, length in enumerate(shape):
        if axis != but:
            if length > x.shape[axis]:
                raise ValueError("the indices are larger than the tensor")
            x = x.slice(axis, 0, length)
    return x


@rule("gather", exact=True)
def gather(x: Array, dim: int, index: Array, **_: object) -> Array:
    axis = x.axis(dim)
    chosen = points_at(index.unsqueeze(axis + 1), x.shape[axis], x.rank - axis - 1)
    return where(chosen, _cut_to(x, index.shape, axis).unsqueeze(axis), 0).sum([axis + 1], False)


def _scattered(x: Array, dim: int, index: Array, source: Array | float) -> tuple[Array, Array]:
    """For each element of x, how many indices point at it, and the sum of their sources."""
    axis = x.axis(dim)
    if index.with_length(axis, 1) != x.with_length(axis, 1):
        raise Untraceable("a scatter needs indices as large as the tensor in its other axes")
    chosen = points_at(index.unsqueeze(axis + 1), x.shape[axis], x.rank - axis - 1)
    values = array_of(converted(source, x.dtype))
    values = _cut_to(values, index.shape).unsqueeze(axis + 1) if values.rank else values
    return chosen.sum([axis], False), where(chosen, values, 0).sum([axis], False)


@rule("scatter", exact=True)
def _scatter(x: Array, dim: int, index: Array, source: Array | float, reduce: Any = None) -> Array:
    if reduce is not None:
        raise Untraceable("a scatter with `reduce` cannot be traced; use scatter_add")
    hits, total = _scattered(x, dim, index, source)
    if not isinstance(source, Array):
        return where(hits > 0.5, converted(source, x.dtype), x)
    # Where two indices are the same, either source may win.
    return where(hits > 0.5, unknown_where(hits > 1.5, total), x)


rule("scatter_add")(lambda x, dim, index, source: x + _scattered(x, dim, index, source)[1])


def _along(x: Array, axis: int, index: Array) -> Array:
    """A list of indices, for every line of x."""
    line = index.reshape([index.size if i == axis else 1 for i in range(x.rank)])
    return line.expand(x.with_length(axis, index.size))


@rule("index_select", exact=True)
def _index_select(x: Array, dim: int, index: Array) -> Array:
    axis = x.axis(dim)
    line = index.reshape((index.size, *[1] * (x.rank - axis)))
    chosen = points_at(line, x.shape[axis], x.rank - axis - 1)
    return where(chosen, x.unsqueeze(axis), 0).sum([axis + 1], False)


@rule("index_add")
def _index_add(x: Array, dim: int, index: Array, source: Array, alpha: float = 1) -> Array:
    total = _scattered(x, dim, _along(x, x.axis(dim), index), source)[1]
    return x + (total if alpha == 1 else total * alpha)


@rule("embedding", exact=True)
def _embedding(weight: Array, index: Array, *_: object) -> Array:
    return _index_select(weight, 0, index).reshape((*index.shape, weight.shape[1]))


@rule("embedding_dense_backward")
def _embedding_backward(dy: Array, index: Array, rows: int, padding: int, by_count: bool) -> Array:
    if by_count:
        raise Untraceable("scale_grad_by_freq cannot be traced")
    zeros = full((rows, dy.shape[-1]), 0).typed(dy.dtype)
    total = _index_add(zeros, 0, index, dy.reshape((index.size, dy.shape[-1])).typed(dy.dtype))
    return where(positions(rows, 1).equals(padding), 0, total)


class _Indexed:
    """`x[indices]` as a choice among the elements of x. It has the axes of x before the indexed
    ones, then those of the indices, then the indexed axes, and then the rest."""

    def __init__(self, x: Array, indices: Sequence[Array | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
            raise Untraceable(
                "indexing by a mask gives a shape that depends on values; use torch.where"
            )
        axes = list(given)
        before = list(range(axes[0])) if axes[-1] - axes[0] == len(axes) - 1 else []
        after = [axis for axis in range(x.rank) if axis not in (*before, *axes)]
        common = broadcast(*(index.shape for index in given.values()))
        self.order = [*before, *axes, *after]
        self.index_axes = [len(before) + i for i in range(len(common))]
        self.indexed_axes = [len(before) + len(common) + i for i in range(len(axes))]
        moved = x.permute(self.order).shape
        self.source = (*moved[: len(before)], *[1] * len(common), *moved[len(before) :])
        self.result = (*moved[: len(before)], *common, *moved[len(before) + len(axes) :])
        rest = len(axes) + len(after)
        self.chosen = functools.reduce(
            operator.and_,
            (
                points_at(
                    index.reshape((*index.shape, *[1] * rest)), x.shape[axis], rest - i - 1, True
                )
                for i, (axis, index) in enumerate(given.items())
            ),
        )


@rule("index _unsafe_index", exact=True)
def _index(x: Array, indices: Sequence[Array | None]) -> Array:
    own = _Indexed(x, indices)
    return where(own.chosen, x.permute(own.order).reshape(own.source), 0).sum(
        own.indexed_axes, False
    )


@rule("index_put _index_put_impl _unsafe_index_put")
def _index_put(
    x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool = False, *_: object
) -> Array:
    mask = indices[-1]
    if mask is not None and mask.dtype is torch.bool and values.size == 1 and not any(indices[:-1]):
        chosen = mask.reshape((*mask.shape, *[1] * (x.rank - len(indices) + 1 - mask.rank)))
        return where(chosen, x + values.reshape(()) if accumulate else values.reshape(()), x)
    own = _Indexed(x, indices)
    first, count = own.indexed_axes[0], len(own.indexed_axes)
    spread = values.expand(own.result).reshape(
        (*own.result[:first], *[1] * count, *own.result[first:])
    )
    back = [own.order.index(axis) for axis in range(x.rank)]
    terms = where(own.chosen, spread, 0)
    total = terms.sum(own.index_axes, False).permute(back)
    if accumulate:
        return x + total
    hits = own.chosen.expand(terms.shape).sum(own.index_axes, False).permute(back)
    return where(hits > 0.5, unknown_where(hits > 1.5, total), x)
