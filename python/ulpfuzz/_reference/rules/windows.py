"""Convolution and pooling in one to three dimensions, with their gradients.

Two moves serve them all. `Windows.of` views the window at each place. `Windows.added` is its
adjoint: it adds each element of each window to the place that the element lies over.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ulpfuzz._reference.rules.folds import in_any_order, with_bias
from ulpfuzz._reference.rules.table import may_round, rule
from ulpfuzz._reference.steps import Array, contract, lazy, pointwise, positions, where

Numbers = Sequence[int]


@dataclass(frozen=True)
class Side:
    """One spatial axis."""

    length: int
    kernel: int
    stride: int
    padding: int
    dilation: int
    places: int = 0

    @property
    def reach(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    def counted(self, ceil_mode: bool = False) -> "Side":
        room = self.length + 2 * self.padding - self.reach + (self.stride - 1 if ceil_mode else 0)
        places = room // self.stride + 1
        if ceil_mode and (places - 1) * self.stride >= self.length + self.padding:
            places -= 1
        if places < 1:
            raise ValueError(f"a window of {self.reach} does not fit an axis of {self.length}")
        return replace(self, places=places)


class Windows:
    """Windows have the leading axes of their array, then the kernel's axes, then the places'."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self.sides = sides
        self.count = len(sides)
        self.kernel = tuple(side.kernel for side in sides)
        self.places = tuple(side.places for side in sides)
        self.ones = (1,) * self.count

    def of(self, x: Array, filler: float = 0) -> Array:
        lead = x.rank - self.count
        strides = [(axis, axis, 1) for axis in range(lead)]
        for axis, side in enumerate(self.sides, lead):
            needed = (side.places - 1) * side.stride + side.reach
            x = x.padded(axis, side.padding, max(needed - side.padding - side.length, 0), filler)
            strides += [(axis, axis, side.dilation), (axis + self.count, axis, side.stride)]
        return x.view((*x.shape[:lead], *self.kernel, *self.places), strides)

    def added(self, windows: Array) -> Array:
        return in_any_order(self._added_by_axis, windows)

    def _added_by_axis(self, windows: Array) -> Array:
        lead = windows.rank - 2 * self.count
        for axis, side in enumerate(self.sides, lead):
            along = axis + self.count
            spread = windows.dilated(along, side.stride)
            after = max(side.length + side.padding - spread.shape[along], 0)
            spread = spread.padded(along, side.reach - 1, after)
            # Position p gets element k of the window that starts at p - k * dilation.
            strides = [*((i, i, 1) for i in range(spread.rank)), (axis, along, -side.dilation)]
            first = side.padding + side.reach - 1
            starts = tuple(first if i == along else 0 for i in range(spread.rank))
            windows = spread.view(spread.with_length(along, side.length), strides, starts).sum(
                [axis]
            )
        return windows.squeeze(*range(lead, lead + self.count))

    def kernel_axes(self, lead: int) -> list[int]:
        return list(range(lead, lead + self.count))


def _sides(lengths: Numbers, *settings: int | Numbers) -> list[Side]:
    lists = [[one] if isinstance(one, int) else list(one) for one in settings]
    each = [one * len(lengths) if len(one) == 1 else one for one in lists]
    return [Side(*numbers) for numbers in zip(lengths, *each, strict=True)]


class _Convolution:
    """Its terms have the axes: batch, group, filter, channel, the kernel's, and the places'."""

    def __init__(self, weight: Array, groups: int, sides: Sequence[Side]) -> None:
        self.windows = Windows(sides)
        self.groups, self.filters, self.channels = (
            groups,
            weight.shape[0] // groups,
            weight.shape[1],
        )
        self.weight = weight.reshape(
            (1, groups, self.filters, self.channels, *self.windows.kernel, *self.windows.ones)
        )

    def _terms_of_input(self, x: Array) -> Array:
        if x.shape[1] != self.groups * self.channels:
            raise ValueError(
                f"the weight takes {self.groups * self.channels} channels, not {x.shape[1]}"
            )
        return self.windows.of(x.reshape((x.shape[0], self.groups, 1, self.channels, *x.shape[2:])))

    def _terms_of_output(self, y: Array) -> Array:
        if y.shape[1] != self.groups * self.filters:
            raise ValueError(
                f"the weight takes {self.groups * self.filters} channels, not {y.shape[1]}"
            )
        return y.reshape(
            (y.shape[0], self.groups, self.filters, 1, *self.windows.ones, *y.shape[2:])
        )

    def forward(self, x: Array) -> Array:
        sums = contract(self.weight, self._terms_of_input(x), [3, *self.windows.kernel_axes(4)])
        return sums.reshape((x.shape[0], self.groups * self.filters, *self.windows.places))

    def _weight_of_phases(self) -> Array:
        """A kernel for each phase, which is the remainder of a position by the strides."""
        sides = self.windows.sides
        weight = self.weight.reshape(self.weight.shape[1 : 4 + len(sides)])
        for axis, side in reversed(list(enumerate(sides, 3))):
            taps = -(-side.reach // side.stride)
            spread = weight.dilated(axis, side.dilation)
            spread = spread.padded(axis, 0, taps * side.stride - spread.shape[axis])
            shape = (*spread.shape[:axis], taps, side.stride, *spread.shape[axis + 1 :])
            weight = spread.reshape(shape).flip(axis)
        taps_axes = range(3, weight.rank, 2)
        weight = weight.permute([0, 2, *range(4, weight.rank, 2), 1, *taps_axes])
        kernel = weight.shape[-1 - len(sides) :]
        weight = weight.reshape((weight.size // math.prod(kernel), *kernel))
        weight.origin = self.weight.origin
        return weight

    def transposed(self, y: Array) -> Array:
        """Each phase of the result is a plain convolution of y, and the phases are interleaved."""
        sides, count = self.windows.sides, self.windows.count
        weight = self._weight_of_phases()
        full_overlap = [
            Side(side.places, taps, 1, taps - 1, 1).counted()
            for side, taps in zip(sides, weight.shape[2:], strict=True)
        ]
        phases = _Convolution(weight, self.groups, full_overlap).forward(y)
        lead, lengths = (y.shape[0], self.groups * self.channels), phases.shape[2:]
        phases = phases.reshape((*lead, *(side.stride for side in sides), *lengths))
        order = [0, 1, *(axis for i in range(2, 2 + count) for axis in (i + count, i))]
        x = phases.permute(order).reshape(
            (*lead, *(n * side.stride for n, side in zip(lengths, sides, strict=True)))
        )
        for axis, side in enumerate(sides, 2):
            x = x.padded(axis, -side.padding, side.length + side.padding - x.shape[axis])
        # Kernels that put zeros between the elements of y multiply every weight by some of them.
        is_special = ~(self.weight.apply("abs") < math.inf)
        spoilt = is_special.reduce("max", [2, *self.windows.kernel_axes(4)])
        spoilt = spoilt.reshape((lead[1], *self.windows.ones))
        return where(spoilt, x + where(spoilt, math.inf, 0) * 0, x)

    def of_weight(self, x: Array, y: Array) -> Array:
        places = self.windows.kernel_axes(4 + self.windows.count)
        sums = contract(self._terms_of_output(y), self._terms_of_input(x), [0, *places])
        return sums.reshape((self.groups * self.filters, self.channels, *self.windows.kernel))


def _convolution_of(
    x: Array,
    weight: Array,
    stride: Numbers,
    padding: Numbers,
    dilation: Numbers,
    is_transposed: bool,
    output_padding: Numbers,
    groups: int,
) -> _Convolution:
    if x.rank != weight.rank:
        raise ValueError(f"the weight has {weight.rank} axes, and the input {x.rank}")
    sides = _sides(x.shape[2:], weight.shape[2:], stride, padding, dilation)
    if not is_transposed:
        return _Convolution(weight, groups, [side.counted() for side in sides])
    for i, side in enumerate(sides):
        extra = output_padding[i % len(output_padding)]
        if extra >= max(side.stride, side.dilation):
            raise ValueError("the output's padding must be less than the stride or the dilation")
        length = (side.length - 1) * side.stride - 2 * side.padding + side.reach + extra
        if length < 1:
            raise ValueError("the padding leaves no output")
        sides[i] = replace(side, length=length, places=side.length)
    return _Convolution(weight, groups, sides)


@rule("convolution")
def _convolution(x: Array, weight: Array, bias: Array | None, *settings: Any) -> Array:
    own = _convolution_of(x, weight, *settings)
    y = own.transposed(x) if settings[3] else own.forward(x)
    return with_bias(y, bias and bias.reshape((y.shape[1], *own.windows.ones)), x.dtype)


@rule("convolution_backward", 0)
def _convolution_backward(dy: Array, x: Array, weight: Array, _bias: Any, *settings: Any) -> Any:
    own, is_transposed = _convolution_of(x, weight, *settings[:-1]), settings[3]
    gradients: list[Callable[[], Array]] = [
        lambda: own.forward(dy) if is_transposed else own.transposed(dy),
        lambda: own.of_weight(dy, x) if is_transposed else own.of_weight(x, dy),
        lambda: dy.sum([0, *range(2, dy.rank)], False),
    ]
    pairs = zip(gradients, settings[-1], strict=True)
    return tuple(may_round(make(), x.dtype) if is_wanted else None for make, is_wanted in pairs)


def _pool(
    x: Array, count: int, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> Windows:
    sides = _sides(x.shape[-count:], kernel, stride or kernel, padding, dilation)
    if x.rank - count not in (1, 2) or any(2 * side.padding > side.reach for side in sides):
        raise ValueError(
            "a pool needs one or two leading axes, and at most half a window of padding"
        )
    return Windows([side.counted(ceil_mode) for side in sides])


class _AveragePool:
    def __init__(
        self,
        count: int,
        x: Array,
        kernel: Numbers,
        stride: Numbers = (),
        padding: Any = 0,
        ceil_mode: bool = False,
        counts_padding: bool = True,
        divisor: int | None = None,
    ) -> None:
        self._x, self._lead = x, x.rank - count
        self._windows = _pool(x, count, kernel, stride, padding, 1, ceil_mode)
        self._divisor: Any = divisor or math.prod(self._windows.kernel)
        if divisor is None and (ceil_mode or not counts_padding):
            self._divisor = 1
            for i, side in enumerate(self._windows.sides):
                start = positions(side.places, count - i - 1) * side.stride - side.padding
                edge = side.padding if counts_padding else 0
                covered = (start + side.kernel).minimum(side.length + edge) - start.maximum(-edge)
                self._divisor = covered * self._divisor

    def forward(self) -> Array:
        total = self._windows.of(self._x).sum(self._windows.kernel_axes(self._lead), False)
        return pointwise("divide", total, self._divisor)

    def backward(self, dy: Array) -> Array:
        windows, lead = self._windows, dy.shape[: self._lead]
        shares = (dy / self._divisor).reshape((*lead, *windows.ones, *windows.places))
        return windows.added(shares.expand((*lead, *windows.kernel, *windows.places)))


class _MaxPool:
    def __init__(
        self,
        count: int,
        x: Array,
        kernel: Numbers,
        stride: Numbers = (),
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
    ) -> None:
        self._x, self._lead = x, x.rank - count
        self._windows = _pool(x, count, kernel, stride, padding, dilation, ceil_mode)
        self._axes = self._windows.kernel_axes(self._lead)
        self._terms = self._windows.of(x, -math.inf)

    def _winners(self) -> Array:
        windows, shape = self._windows, self._terms.shape
        size = math.prod(windows.kernel)
        flat = self._terms.reshape((*shape[: self._lead], size, *windows.places))
        best = flat.reduce("argmax", [self._lead])
        return best.equals(positions(size, windows.count)).reshape(shape)

    def _indices(self) -> Array:
        plane = self._x.shape[self._lead :]
        places = self._windows.of(positions(math.prod(plane)).reshape(plane))
        return where(self._winners(), places, 0).sum(self._axes, False)

    def forward(self) -> tuple[Array, Array]:
        values = self._terms.reduce("max", self._axes, False)
        return values.typed(self._x.dtype), lazy(values.shape, self._indices).typed(torch.int64)

    def backward(self, dy: Array) -> Array:
        spread = dy.reshape((*dy.shape[: self._lead], *self._windows.ones, *self._windows.places))
        return self._windows.added(where(self._winners(), spread, 0))


def _enter_pools(n: int) -> None:
    rule(f"avg_pool{n}d")(lambda *args: _AveragePool(n, *args).forward())
    rule(f"avg_pool{n}d_backward")(lambda dy, *args: _AveragePool(n, *args).backward(dy))
    rule(f"max_pool{n}d_with_indices", 0)(lambda *args: _MaxPool(n, *args).forward())
    rule(f"max_pool{n}d_with_indices_backward")(
        lambda dy, *args: _MaxPool(n, *args[:-1]).backward(dy)
    )


_enter_pools(2)
_enter_pools(3)
