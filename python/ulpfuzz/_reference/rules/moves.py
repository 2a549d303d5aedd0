"""Views, copies, padding, and new tensors."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from ulpfuzz._reference.rules.folds import in_any_order
from ulpfuzz._reference.rules.table import (
    RULES,
    View,
    cast,
    converted,
    may_round,
    promoted,
    rule,
    view,
)
from ulpfuzz._reference.steps import (
    Array,
    Shape,
    Untraceable,
    array_of,
    concatenate,
    full,
    positions,
    where,
)


def _cannot_write(*_: Array) -> NoReturn:
    raise Untraceable("writing through this kind of view cannot be traced; write to a slice")


@view("view _unsafe_view _reshape_alias squeeze unsqueeze detach alias")
def _reshaped(shape: Shape, twin: Any, *_: object) -> View:
    new = tuple(twin.shape)
    return View(lambda x: x.reshape(new), lambda _old, x: x.reshape(shape))


@view("permute")
def _permute(shape: Shape, _twin: Any, dims: Sequence[int]) -> View:
    order = [axis % len(shape) for axis in dims]
    back = [order.index(axis) for axis in range(len(order))]
    return View(lambda x: x.permute(order), lambda _old, x: x.permute(back))


@view("transpose t")
def _transpose(shape: Shape, twin: Any, first: int = 0, second: int = -1) -> View:
    order = list(range(len(shape)))
    if order:
        order[first], order[second] = order[second], order[first]
    return _permute(shape, twin, order)


@view("expand")
def _expand(_shape: Shape, twin: Any, *_: object, **__: object) -> View:
    new = tuple(twin.shape)
    return View(lambda x: x.expand(new), _cannot_write)


def replaced(old: Array, new: Array, axis: int, start: int, stride: int = 1) -> Array:
    """`old`, with `new` in a slice of it."""
    length, count = old.shape[axis], new.shape[axis]
    if stride == 1:
        after = old.slice(axis, start + count, length - start - count)
        return concatenate([old.slice(axis, 0, start), new, after], axis)

    def spread(x: Array) -> Array:
        return x.dilated(axis, stride).padded(axis, start, length - start - count * stride)

    return where(
        spread(full((count, *[1] * (old.rank - axis - 1)), 1).expand(new.shape)), spread(new), old
    )


def _part(axis: int, start: int, count: int, stride: int = 1) -> View:
    return View(
        lambda x: x.slice(axis, start, count, stride),
        lambda old, new: replaced(old, new, axis, start, stride),
    )


def _slice_of(shape: Shape, dim: int, start: int | None, end: int | None, step: int) -> View:
    chosen = range(shape[dim])[start:end:step]
    return _part(dim % len(shape), chosen.start, len(chosen), step)


@view("slice")
def _slice(
    shape: Shape, _twin: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> View:
    return _slice_of(shape, dim, start, end, step)


@view("select")
def _select(shape: Shape, _twin: Any, dim: int, index: int) -> View:
    axis = dim % len(shape)
    part = _part(axis, range(shape[axis])[index], 1)
    return View(
        lambda x: part.read(x).squeeze(axis), lambda old, new: part.write(old, new.unsqueeze(axis))
    )


@view("unbind")
def _unbind(shape: Shape, twins: Any, dim: int = 0) -> list[View]:
    return [_select(shape, twin, dim, index) for index, twin in enumerate(twins)]


@view("split split_with_sizes unsafe_split unsafe_split_with_sizes")
def _split(shape: Shape, twins: Any, _sizes: object, dim: int = 0) -> list[View]:
    counts = [twin.shape[dim] for twin in twins]
    return [_part(dim % len(shape), sum(counts[:i]), count) for i, count in enumerate(counts)]


@view("unfold")
def _unfold(shape: Shape, twin: Any, dim: int, _size: int, step: int) -> View:
    new, axis = tuple(twin.shape), dim % len(shape)
    strides = [(i, i, step if i == axis else 1) for i in range(len(shape))]
    return View(lambda x: x.view(new, [*strides, (len(shape), axis, 1)]), _cannot_write)


@view("diagonal")
def _diagonal(shape: Shape, _twin: Any, offset: int = 0, dim1: int = 0, dim2: int = 1) -> View:
    pair = (dim1 % len(shape), dim2 % len(shape))
    others = [axis for axis in range(len(shape)) if axis not in pair]
    strides = [
        *((i, axis, 1) for i, axis in enumerate(others)),
        *((len(others), a, 1) for a in pair),
    ]
    first = {pair[0]: max(-offset, 0), pair[1]: max(offset, 0)}
    starts = tuple(first.get(axis, 0) for axis in range(len(shape)))
    length = max(min(shape[axis] - first[axis] for axis in pair), 0)
    new = (*(shape[axis] for axis in others), length)

    def write(old: Array, diagonal: Array) -> Array:
        if diagonal.shape != new:
            raise ValueError(f"the diagonal has the shape {list(new)}, not {list(diagonal.shape)}")
        rows, columns = (shape[axis] for axis in pair)
        by_row = diagonal.padded(len(others), first[pair[0]], rows - length - first[pair[0]])
        order = [*others, *pair]
        is_on = _offsets(rows, columns).equals(offset)
        matrices = where(is_on, by_row.unsqueeze(len(new)), old.permute(order))
        return matrices.permute([order.index(axis) for axis in range(len(shape))])

    return View(lambda x: x.view(new, strides, starts), write)


rule("diagonal_scatter", exact=True)(
    lambda x, new, *at: _diagonal(x.shape, None, *at).write(x, new)
)
rule("diagonal_backward", exact=True)(
    lambda dy, shape, *at: _diagonal(tuple(shape), None, *at).write(full(shape, 0), dy)
)


@rule("slice_scatter", exact=True)
def _slice_scatter(
    x: Array, new: Array, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Array:
    if new.shape != x.with_length(x.axis(dim), len(range(x.shape[dim])[start:end:step])):
        raise ValueError(f"the source {list(new.shape)} does not fit the slice")
    return _slice_of(x.shape, dim, start, end, step).write(x, new)


rule("select_scatter", exact=True)(
    lambda x, new, dim, i: _select(x.shape, None, dim, i).write(x, new)
)
rule("slice_backward", exact=True)(lambda dy, shape, *at: _slice_scatter(full(shape, 0), dy, *at))
rule("select_backward", exact=True)(
    lambda dy, shape, dim, i: _select(tuple(shape), None, dim, i).write(full(shape, 0), dy)
)
rule("clone", exact=True)(lambda x, **_: x)
rule("_to_copy", 0)(lambda x, dtype=None, **_: cast(x, dtype or x.dtype))
rule("convert_element_type", 0)(cast)
rule("copy", 0)(lambda x, new, *_: cast(new, x.dtype).expand(x.shape).typed(x.dtype))
rule("fill", exact=True)(lambda x, value: full(x.shape, converted(value, x.dtype)))
rule("zero", exact=True)(lambda x: full(x.shape, 0))


@rule("broadcast_in_dim", exact=True)
def _broadcast_in_dim(x: Array, shape: Sequence[int], places: Sequence[int]) -> Array:
    lengths = dict(zip(places, x.shape, strict=True))
    return x.reshape([lengths.get(axis, 1) for axis in range(len(shape))]).expand(tuple(shape))


@rule("cat", 0)
def _cat(arrays: Sequence[Array], dim: int = 0) -> Array:
    axis = max(arrays, key=lambda one: one.rank).axis(dim)
    return concatenate(arrays, axis).typed(promoted(arrays))


@rule("stack", 0)
def _stack(arrays: Sequence[Array], dim: int = 0) -> Array:
    axis = dim % (arrays[0].rank + 1)
    return concatenate([one.unsqueeze(axis) for one in arrays], axis).typed(promoted(arrays))


@rule("flip", exact=True)
def _flip(x: Array, dims: Sequence[int]) -> Array:
    for axis in x.axes(dims) if dims else []:
        x = x.flip(axis)
    return x


@rule("roll", exact=True)
def _roll(x: Array, shifts: Sequence[int], dims: Sequence[int] = ()) -> Array:
    if not dims:
        return _roll(x.reshape((x.size,)), shifts, [0]).reshape(x.shape)
    for shift, axis in zip(shifts, map(x.axis, dims), strict=True):
        split = -shift % x.shape[axis]
        x = concatenate(
            [x.slice(axis, split, x.shape[axis] - split), x.slice(axis, 0, split)], axis
        )
    return x


@rule("repeat", exact=True)
def _repeat(x: Array, counts: Sequence[int]) -> Array:
    x = x.reshape((1,) * (len(counts) - x.rank) + x.shape)
    for axis, count in enumerate(counts):
        wide = x.unsqueeze(axis)
        x = wide.expand(wide.with_length(axis, count)).reshape(
            x.with_length(axis, count * x.shape[axis])
        )
    return x


def _sides(x: Array, pad: Sequence[int]) -> list[tuple[int, int, int]]:
    return [(x.rank - 1 - i // 2, pad[i], pad[i + 1]) for i in range(0, len(pad), 2)]


@rule("constant_pad_nd", exact=True)
def _pad(x: Array, pad: Sequence[int], value: float = 0) -> Array:
    filler = converted(value, x.dtype)
    for axis, before, after in _sides(x, pad):
        x = x.padded(axis, before, after, filler)
    return x


def _padding(extended: Callable[[Array, int, int, int], Array]) -> Callable[..., Array]:
    def padding(x: Array, pad: Sequence[int]) -> Array:
        """A negative amount cuts, after the other side has been padded."""
        for axis, before, after in _sides(x, pad):
            x = extended(x, axis, max(before, 0), max(after, 0))
            x = x.padded(axis, min(before, 0), min(after, 0))
        return x

    return padding


@rule("reflection_pad1d reflection_pad2d reflection_pad3d", exact=True)
@_padding
def _reflect(x: Array, axis: int, before: int, after: int) -> Array:
    if max(before, after) >= x.shape[axis]:
        raise ValueError("the padding must be shorter than the axis")
    ends = x.slice(axis, before, before, -1), x.slice(axis, x.shape[axis] - 2, after, -1)
    return concatenate([ends[0], x, ends[1]], axis)


@rule("replication_pad1d replication_pad2d replication_pad3d", exact=True)
@_padding
def _replicate(x: Array, axis: int, before: int, after: int) -> Array:
    first = x.slice(axis, 0, 1).expand(x.with_length(axis, before))
    last = x.slice(axis, x.shape[axis] - 1, 1).expand(x.with_length(axis, after))
    return concatenate([first, x, last], axis)


def _padding_backward(reflects: bool, dy: Array, x: Array, pad: Sequence[int]) -> Array:
    return in_any_order(lambda terms: _folded_back(reflects, terms, x, pad), dy)


def _folded_back(reflects: bool, dy: Array, x: Array, pad: Sequence[int]) -> Array:
    edge = 1 if reflects else 0  # A reflection does not repeat the element at the edge.
    for axis, before, after in _sides(x, pad):
        dy = dy.padded(axis, max(-before, 0), max(-after, 0))
        length, before, after = x.shape[axis], max(before, 0), max(after, 0)
        terms = [dy.slice(axis, before, length)]
        for start, count, is_last in ((0, before, False), (before + length, after, True)):
            if count:
                part = dy.slice(axis, start, count)
                part = part.flip(axis) if reflects else part.sum([axis])
                rest = length - part.shape[axis] - edge
                terms.append(part.padded(axis, *((rest, edge) if is_last else (edge, rest))))
        # A sum's rounding is a share of its terms, where an addition's is one of its result.
        dy = (
            concatenate([one.unsqueeze(0) for one in terms], 0).sum([0], False)
            if terms[1:]
            else terms[0]
        )
    return dy


for _n in (1, 2, 3):
    rule(f"reflection_pad{_n}d_backward")(lambda *args: _padding_backward(True, *args))
    rule(f"replication_pad{_n}d_backward")(lambda *args: _padding_backward(False, *args))


def _offsets(rows: int, columns: int) -> Array:
    """How far above the diagonal each element of a matrix is."""
    return positions(columns) - positions(rows, 1)


rule("triu", exact=True)(lambda x, diagonal=0: where(_offsets(*x.shape[-2:]) >= diagonal, x, 0))
rule("tril", exact=True)(lambda x, diagonal=0: where(_offsets(*x.shape[-2:]) <= diagonal, x, 0))


def _filled(shape: Sequence[int], value: float, dtype: Any) -> Array:
    return full(shape, converted(value, dtype)).typed(dtype)


def _enter_fillers(name: str, value: float) -> None:
    default = torch.get_default_dtype
    rule(name, 0)(lambda shape, dtype=None, **_: _filled(shape, value, dtype or default()))
    rule(f"{name}_like", 0)(lambda x, dtype=None, **_: _filled(x.shape, value, dtype or x.dtype))
    rule(f"new_{name}", 0)(
        lambda x, shape, dtype=None, **_: _filled(shape, value, dtype or x.dtype)
    )


# A reference that reads memory before it writes it has no one right answer; 0 is as good as any.
for _name, _value in {"zeros": 0, "ones": 1, "empty": 0}.items():
    _enter_fillers(_name, _value)
RULES["_efficientzerotensor"] = RULES["zeros"]
rule("full", 0)(
    lambda shape, value, dtype=None, **_: _filled(shape, value, dtype or promoted([value]))
)
rule("full_like", 0)(lambda x, value, dtype=None, **_: _filled(x.shape, value, dtype or x.dtype))
rule("new_full", 0)(
    lambda x, shape, value, dtype=None, **_: _filled(shape, value, dtype or x.dtype)
)
rule("new_empty_strided", 0)(
    lambda x, shape, _strides, dtype=None, **_: _filled(shape, 0, dtype or x.dtype)
)
rule("empty_strided", 0)(
    lambda shape, _strides, dtype=None, **_: _filled(shape, 0, dtype or torch.get_default_dtype())
)
rule("scalar_tensor", 0)(
    lambda value, dtype=None, **_: _filled((), value, dtype or torch.get_default_dtype())
)


@rule("eye", 0)
def _eye(rows: int, columns: int | None = None, dtype: Any = None, **_: object) -> Array:
    same = _offsets(rows, rows if columns is None else columns).equals(0)
    return same.typed(dtype or torch.get_default_dtype())


def _evenly_spaced(start: float, step: float, count: int, dtype: Any) -> Array:
    steps = positions(count) if step == 1 else positions(count) * step
    values = steps if start == 0 else steps + array_of(start)
    return (
        cast(values.typed(torch.int64), dtype) if dtype.is_floating_point else values.typed(dtype)
    )


@rule("arange", 0)
def _arange(*bounds: float, dtype: Any = None, **_: object) -> Array:
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = max(math.ceil((end - start) / step), 0)
    return _evenly_spaced(start, step, count, dtype or promoted(bounds))


@rule("linspace", 0)
def _linspace(start: float, end: float, count: int, dtype: Any = None, **_: object) -> Array:
    share = positions(count) / max(count - 1, 1)
    return may_round((1 - share) * start + share * end, dtype or torch.get_default_dtype())
