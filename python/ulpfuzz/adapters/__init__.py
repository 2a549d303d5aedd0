"""The bundled plugins `torch`, `cupy`, `jax` and `numpy`.

Each has the ops for which its library has a function, called as its users call it and held to the
default budget. Its `ABSENT` names the others, so that a test notices an op that is in neither.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ulpfuzz._declare import target

Functions = Mapping[str, Callable[..., Any]]

_INTEGERS = ("i8", "u8", "i32", "i64")
_TAKE_INTEGERS = ("add", "sub", "mul", "maximum", "sum", "max", "cumsum")


def _without_out(function: Callable[..., Any]) -> Callable[..., Any]:
    """Users mostly let the library allocate, so its own `out` parameter is hidden."""
    return lambda *inputs, **attributes: function(*inputs, **attributes)


def declare(library: str, functions: Functions, floats: Sequence[str], **settings: Any) -> None:
    """Declares the widest domain. The framework narrows it to what its tensors can be."""
    for op, function in functions.items():
        target(
            op,
            framework=library,
            name=library,
            dtypes=[*floats, *(_INTEGERS if op in _TAKE_INTEGERS else ())],
            several_axes=True,
            strides=True,
            negative_strides=True,
            offsets=True,
            empty=True,
            **settings,
        )(_without_out(function))


def shared_functions(library: Any) -> Functions:
    """What has the same name in NumPy, CuPy and jax.numpy. Integer sums would widen by default."""

    def kept(x: Any) -> Any:
        return x.dtype if x.dtype.kind in "iu" else None

    same = ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tanh", "add", "maximum", "max")
    return {
        **{op: getattr(library, op) for op in same},
        "sub": library.subtract,
        "mul": library.multiply,
        "div": library.divide,
        "pow": library.power,
        "sum": lambda x, axis: library.sum(x, axis, dtype=kept(x)),
        "cumsum": lambda x, axis: library.cumsum(x, axis, dtype=kept(x)),
    }
