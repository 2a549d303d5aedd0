"""Generalises one call into operands with named axes, by asking PyTorch what it takes.

A sample has extents such as 5x5x5, which do not show what must be equal. So the smallest sets of
axes that can grow together are searched for, and each set becomes a dimension.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from samples import Call, source_of

from ulpfuzz._reference.adapting import results_in
from ulpfuzz._reference.probing import MOST_DIMENSIONS
from ulpfuzz._reference.tracing import trace
from ulpfuzz.adapters._torch_ops import function_of

Place = tuple[str, int]  # A tensor and one of its axes.
Shapes = Mapping[str, tuple[int, ...]]

# An axis that cannot grow this much is bounded by another, as a window is by its image.
_GROWTH = 8
_MOST_TIED_AXES = 6
_FAR_VALUES = (-2, 1000)  # No index and no probability.
_LETTERS = "abcdefghijkl"
_KINDS = {torch.float32: [], torch.int64: ["i64"], torch.int32: ["i32"], torch.bool: ["bool"]}


@dataclass
class Dimension:
    length: int
    factors: dict[Place, int] = field(default_factory=dict)  # Each axis is a multiple of it.


class Generaliser:
    """Raises ValueError if PyTorch does not take the call, or takes it at one shape only."""

    def __init__(self, call: Call) -> None:
        self.tensors = call.tensors()
        self.shapes = {name: tuple(one.shape) for name, one in self.tensors.items()}
        self.literals = call.literals()
        # An argument such as `normalized_shape` has to follow the tensor whose shape it is.
        self.derived = {
            key: f"{name}.shape"
            for key, value in self.literals.items()
            for name, shape in reversed(self.shapes.items())
            if "shape" in key and shape and value == shape
        }
        for key in self.derived:
            del self.literals[key]
        self._function = function_of(call.source(self.derived), [*self.tensors, *self.literals])
        self.bounds: dict[str, Place | None] = {}  # For indices, the axis that they index.
        self.kinds = {name: list(_KINDS[one.dtype]) for name, one in self.tensors.items()}
        self.dimensions: list[Dimension] = []
        self.backward: list[str] = []  # The inputs that have gradients.
        self._count = len(self._results(self.shapes, {}, {}))

    def _tensor(self, name: str, shapes: Shapes) -> Any:
        dtype, bound = self.tensors[name].dtype, self.bounds.get(name)
        if dtype.is_floating_point:
            return torch.rand(shapes[name]) / 2 + 0.25
        if bound is None:
            return torch.full(shapes[name], dtype is not torch.int64, dtype=dtype)
        indices = torch.randint(shapes[bound[0]][bound[1]], shapes[name], dtype=dtype)
        indices.view(-1)[0] = shapes[bound[0]][bound[1]] - 1
        return indices

    def _results(self, shapes: Shapes, literals: Mapping[str, Any], fill: Mapping[str, Any]) -> Any:
        tensors = {name: self._tensor(name, shapes) for name in self.tensors}
        for name, value in fill.items():
            tensors[name].fill_(value)
        leaves = [tensors[name].requires_grad_() for name in self.backward]
        try:
            results = results_in(self._function(**tensors, **{**self.literals, **literals}))
            if leaves:
                total = sum(one.sum() for one in results if one.requires_grad)
                if any(one.is_sparse for one in torch.autograd.grad(total, leaves)):
                    raise ValueError("a gradient is sparse")
        except Exception as error:
            raise ValueError(f"PyTorch refuses its sample: {error}") from None
        if not results or not all(torch.is_tensor(one) and one.numel() for one in results):
            raise ValueError("it returns no tensor")
        given = {one.untyped_storage().data_ptr() for one in tensors.values()}
        if any(one.untyped_storage().data_ptr() in given for one in results):
            raise ValueError("it returns a view, and runs no kernel")
        return results

    def takes(
        self,
        shapes: Shapes,
        literals: Mapping[str, Any] | None = None,
        fill: Mapping[str, Any] | None = None,
    ) -> bool:
        """The tracer is asked first, since some kernels crash on shapes that do not fit."""
        literals = {**self.literals, **(literals or {})}

        def called(tensors: Sequence[Any], _: object) -> Any:
            return self._function(*tensors, **literals)

        def values(number: int) -> list[float]:
            return list(self._tensor(list(self.tensors)[number], shapes).flatten().tolist())

        try:
            forms = [(shapes[name], one.dtype) for name, one in self.tensors.items()]
            trace(called, forms, {}, values)
        except Exception:
            return False
        try:
            return len(self._results(shapes, literals, fill or {})) == self._count
        except ValueError:
            return False

    def _with(self, extents: Mapping[Place, int]) -> Shapes:
        return {
            name: tuple(extents.get((name, axis), n) for axis, n in enumerate(shape))
            for name, shape in self.shapes.items()
        }

    def _extent(self, place: Place) -> int:
        return int(self.shapes[place[0]][place[1]])

    def _can_grow(self, places: tuple[Place, ...]) -> bool:
        return self.takes(self._with({place: _GROWTH * self._extent(place) for place in places}))

    def _dimension_of(self, places: tuple[Place, ...]) -> Dimension:
        """With the smallest step by which the axes can grow."""
        unit = math.gcd(*map(self._extent, places))
        for length in (n for n in range(unit, 0, -1) if unit % n == 0):
            factors = {place: self._extent(place) // length for place in places}
            trials = ({p: f * (length + more) for p, f in factors.items()} for more in (1, 2))
            if all(self.takes(self._with(one)) for one in trials):
                return Dimension(length, factors)
        return Dimension(unit)

    def _join_bounded_axis(self, place: Place) -> None:
        """The indices of a gather may not outgrow their tensor, but can grow with it."""
        for dimension in self.dimensions:
            factor, rest = divmod(self._extent(place), dimension.length)
            if not rest and factor == 1 and self._can_grow((*dimension.factors, place)):
                dimension.factors[place] = factor
                return

    def find_dimensions(self) -> None:
        """Two extents of 1 that are broadcast can each grow, but not both. Then all such stay."""
        places = [(name, axis) for name, shape in self.shapes.items() for axis in range(len(shape))]
        for left in (places, [one for one in places if self._extent(one) > 1]):
            self._group(left)
            if self.dimensions and all(map(self.takes, self.varied_shapes())):
                return
        raise ValueError("its sample has no axes that can grow independently")

    def _group(self, left: list[Place]) -> None:
        self.dimensions = []
        for count in range(1, _MOST_TIED_AXES + 1):
            for places in itertools.combinations(list(left), count):
                is_open = set(places) <= set(left) and len(self.dimensions) < MOST_DIMENSIONS
                if is_open and self._can_grow(places):
                    dimension = self._dimension_of(places)
                    self.dimensions += [dimension] if dimension.factors else []
                    left = [one for one in left if one not in dimension.factors]
        for place in left:
            if not self.tensors[place[0]].is_floating_point():
                self._join_bounded_axis(place)
        order = list(self.shapes)
        self.dimensions.sort(key=lambda one: min((order.index(k), i) for k, i in one.factors))

    def varied_shapes(self) -> list[Shapes]:
        """The dimensions differ from each other, in rising and in falling order."""
        longest = max(one.length for one in self.dimensions)
        return [
            self._with(
                {
                    place: factor * (longest + i + 1)
                    for i, one in enumerate(order)
                    for place, factor in one.factors.items()
                }
            )
            for order in (self.dimensions, self.dimensions[::-1])
        ]

    def _bound_of(self, name: str) -> Place | None:
        """The axis whose last position the tensor may hold, and not the next."""
        for other, shape in self.shapes.items():
            for axis in range(len(shape)):
                if all(
                    self.takes(one, fill={name: one[other][axis] - 1})
                    and not self.takes(one, fill={name: one[other][axis]})
                    for one in self.varied_shapes()
                ):
                    return other, axis
        return None

    def find_kinds(self) -> None:
        """Which values PyTorch takes in each tensor."""
        for name, tensor in self.tensors.items():
            refused = [one for one in _FAR_VALUES if not self.takes(self.shapes, fill={name: one})]
            if not refused:
                continue
            if tensor.is_floating_point():
                self.kinds[name].append("probability" if max(refused) > 0 else "positive")
            elif (bound := self._bound_of(name)) is not None:
                self.bounds[name] = bound
                self.kinds[name].append(f"index({self._axis(bound)})")
            else:
                raise ValueError(f"no axis bounds the integers of {name}")
        if not all(map(self.takes, self.varied_shapes())):
            raise ValueError("its indices depend on each other")

    def takes_literal(self, key: str, value: Any) -> bool:
        """Integers that no axis bounds must stay free."""
        free = [k for k, kinds in self.kinds.items() if kinds in (["i64"], ["i32"])]
        fill = dict.fromkeys(free, _FAR_VALUES[-1])
        return all(self.takes(one, {key: value}, fill) for one in self.varied_shapes())

    def is_finite_with(self, key: str, value: Any) -> bool:
        return all(
            one.isfinite().all() for one in self._results(self.varied_shapes()[0], {key: value}, {})
        )

    def _axis(self, place: Place) -> str:
        for letter, dimension in zip(_LETTERS, self.dimensions, strict=False):
            if factor := dimension.factors.get(place):
                return letter if factor == 1 else f"{factor}*{letter}"
        return str(self._extent(place))

    def _takes_any_rank(self, attributes: Mapping[str, list[Any]]) -> bool:
        """Whether the tensors have one shape, which can be any."""
        return not self.bounds and all(
            self.takes(dict.fromkeys(self.shapes, shape), {key: value} if key else {})
            for shape in ((7,), (3, 7), (2, 3, 4, 5, 7))
            for key, values in {"": [None], **attributes}.items()
            for value in values
        )

    def inputs(self, attributes: Mapping[str, list[Any]]) -> Iterator[tuple[str, str]]:
        """Each with its axes and kinds, as `ulpfuzz.reference` takes them."""
        axes = {
            name: [self._axis((name, axis)) for axis in range(len(shape))]
            for name, shape in self.shapes.items()
        }
        is_alike = len({tuple(one) for one in axes.values()}) == 1
        if self.dimensions and is_alike and self._takes_any_rank(attributes):
            axes = {name: ["...", "n"] for name in axes}
        for name, own in axes.items():
            yield name, f"{' '.join(own)}: {' '.join(self.kinds[name])}".removesuffix(": ")

    def written_out(self, attributes: Mapping[str, list[Any]]) -> dict[str, str]:
        fixed = {k: source_of(one) for k, one in self.literals.items() if k not in attributes}
        return fixed | self.derived

    def find_gradients(self) -> None:
        """Some inputs, such as the weights of a loss, are not differentiable."""
        for name in (key for key, one in self.tensors.items() if one.is_floating_point()):
            self.backward.append(name)
            if not self.takes(self.shapes):
                self.backward.pop()
