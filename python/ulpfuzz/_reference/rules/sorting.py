"""Sorts and top-k. Any right answer passes, so equal values may come in any order."""

import traceback
from typing import Any

import torch

from ulpfuzz._reference.rules.indexing import gather, scattered
from ulpfuzz._reference.rules.table import rule
from ulpfuzz._reference.steps import Array, Script, Untraceable, constant, lazy, step, where


def _ranked(x: Array, dim: int, count: int, falls: bool, order: str) -> tuple[Array, Array]:
    """The first values and their indices."""
    line = x if x.rank else x.reshape((1,))
    axis = line.axis(dim)
    if not 0 <= count <= line.shape[axis]:
        raise ValueError(f"an axis of {line.shape[axis]} has no {count} elements to take")
    shape = line.with_length(axis, count) if x.rank else ()
    Script.current.sorted.append(count)
    Script.current.folds.append(("maximum", line.shape[axis]))

    def made(verb: str) -> Array:
        words = line, axis, constant(count), "falling" if falls else "rising", order
        return step(verb, line.with_length(axis, count), *words).reshape(shape)

    indices = lazy(shape, lambda: made("argsort")).typed(torch.int64)
    # Values in no order have to match their indices.
    values = lazy(shape, lambda: gather(x, dim, indices) if order == "any" else made("sort"))
    return values.typed(x.dtype), indices


@rule("topk", 0)
def _topk(x: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    if sorted or k == 1:
        return _ranked(x, dim, k, largest, "sorted")
    Script.current.unordered.append(traceback.extract_stack())
    return _ranked(x, dim, k, largest, "any")


@rule("sort", 0)
def _sort(x: Array, dim: int = -1, descending: bool = False, stable: bool | None = False) -> Any:
    length = x.shape[x.axis(dim)] if x.rank else 1
    return _ranked(x, dim, length, descending, "stable" if stable else "sorted")


@rule("kthvalue", 0)
def _kthvalue(x: Array, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    axis = x.axis(dim)
    both = _ranked(x, axis, k, False, "sorted")
    last = [one.slice(axis, k - 1, 1) for one in both]
    return tuple(
        (one if keepdim else one.squeeze(axis)).typed(own.dtype)
        for one, own in zip(last, both, strict=True)
    )


def _count_below(
    edges: Array,
    x: Any,
    out_int32: bool = False,
    right: bool = False,
    side: Any = None,
    sorter: Any = None,
) -> Array:
    if sorter is not None or not isinstance(x, Array):
        raise Untraceable("a search needs a tensor of values, and edges that are sorted already")
    values = x.unsqueeze(x.rank)
    edges = edges.unsqueeze(edges.rank - 1) if edges.rank > 1 else edges
    # NaN comes after every edge.
    passed = ~(values < edges if right or side == "right" else values <= edges)
    return passed.sum([x.rank], False).typed(torch.int32 if out_int32 else torch.int64)


rule("searchsorted", 0)(_count_below)
rule("bucketize", 0)(lambda x, edges, **options: _count_below(edges, x, **options))


def is_sure_choice(x: Array, axis: int, indices: Array) -> Array:
    """Whether in every line the elements at `indices` are larger than all the others."""
    least = gather(x, axis, indices).reduce("min", [axis])
    is_taken = scattered(indices, axis, x.shape[axis], 1) > 0
    is_sure = is_taken | (x < least)
    return where(is_sure, 1, 0).reduce("min", x.axes(None), False)
