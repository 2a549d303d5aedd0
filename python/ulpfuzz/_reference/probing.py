"""Traces a reference at chosen lengths of its dimensions, and finds which lengths it takes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import torch

from ulpfuzz._reference.operands import Input, Operands, extent_of
from ulpfuzz._reference.rules.table import DTYPE_NAMES, INTEGER_NAMES
from ulpfuzz._reference.steps import MOST_STEPS, Shape, TooLong, Untraceable
from ulpfuzz._reference.tracing import Trace, cause_of, torch_dtype, trace

Lengths = Mapping[str, int]

MOST_DIMENSIONS = 12
# What the axes of `...` are, before and after the op's own, unless a probe says otherwise.
LEADING, TRAILING = (3,), (5,)


def _sample_values(one: Input, count: int, lengths: Lengths) -> list[float]:
    """Integers are those that make a reference take the most steps."""
    if one.is_float:
        return [math.sin(i + 1) for i in range(count)]
    if one.indexing is None:
        return [1] * count
    kind, bound = one.indexing[1], extent_of(one.indexing[2], lengths)
    if kind == "offsets":
        return [bound * i // max(count - 1, 1) for i in range(count)]
    return [bound if kind == "length" else i % bound for i in range(count)]


class Prober:
    def __init__(self, operands: Operands) -> None:
        self.operands = operands
        self.error: Exception | None = None  # Why the reference refused the first lengths.
        self.fixed: dict[str, int] = {}  # By key, the value of all elements of an input.

    def dtype_of(self, one: Input, case_dtype: Any) -> Any:
        models = {other.name: other for other in self.operands.inputs if other is not one}
        for kind in one.kinds:
            if kind in models:
                return self.dtype_of(models[kind], case_dtype)
            if kind == "f4e2m1":
                return torch.uint8
            if kind == "compute" or kind in DTYPE_NAMES.values():
                return torch.float32 if kind == "compute" else torch_dtype(kind)
        if one.is_float:
            return case_dtype
        named = (dtype for dtype, name in INTEGER_NAMES.items() if name in one.kinds)
        return torch.bool if one.is_mask else next(named, torch.int64)

    def trace(
        self, lengths: Lengths, leading: Shape = LEADING, dtype: Any = torch.float32, **more: Any
    ) -> Trace | None:
        """None if the reference does not take them. Raises if it cannot be traced at all."""
        operands, lengths = self.operands, self.operands.with_products(lengths)
        forms = [
            (one.shape(lengths, leading, TRAILING), self.dtype_of(one, dtype))
            for one in operands.inputs
        ]
        attributes: dict[str, Any] = {"axis": len(leading)}
        for one in operands.attributes:
            attributes[one.name] = one.values[0] if one.is_real or one.is_whole else 0

        def values(i: int) -> list[float]:
            count, one = math.prod(forms[i][0]), operands.inputs[i]
            return (
                [self.fixed[one.key]] * count
                if one.key in self.fixed
                else _sample_values(one, count, lengths)
            )

        try:
            return trace(operands.call, forms, attributes, values, **more)
        except Exception as error:
            if isinstance(cause_of(error), Untraceable):
                raise
            self.error = self.error or error
            return None

    def takes(self, lengths: Lengths) -> bool:
        return self.trace(lengths) is not None

    def first_lengths(self) -> dict[str, int]:
        """Lengths that the reference takes, and that differ if they can."""
        names = self.operands.dimensions()
        found, tried = None, []
        for size, gap in ((8, 4), (32, 32), (32, 0), (192, 0), (1024, 0), (2, 1), (2, 0), (1, 0)):
            lengths = {name: size + gap * i for i, name in enumerate(names)}
            lengths = self.operands.with_room_for_factors(lengths)
            is_too_long = found is not None or isinstance(self.error, TooLong)
            is_futile = lengths in tried or (size > 2 and is_too_long)
            traced = None if is_futile else self.trace(lengths)
            tried.append(lengths)
            # A trace has to leave room for doubling a dimension.
            if traced and len(traced.script.lines) <= MOST_STEPS // 3:
                return lengths
            found = lengths if traced else found
        if found is not None:
            return found
        assert self.error is not None
        raise self.error

    def least(self, lengths: Lengths, name: str) -> int:
        """A window needs room, so the shortest lengths may be refused."""
        low, high = 0, lengths[name]
        while high - low > 1:
            middle = 1 if low == 0 else (low + high) // 2
            low, high = (low, middle) if self.takes({**lengths, name: middle}) else (middle, high)
        return high


class _Inference:
    """Extents that are equal in an example become one dimension, if the reference lets it vary."""

    def __init__(self, prober: Prober, lengths: dict[str, int]) -> None:
        self._prober = prober
        self._inputs = [one for one in prober.operands.inputs if one.role == "argument"]
        self.lengths = lengths

    def run(self, undeclared: set[str]) -> None:
        inputs = [one for one in self._inputs if one.key in undeclared]
        extents = list(dict.fromkeys(int(axis) for one in inputs for axis in one.axes))
        fixed = [n for n in extents if n > 1 and not self._vary(inputs, [n])]
        # A weight of 2*n rows lets neither n nor 2*n vary alone.
        for unit in sorted(fixed):
            remaining = {int(axis) for one in inputs for axis in one.axes if axis.isdigit()}
            multiples = [n for n in remaining if n > unit and n % unit == 0]
            groups = [[unit, n] for n in sorted(multiples)] + [[unit, *multiples]] * (
                len(multiples) > 1
            )
            if unit in remaining:
                any(self._vary(inputs, group) for group in groups)

    def _vary(self, inputs: list[Input], group: list[int]) -> bool:
        """Makes a dimension of some extents, which are multiples of the first."""
        known = self._prober.operands.dimensions()
        if len(known) == MOST_DIMENSIONS:
            return False
        name = next(letter for letter in "abcdefghijklmnop" if letter not in known)
        before, unit = [one.axes for one in inputs], group[0]

        def varies_by(grain: int) -> bool:
            def spelt(axis: str) -> str:
                if not axis.isdigit() or int(axis) not in group:
                    return axis
                factor = int(axis) // unit * grain
                return name if factor == 1 else f"{factor}*{name}"

            for one, axes in zip(inputs, before, strict=True):
                one.axes = [spelt(axis) for axis in axes]
            return self._prober.takes({**self.lengths, name: unit // grain + 1})

        if varies_by(unit):
            small = [n for n in range(1, math.isqrt(unit) + 1) if unit % n == 0]
            grain = next(filter(varies_by, sorted({*small, *(unit // n for n in small)})))
            self.lengths[name] = unit // grain
            return True
        for one, axes in zip(inputs, before, strict=True):
            one.axes = axes
        return False


def lengths_of(prober: Prober, inferred: set[str]) -> dict[str, int]:
    """Returns lengths that the reference takes. The inputs whose keys are `inferred` first get
    dimensions in place of their example's extents."""
    inference = _Inference(prober, prober.first_lengths())
    inference.run(inferred)
    return inference.lengths
