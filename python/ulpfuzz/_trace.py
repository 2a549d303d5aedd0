"""The arrays that a formula is traced with. They write the steps down; the worker checks them."""

from __future__ import annotations

import inspect
import numbers
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from ulpfuzz._declare import dtype_name

_PACKAGE = str(Path(__file__).parent)


class FormulaError(TypeError):
    """A formula does something that cannot be traced. The message has the line and the reason."""


def place_in_formula() -> str:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and (
        frame.f_code.co_filename.startswith(_PACKAGE + "/")
        or frame.f_globals.get("__name__", "").partition(".")[0] == "numpy"
    ):
        frame = frame.f_back
    return "a formula" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"


def refuse(reason: str) -> NoReturn:
    raise FormulaError(f"{place_in_formula()}: {reason}")


class Script:
    """The text of one op, a step a line."""

    current: Script | None = None

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.steps = 0

    def write(self, *words: object) -> None:
        for line in (f"at {place_in_formula()}", " ".join(map(str, words))):
            self.lines.append(line.replace("\n", " ").encode(errors="replace").decode())


def step(verb: str, *words: object) -> Array:
    script = Script.current
    if script is None:
        refuse("this works only within a formula, while @ulpfuzz.op traces it")
    script.write(verb, *words)
    script.steps += 1
    return Array(script, script.steps - 1)


def term(value: object) -> str:
    """The name of an array, or of a new constant."""
    if isinstance(value, Array):
        if value.script is not Script.current:
            refuse("this array belongs to another formula")
        return f"%{value.number}"
    if not isinstance(value, numbers.Real):
        refuse(
            f"a {type(value).__name__} cannot be part of a formula; use numbers, "
            "or make it an input of the op"
        )
    return term(step("constant", repr(float(value))))


def apply(verb: str, *operands: object) -> Array:
    return step(verb, *map(term, operands))


class CaseAxis:
    """The n of an input with the axes "... n ...", which each case chooses."""


def axis_word(axis: object) -> str:
    if isinstance(axis, CaseAxis):
        return "axis"
    if not isinstance(axis, numbers.Integral):
        refuse(f"name one axis by its number, such as -1, not {axis!r}")
    return str(int(axis))


def reduction(verb: str, x: object, axis: object, keepdims: bool) -> Array:
    axes = axis if isinstance(axis, tuple | list) and axis else [axis]
    named = "all" if axis is None else ",".join(map(axis_word, axes))
    return step(verb, term(x), named, "keep" if keepdims else "drop")


def call_checked(
    name: str, function: Callable[..., Any], arguments: Sequence[object], options: Mapping[str, Any]
) -> Any:
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        refuse(f"{name}: {error}; in a formula it takes only {', '.join(signature.parameters)}")
    return function(*arguments, **options)


@dataclass(frozen=True)
class DtypeOf:
    input_name: str


class Shape:
    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, axis: object) -> Array:
        return step("extent", term(self._array), axis_word(axis))

    def __iter__(self) -> Iterator[Array]:
        refuse("a shape cannot be unpacked; take one axis at a time, as in x.shape[-1]")


def _operator(verb: str) -> Callable[[Array, object], Array]:
    return lambda self, other: apply(verb, self, other)


def _reflected(verb: str) -> Callable[[Array, object], Array]:
    return lambda self, other: apply(verb, other, self)


def reducer(verb: str) -> Callable[..., Array]:
    def function(a: object, axis: object = None, *, keepdims: bool = False) -> Array:
        return reduction(verb, a, axis, keepdims)

    return function


def _method(verb: str) -> Callable[..., Array]:
    return lambda *arguments, **options: call_checked(f".{verb}", reducer(verb), arguments, options)


class Array:
    """An operand of a formula, or the result of one of its steps."""

    def __init__(self, script: Script, number: int) -> None:
        self.script = script
        self.number = number
        self.input_name: str | None = None

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _operator("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _operator("divide"), _reflected("divide")
    __pow__, __rpow__ = _operator("power"), _reflected("power")
    __and__, __rand__ = _operator("and"), _reflected("and")
    __or__, __ror__ = _operator("or"), _reflected("or")
    __xor__, __rxor__ = _operator("bitwise_xor"), _reflected("bitwise_xor")
    __lshift__, __rlshift__ = _operator("left_shift"), _reflected("left_shift")
    __rshift__, __rrshift__ = _operator("right_shift"), _reflected("right_shift")
    __floordiv__, __matmul__ = _operator("floor_divide"), _operator("matmul")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    sum, mean, var, std = _method("sum"), _method("mean"), _method("var"), _method("std")
    max, min = _method("max"), _method("min")
    argmax, argmin = _method("argmax"), _method("argmin")

    def __neg__(self) -> Array:
        return apply("negative", self)

    def __pos__(self) -> Array:
        return self

    def __abs__(self) -> Array:
        return apply("abs", self)

    def __invert__(self) -> Array:
        return apply("invert", self)

    @property
    def shape(self) -> Shape:
        return Shape(self)

    @property
    def dtype(self) -> DtypeOf:
        if self.input_name is None:
            refuse("only an input has a dtype, since the steps are exact; use that of an input")
        return DtypeOf(self.input_name)

    @property
    def mT(self) -> Array:
        return self.swapaxes(-1, -2)

    def astype(self, dtype: object) -> Array:
        """Rounds to a dtype, to an input's `.dtype`, or to "compute"."""
        name = dtype.input_name if isinstance(dtype, DtypeOf) else dtype_name(dtype)
        return step("astype", term(self), name)

    def round(self) -> Array:
        return apply("rint", self)

    def cumsum(self, axis: object = None) -> Array:
        return step("cumsum", term(self), axis_word(axis))

    def swapaxes(self, axis1: object, axis2: object) -> Array:
        return step("swapaxes", term(self), axis_word(axis1), axis_word(axis2))

    def clip(self, min: object = None, max: object = None) -> Array:
        raised = self if min is None else apply("maximum", self, min)
        return raised if max is None else apply("minimum", raised, max)

    def __getitem__(self, key: object) -> Array:
        items = list(key) if isinstance(key, tuple) else [key]
        gaps = [i for i, item in enumerate(items) if item is Ellipsis]
        if len(gaps) > 1:
            refuse("an index can have only one ...")
        gap = gaps[0] if gaps else len(items)
        result = self
        for part, axis, way in ((items[:gap], 0, 1), (items[:gap:-1], -1, -1)):
            # An array of indices may leave any number of axes, so those beyond it go first.
            later: list[tuple[int, object]] = []
            for item in part:
                if isinstance(item, Array):
                    later.insert(0, (axis, item))
                else:
                    result = _indexed(result, axis, item)
                axis += way if item is None or isinstance(item, slice | Array) else 0
            for place, item in later:
                result = _indexed(result, place, item)
        return result

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: object, **options: object) -> Array:
        from ulpfuzz._numpy import call_ufunc

        return call_ufunc(ufunc.__name__, method, inputs, options)

    def __array_function__(
        self, function: Any, types: object, arguments: Sequence[object], options: Mapping[str, Any]
    ) -> object:
        from ulpfuzz._numpy import call_function

        return call_function(
            f"{function.__module__}.{function.__name__}".removeprefix("numpy."), arguments, options
        )

    def __bool__(self) -> NoReturn:
        refuse(
            "a formula is traced once, so it cannot branch on a value; "
            "use np.where, np.maximum, & and |"
        )

    def _as_number(self, *_: object, **__: object) -> NoReturn:
        refuse(
            "this needs a value, but a formula is traced without any; use NumPy's functions in "
            "place of math's, and ulpfuzz.formula.arange in place of a range"
        )

    __float__ = __int__ = __index__ = __array__ = _as_number

    def __iter__(self) -> NoReturn:
        refuse("a formula cannot loop over an array; use a reduction or a scan")

    def __len__(self) -> NoReturn:
        refuse("len() needs a value, but a formula is traced without any; use x.shape[0]")

    def __setitem__(self, key: object, value: object) -> NoReturn:
        refuse("a formula cannot assign to an array; use np.where, np.concatenate or np.stack")

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        cures = {
            "T": "use .mT or np.swapaxes",
            "reshape": "use split_last and merge_last of ulpfuzz.formula, or x[..., None]",
        }
        refuse(f".{name} cannot be traced; {cures.get(name, 'docs/formulas.md lists what can')}")


def _indexed(x: Array, axis: int, item: object) -> Array:
    if item is None:
        return step("expand_dims", term(x), axis)
    if not isinstance(item, slice):
        return step("take", term(x), axis, term(item))
    if item.start is None and item.stop is None and item.step is None:
        return x
    if not isinstance(item.step, int | None):
        refuse("the step of a slice must be a whole number")
    start, stop = ("none" if bound is None else term(bound) for bound in (item.start, item.stop))
    return step("slice", term(x), axis, start, stop, 1 if item.step is None else item.step)
