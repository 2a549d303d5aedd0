"""The tables of rules, and what all rules share: the dtype of a result, and its rounding.

A rule has the parameters of its ATen op, with arrays for tensors. Its steps are exact. If its
result is f16 or bf16, a kernel may round it, and need not.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import torch

from ulpfuzz._reference.steps import (
    Array,
    Script,
    Untraceable,
    array_of,
    constant,
    pointwise,
    step,
)

Function = TypeVar("Function", bound=Callable[..., Any])

DTYPE_NAMES = {
    torch.float64: "f64",
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float8_e4m3fn: "f8e4m3",
    torch.float8_e5m2: "f8e5m2",
    torch.float8_e8m0fnu: "f8e8m0",
}
INTEGER_NAMES = {torch.int64: "i64", torch.int32: "i32", torch.int8: "i8", torch.uint8: "u8"}
NARROW = (torch.float16, torch.bfloat16)

# A tensor that a reference refers to, and does not take as an input, is written into its trace.
_MOST_CONSTANTS = 1 << 20


class View(NamedTuple):
    read: Callable[[Array], Array]
    write: Callable[[Array, Array], Array]  # The whole array, with a new value for the view.


def table_of(tensor: Any) -> Array:
    if tensor.is_meta or tensor.is_complex() or tensor.numel() > _MOST_CONSTANTS:
        raise Untraceable(f"it uses a tensor of the shape {list(tensor.shape)}; make that an input")
    numbers = tensor.detach().flatten().tolist()
    if len(numbers) == 1:
        return constant(numbers[0]).reshape(tensor.shape).typed(tensor.dtype)
    table = step("table", (len(numbers),), *(repr(float(number)) for number in numbers))
    table = table if tensor.is_floating_point() else table.rounded("astype", "i64")
    return table.reshape(tensor.shape).typed(tensor.dtype)


def wrapped(array: Array, dtype: Any) -> Array:
    """Integers wrap at their width. Those of 64 bits are taken to stay in range."""
    if dtype is torch.bool or dtype.itemsize == 8:
        return array.typed(dtype)
    if dtype in INTEGER_NAMES:
        return array.rounded("astype", INTEGER_NAMES[dtype]).typed(dtype)
    least, mask = int(torch.iinfo(dtype).min), 2 ** (8 * dtype.itemsize) - 1
    if least == 0:
        return pointwise("bitwise_and", array, mask).typed(dtype)
    return (pointwise("bitwise_and", array - least, mask) + least).typed(dtype)


def may_round(array: Array, dtype: Any) -> Array:
    """The result of arithmetic in a dtype."""
    if not dtype.is_floating_point:
        return wrapped(array, dtype)
    Script.current.uses_f32 |= dtype is not torch.float64
    return (array.rounded("narrow", DTYPE_NAMES[dtype]) if dtype in NARROW else array).typed(dtype)


def cast(array: Array, dtype: Any) -> Array:
    source = array.dtype
    if dtype is source:
        return array
    if dtype is torch.bool:
        return (~array.equals(0)).typed(dtype)
    if not dtype.is_floating_point:
        if dtype.is_complex:
            raise Untraceable("complex numbers cannot be traced; use their two parts")
        if not source.is_floating_point:
            return array.typed(dtype) if source is torch.bool else wrapped(array, dtype)
        whole = array.rounded("astype", INTEGER_NAMES.get(dtype, "i64")).typed(dtype)
        return whole if dtype in INTEGER_NAMES else wrapped(whole, dtype)
    if dtype not in DTYPE_NAMES:
        raise Untraceable(f"{dtype} cannot be traced")
    if source is torch.float4_e2m1fn_x2:
        raise Untraceable(
            "PyTorch cannot convert float4_e2m1fn_x2; view it as uint8, and unpack it"
        )
    if dtype is torch.float8_e8m0fnu:  # PyTorch drops the sign, and gives 0 the least value.
        array = array.apply("abs").maximum(2.0**-127)
    if dtype.itemsize == 1:
        return array.rounded("astype", DTYPE_NAMES[dtype]).typed(dtype)
    if source.is_floating_point and source.itemsize < dtype.itemsize:
        return array.typed(dtype)
    Script.current.uses_f32 |= dtype is not torch.float64
    return array.rounded("narrow", DTYPE_NAMES[dtype]).typed(dtype)


def _kind(dtype: Any) -> int:
    return 2 if dtype.is_floating_point else int(dtype is not torch.bool)


def promoted(values: Iterable[Any]) -> Any:
    """PyTorch's rule: a number, or a tensor without axes, counts only if it is of a higher kind."""
    result = None
    groups: tuple[list[Any], ...] = ([], [], [])
    for one in values:
        if isinstance(one, Array):
            groups[one.rank == 0].append(one.dtype)
        elif isinstance(one, bool | int | float):
            whole = torch.bool if isinstance(one, bool) else torch.int64
            groups[2].append(torch.get_default_dtype() if isinstance(one, float) else whole)
    for group in filter(None, groups):
        own = group[0] if len(set(group)) == 1 else functools.reduce(torch.promote_types, group)
        result = own if result is None or _kind(own) > _kind(result) else result
    return result


def as_float(dtype: Any) -> Any:
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def converted(value: Any, dtype: Any) -> Any:
    """An operand of an op in a dtype. PyTorch may round it to that dtype first."""
    if dtype not in NARROW or value is None or getattr(value, "dtype", None) is dtype:
        return value
    if not isinstance(value, Array) and abs(value) <= 256 and value % 0.5 == 0:
        return value
    return array_of(value).rounded("narrow", DTYPE_NAMES[dtype])


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    # How many leading arguments decide the result's dtype. With 0 the function sets it, and rounds.
    operands: int
    floats: bool  # Integers give a float.
    exact: bool  # It only selects or moves values.
    updates: bool  # It gets `update(place of an argument, its new value)`.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.operands:
            return self.function(*args, **kwargs)
        dtype = promoted(args[: self.operands])
        dtype = as_float(dtype) if self.floats else dtype
        result = self.function(*args, **kwargs)
        if dtype is torch.bool and not self.exact:
            return (~result.equals(0)).typed(dtype)
        return result.typed(dtype) if self.exact else may_round(result, dtype)


RULES: dict[str, Rule] = {}
# Each takes the source's shape, what the op makes of a meta tensor, and the op's other arguments.
VIEWS: dict[str, Callable[..., View | list[View]]] = {}


def rule(
    names: str, operands: int = 1, floats: bool = False, exact: bool = False, updates: bool = False
) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        RULES.update(dict.fromkeys(names.split(), Rule(function, operands, floats, exact, updates)))
        return function

    return enter


def view(names: str) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        VIEWS.update(dict.fromkeys(names.split(), function))
        return function

    return enter
