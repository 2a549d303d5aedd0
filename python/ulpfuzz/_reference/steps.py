"""The steps of one trace of a reference, and arrays that write them down. They know their shapes,
since PyTorch asks for them. docs/formulas.md describes the text."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

Shape = tuple[int, ...]

# Tracing this many steps takes about a second.
MOST_STEPS = 20_000


class Untraceable(Exception):
    """The reference does something that has no rule, at any shape."""

    frames: Any = None  # The call stack at which it did so, if that is not the error's own.


class TooLong(Exception):
    """The reference takes more than MOST_STEPS steps at this shape."""


class Script:
    current: ClassVar[Script]

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.constants: dict[str, Array] = {}
        # What the generator of cases is told.
        self.sizes: list[float] = []  # The elements of each step, or the terms of a contraction.
        self.folds: list[tuple[str, int]] = []  # How each fold combines its terms, and how many.
        self.fan_in: dict[str, int] = {}  # By input, the length of a sum that it is a factor in.
        self.classes: dict[str, int] = {}  # By input, the length of the axis that it indexes.
        self.uses_f32 = False
        self.reads_values = False
        self.sorted: list[int] = []  # How many elements each sort takes from a line.
        self.has_ties = False  # A kernel must round somewhere.
        self.draws: list[Any] = []  # The call stack at each draw of random numbers.
        self.unordered: list[Any] = []  # The same at each top-k that leaves its order open.
        # Each holds unless a kernel may take other indices from a top-k than the trace has read.
        self.guards: list[Array] = []
        # By step, the two matrices whose product it holds, perhaps rounded or reshaped.
        self.factors: dict[object, tuple[Array, Array]] = {}

    def write(self, line: str, size: float) -> str:
        if len(self.lines) == MOST_STEPS:
            raise TooLong(f"it takes more than {MOST_STEPS:,} steps")
        self.lines.append(line)
        self.sizes.append(size)
        return f"%{len(self.lines) - 1}"


class Joined(NamedTuple):
    axis: int
    parts: list[Array]


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers)) or "none"


def broadcast(*shapes: Shape) -> Shape:
    common = max(shapes, key=len)
    for shape in shapes:
        if shape and shape != common:
            padded = (1,) * (len(common) - len(shape)) + shape
            if any(a != b and 1 not in (a, b) for a, b in zip(common, padded, strict=True)):
                raise ValueError(f"the shapes {list(common)} and {list(shape)} do not broadcast")
            common = tuple(b if a == 1 else a for a, b in zip(common, padded, strict=True))
    return common


def step(verb: str, shape: Shape, *words: object, origin: str = "") -> Array:
    """An empty array needs no step, since nothing can be read from it."""
    if min(shape, default=0) < 0:
        raise ValueError(f"an array cannot have the shape {list(shape)}")
    size = math.prod(shape)
    name = Script.current.write(" ".join([verb, *map(str, words)]), size) if size else ""
    return Array(shape, name, origin=origin)


def constant(number: float) -> Array:
    is_large_integer = isinstance(number, int) and 2**24 < abs(number) <= 2**53
    known, text = Script.current.constants, repr(number if is_large_integer else float(number))
    if text not in known:
        # A kernel holds a larger constant exactly only if it is an integer.
        known[text] = step("integer" if is_large_integer else "constant", (), text)
    return known[text]


def array_of(value: Array | float) -> Array:
    return value if isinstance(value, Array) else constant(value)


def pointwise(verb: str, *operands: Array | float) -> Array:
    arrays = [array_of(one) for one in operands]
    return step(verb, broadcast(*(one.shape for one in arrays)), *arrays)


def where(condition: Array, a: Array | float, b: Array | float) -> Array:
    return pointwise("where", condition, a, b)


def unknown_where(condition: Array, value: Array) -> Array:
    """Where the condition holds there is no one right answer, so a kernel may hold anything."""
    return where(condition, condition.apply("unknown"), value)


def full(shape: Sequence[int], value: Array | float) -> Array:
    return array_of(value).expand(tuple(shape))


def positions(count: int, trailing_axes: int = 0) -> Array:
    return step("positions", (count,), count).reshape((count, *[1] * trailing_axes))


def lazy(shape: Shape, make: Callable[[], Array]) -> Array:
    """An array whose steps are written only if it is used."""
    return Array(shape, functools.cache(lambda: str(make())))


def concatenate(arrays: Sequence[Array], axis: int) -> Array:
    """Slices of the result are taken from its parts, so that filling an array a row at a time takes
    time in proportion to the rows."""
    parts = [
        part
        for one in arrays
        if one.size
        for part in (one.joined.parts if one.joined and one.joined.axis == axis else [one])
    ]
    if len(parts) <= 1:
        return parts[0] if parts else arrays[0]
    if len({one.shape[:axis] + one.shape[axis + 1 :] for one in arrays if one.size}) > 1:
        raise ValueError(f"the arrays differ in more than axis {axis}, which joins them")
    shape = parts[0].with_length(axis, sum(one.shape[axis] for one in parts))
    result = lazy(shape, lambda: step("concatenate", shape, axis, *parts))
    result.joined = Joined(axis, parts)
    return result


def contract(a: Array, b: Array, axes: Sequence[int]) -> Array:
    """The sum of a * b over some axes, which stay. The operands have one rank."""
    terms = broadcast(a.shape, b.shape)
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(terms))
    count = math.prod(terms[axis] for axis in axes)
    if not math.prod(terms):
        return full(shape, 0)
    script = Script.current
    result = step("contract", shape, a, b, listed(axes))
    script.sizes[-1] = math.prod(terms)
    script.folds.append(("products", count))
    for factor in (a, b):
        script.fan_in.setdefault(factor.origin, count)
    return result


def _binary(verb: str, swapped: bool = False) -> Callable[[Array, Any], Array]:
    return lambda a, b: pointwise(verb, b, a) if swapped else pointwise(verb, a, b)


class Array:
    """Every step is exact. `dtype` is PyTorch's, and is set only where a rule needs to know it."""

    __slots__ = ("_name", "dtype", "joined", "origin", "shape")

    def __init__(self, shape: Shape, name: str | Callable[[], str], origin: str = "") -> None:
        self.shape = shape
        self._name = name
        self.origin = origin  # The input whose elements it holds, if they were only moved or cast.
        self.dtype: Any = None
        self.joined: Joined | None = None

    def __str__(self) -> str:
        return self._name if isinstance(self._name, str) else self._name()

    def typed(self, dtype: Any) -> Array:
        same = Array(self.shape, self._name, self.origin)
        same.dtype, same.joined = dtype, self.joined
        return same

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", True)
    __pow__ = _binary("power")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __and__, __or__ = _binary("logical_and"), _binary("logical_or")
    equals, maximum, minimum = _binary("equal"), _binary("maximum"), _binary("minimum")

    def __neg__(self) -> Array:
        return self.apply("negative")

    def __invert__(self) -> Array:
        return self.apply("logical_not")

    def apply(self, function: str) -> Array:
        Script.current.has_ties |= function == "rint"
        return step(function, self.shape, self)

    def rounded(self, verb: str, dtype: str) -> Array:
        """`astype` if a kernel must round, and `narrow` if it may."""
        Script.current.has_ties |= verb == "astype" and dtype[0] == "f"
        return self._same_elements(step(verb, self.shape, self, dtype, origin=self.origin))

    def _same_elements(self, result: Array) -> Array:
        factors = Script.current.factors
        if self._name in factors:
            factors[result._name] = factors[self._name]
        return result

    def axis(self, number: int) -> int:
        rank = max(self.rank, 1)
        if not -rank <= number < rank:
            raise IndexError(f"the shape {list(self.shape)} has no axis {number}")
        return number % rank

    def axes(self, numbers: int | Sequence[int] | None) -> list[int]:
        """None, or none at all, stands for every axis."""
        given = [numbers] if isinstance(numbers, int) else numbers or range(self.rank)
        return sorted(self.axis(number) for number in given) if self.rank else []

    def with_length(self, axis: int, length: int) -> Shape:
        return (*self.shape[:axis], length, *self.shape[axis + 1 :])

    def count(self, axes: Iterable[int]) -> int:
        return math.prod(self.shape[axis] for axis in axes)

    def reduce(self, verb: str, axes: Sequence[int], keep: bool = True, kind: str = "") -> Array:
        shape = tuple(
            1 if i in axes else n for i, n in enumerate(self.shape) if keep or i not in axes
        )
        if not self.count(axes):
            if verb != "sum":
                raise ValueError(f"an empty axis has no {verb}")
            return full(shape, 0)
        if not axes:
            return self
        kinds = {"sum": "sum", "mean": "moments", "logsumexp": "exponentials"}
        Script.current.folds.append((kind or kinds.get(verb, "maximum"), self.count(axes)))
        return step(verb, shape, self, listed(axes), "keep" if keep else "drop")

    def sum(self, axes: Sequence[int], keep: bool = True) -> Array:
        return self.reduce("sum", axes, keep)

    def mean(self, axes: Sequence[int], keep: bool = True) -> Array:
        return self.reduce("mean", axes, keep)

    def along(self, verb: str, axis: int) -> Array:
        """A scan, softmax or log_softmax."""
        line = self if self.rank else self.reshape((1,))
        kind = "exponentials" if "softmax" in verb else "sum" if verb == "cumsum" else "maximum"
        Script.current.folds.append((kind, line.shape[axis]))
        return step(verb, line.shape, line, line.axis(axis)).reshape(self.shape)

    def reshape(self, shape: Sequence[int]) -> Array:
        if math.prod(shape) != self.size:
            raise ValueError(f"the shape {list(self.shape)} cannot become {list(shape)}")
        if tuple(shape) == self.shape:
            return self
        return self._same_elements(
            step("reshape", tuple(shape), self, listed(shape), origin=self.origin)
        )

    def unsqueeze(self, axis: int) -> Array:
        return self.reshape((*self.shape[:axis], 1, *self.shape[axis:]))

    def squeeze(self, *axes: int) -> Array:
        return self.reshape([n for axis, n in enumerate(self.shape) if axis not in axes])

    def view(
        self, shape: Sequence[int], strides: Iterable[tuple[int, int, int]], starts: Shape = ()
    ) -> Array:
        """Each stride is a new axis, an old one, and how far a step along the new one goes."""
        words = [listed(one) for one in strides if shape[one[0]] > 1]
        first = listed(starts or (0,) * self.rank)
        return step("view", tuple(shape), self, listed(shape), first, *words, origin=self.origin)

    def permute(self, order: Sequence[int]) -> Array:
        if list(order) == list(range(self.rank)):
            return self
        shape = [self.shape[source] for source in order]
        return self.view(shape, [(axis, source, 1) for axis, source in enumerate(order)])

    def expand(self, shape: Shape) -> Array:
        if broadcast(self.shape, shape) != shape:
            raise ValueError(f"the shape {list(self.shape)} does not expand to {list(shape)}")
        if math.prod(shape) == self.size:
            return self.reshape(shape)
        added = len(shape) - self.rank
        return self.view(shape, [(added + i, i, 1) for i, n in enumerate(self.shape) if n > 1])

    def slice(self, axis: int, start: int, count: int, stride: int = 1) -> Array:
        if (start, count, stride) == (0, self.shape[axis], 1):
            return self
        if self.joined and self.joined.axis == axis and stride == 1 and count > 0:
            parts = []
            for part in self.joined.parts:
                first, end = max(start, 0), min(start + count, part.shape[axis])
                parts += [part.slice(axis, first, end - first)] if first < end else []
                start -= part.shape[axis]
            return concatenate(parts, axis)
        strides = [(i, i, stride if i == axis else 1) for i in range(self.rank)]
        starts = tuple(start if i == axis else 0 for i in range(self.rank))
        return self.view(self.with_length(axis, count), strides, starts)

    def flip(self, axis: int) -> Array:
        return self.slice(axis, self.shape[axis] - 1, self.shape[axis], -1)

    def padded(self, axis: int, before: int, after: int, value: Array | float = 0) -> Array:
        """A negative amount cuts."""
        cut = max(-before, 0)
        kept = self.slice(axis, cut, self.shape[axis] - cut - max(-after, 0))
        ends = [full(self.with_length(axis, max(n, 0)), value) for n in (before, after)]
        return concatenate([ends[0], kept, ends[1]], axis)

    def dilated(self, axis: int, stride: int) -> Array:
        """With `stride` - 1 zeros after each element."""
        if stride == 1:
            return self
        spread = self.unsqueeze(axis + 1).padded(axis + 1, 0, stride - 1)
        return spread.reshape(self.with_length(axis, self.shape[axis] * stride))
