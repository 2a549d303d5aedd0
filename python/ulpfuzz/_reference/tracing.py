"""Runs a reference on tensors without data, and returns its steps as text."""

from __future__ import annotations

import functools
import math
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ulpfuzz._reference.adapting import results_in
from ulpfuzz._reference.known import Known
from ulpfuzz._reference.refusals import refuse_gradients_in_no_order, refuse_hidden_draws
from ulpfuzz._reference.rules.bits import from_bits
from ulpfuzz._reference.rules.table import DTYPE_NAMES, INTEGER_NAMES, table_of
from ulpfuzz._reference.steps import (
    Array,
    Script,
    Shape,
    TooLong,
    Untraceable,
    full,
    step,
    unknown_where,
)
from ulpfuzz._reference.tensors import Storage, Traced, tracing

Form = tuple[Shape, Any]  # A shape and PyTorch's dtype.
Function = Callable[[Sequence[Any], Mapping[str, Any]], Any]
Values = Callable[[int], list[float]]  # The values of an input, in row-major order.


class Answer(NamedTuple):
    """One of the three texts is not empty."""

    text: str = ""
    refusal: str = ""  # Why the reference does not take the case,
    error: str = ""  # or why it cannot be traced at all.
    reads_values: bool = False


_NAMES = DTYPE_NAMES | INTEGER_NAMES
_DTYPES = {name: dtype for dtype, name in _NAMES.items()}
# A reference may loop over the values of an input with this many elements.
_MOST_VALUES_READ = 1 << 16
_LIBRARIES = (str(Path(torch.__file__).parent), str(Path(__file__).parent.parent))


@dataclass(frozen=True)
class Gradients:
    """Places among the op's outputs and inputs."""

    of: list[int]
    by: list[int]


@dataclass
class Trace:
    script: Script
    keys: list[str]  # Of the results in a dict; otherwise empty.
    outputs: list[Array]  # The results, and then the inputs that were written to.
    updated: list[int]  # Those inputs.
    views: dict[int, int]  # For an output that shares memory with an input, that input.
    without_gradient: list[int] = field(default_factory=list)  # Outputs that autograd left out.

    def text(self) -> str:
        names = [str(one) for one in self.outputs]
        ends = [
            f"output o{i} {name} {kind_of(self.outputs[i].dtype)}" for i, name in enumerate(names)
        ]
        return "\n".join(["op traced", *["f32"] * self.script.uses_f32, *self.script.lines, *ends])


def kind_of(dtype: Any) -> str:
    if dtype is torch.float4_e2m1fn_x2:
        return "u8"
    if dtype not in _NAMES and dtype is not torch.bool:
        raise Untraceable(f"a result cannot be {dtype}; convert it")
    return _NAMES.get(dtype, "mask")


def torch_dtype(name: str) -> Any:
    return _DTYPES[name]


def _input(number: int, shape: Shape, dtype: Any) -> Traced:
    is_scale = dtype is torch.float8_e8m0fnu
    kind = "u8" if is_scale else _NAMES.get(dtype, "mask")
    array = step("input", shape, f"in{number}", *shape, ":", kind, origin=str(number))
    if not array.size:
        raise ValueError("an operand is empty")
    return Traced.of(Storage(from_bits(array, dtype) if is_scale else array), dtype)


def _reader(number: int, shape: Shape, dtype: Any, values: Values) -> Callable[[], Any]:
    @functools.cache
    def read() -> Any:
        if math.prod(shape) > _MOST_VALUES_READ:
            raise ValueError(f"it reads the values of over {_MOST_VALUES_READ:,} elements")
        Script.current.reads_values = True
        tensor = torch.tensor(values(number), dtype=torch.float64).reshape(shape)
        return tensor.byte().view(dtype) if dtype is torch.float8_e8m0fnu else tensor.to(dtype)

    return read


def _array_of(result: Any) -> Array:
    if not torch.is_tensor(result):
        raise Untraceable(f"it returns {type(result).__name__}; return a tensor, a tuple or a dict")
    array = result.read() if isinstance(result, Traced) else table_of(result)
    if not array.size:
        raise ValueError("a result is empty")
    return array


def _finished(outputs: list[Array], of_gradients: bool = False) -> list[Array]:
    script = Script.current
    refuse_hidden_draws(script, outputs, of_gradients)
    for guard in script.guards:
        outputs = [unknown_where(~guard, one).typed(one.dtype) for one in outputs]
    return outputs


def trace(
    function: Function,
    forms: Sequence[Form],
    attributes: Mapping[str, Any],
    values: Values,
    gradients: Gradients | None = None,
) -> Trace:
    """Raises Untraceable, TooLong, or what the function raises for shapes that it does not take."""
    script = Script.current = Script()
    inputs = [_input(number, *form) for number, form in enumerate(forms)]
    for number, (shape, dtype) in enumerate(forms):
        read = _reader(number, shape, dtype, values)
        inputs[number].known = Known(read, not dtype.is_floating_point, inputs[number].memory.array)
    leaves = [inputs[i].requires_grad_() for i in gradients.by] if gradients else []
    with warnings.catch_warnings(), torch.enable_grad():
        warnings.simplefilter("ignore")
        with tracing():
            # Autograd does not let a function write to a leaf.
            given = (
                [one.clone() if one.requires_grad else one for one in inputs]
                if gradients
                else inputs
            )
            returned = function(given, attributes)
        results = results_in(returned)
        if gradients:
            outputs = [results[i] for i in gradients.of]
            return _gradients(script, outputs, leaves, len(inputs))
    updated = [i for i, one in enumerate(inputs) if one.memory.is_written]
    results += [inputs[i] for i in updated]
    if not results:
        raise Untraceable("it returns nothing and writes to no input")
    places = {id(one.memory): i for i, one in enumerate(inputs)}
    shared = {i: places.get(id(getattr(one, "memory", None))) for i, one in enumerate(results)}
    views = {output: i for output, i in shared.items() if i is not None}
    keys = (
        [key for key, one in returned.items() if one is not None]
        if isinstance(returned, Mapping)
        else []
    )
    return Trace(script, keys, _finished([_array_of(one) for one in results]), updated, views)


def _gradients(
    script: Script, outputs: list[Any], leaves: list[Traced], first_number: int
) -> Trace:
    """The gradient by an input that the outputs do not depend on is 0."""
    cotangents = [
        _input(first_number + i, tuple(one.shape), one.dtype) for i, one in enumerate(outputs)
    ]
    pairs = [pair for pair in zip(outputs, cotangents, strict=True) if pair[0].requires_grad]
    if script.unordered:
        refuse_gradients_in_no_order(script, [_array_of(one) for one, _ in pairs])
    found: Sequence[Any] = [None] * len(leaves)
    if pairs:
        with tracing(sees_functions=False):
            found = torch.autograd.grad(
                [p[0] for p in pairs], leaves, [p[1] for p in pairs], allow_unused=True
            )
    arrays = [
        full(leaf.shape, 0).typed(leaf.dtype) if one is None else _array_of(one)
        for one, leaf in zip(found, leaves, strict=True)
    ]
    return Trace(
        script,
        [],
        _finished(arrays, True),
        [],
        {},
        [i for i, one in enumerate(found) if one is None],
    )


def cause_of(error: BaseException) -> BaseException:
    """PyTorch wraps some errors in its own."""
    inner: BaseException | None = error
    while inner is not None and not isinstance(inner, Untraceable | TooLong):
        inner = inner.__cause__ or inner.__context__
    return inner or error


def explained(error: BaseException, place: str) -> str:
    """The user's line and the reason. `place` stands in if no line of theirs was running."""
    frames = getattr(error, "frames", None) or traceback.extract_tb(error.__traceback__)
    own = [one for one in frames if not one.filename.startswith((*_LIBRARIES, "<"))]
    cause = cause_of(error)
    kind = "" if isinstance(cause, Untraceable | TooLong) else f"{type(cause).__name__}: "
    return f"{f'{own[-1].filename}:{own[-1].lineno}' if own else place}: {kind}{cause}"


def answer_for_worker(
    function: Function,
    place: str,
    updated: list[int],
    forms: Sequence[Form],
    attributes: Mapping[str, Any],
    values: Values,
    gradients: Gradients | None,
) -> Answer:
    try:
        traced = trace(function, forms, attributes, values, gradients)
        if gradients is None and traced.updated != updated:
            raise ValueError("it writes to other inputs here than in its first trace")
        answer = Answer(traced.text())
    except Exception as error:
        if isinstance(cause_of(error), Untraceable):
            return Answer(error=explained(error, place))
        answer = Answer(refusal=f"the reference does not take it: {explained(error, place)}")
    return answer._replace(reads_values=Script.current.reads_values)
