"""The bundled plugins `torch`, `torch_compile`, `cupy`, `jax` and `numpy`.

Each has the built-in ops for which its library has a function, called as its users call it and
held to the default budget. Its `ABSENT` names the others, so that a test notices an op that is in
neither. The plugins for PyTorch also have the ops of _torch_ops.py.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ulpfuzz._declare import Declined, target

Functions = Mapping[str, Callable[..., Any]]

_INTEGERS = ("i8", "u8", "i32", "i64")
_TAKE_INTEGERS = (
    *("add", "sub", "mul", "maximum", "sum", "max", "argmax", "cumsum", "cummax"),
    *("cast", "transpose", "gather", "arange", "matmul"),
)


def _without_out(function: Callable[..., Any]) -> Callable[..., Any]:
    """Users mostly let the library allocate, so its own `out` parameter is hidden."""
    return lambda *inputs, **attributes: function(*inputs, **attributes)


def declare(
    library: str, functions: Functions, floats: Sequence[str], name: str = "", **settings: Any
) -> None:
    """Declares the widest domain. The framework narrows it to what its tensors can be."""
    for op, function in functions.items():
        dtypes = [*floats, *(_INTEGERS if op in _TAKE_INTEGERS else ())]
        casts = [(one, {"out": other}) for one in dtypes for other in dtypes if one != other]
        target(
            op,
            framework=library,
            name=name or library,
            dtypes=[] if op == "cast" else dtypes,
            mixes=casts if op == "cast" else [],
            several_axes=True,
            strides=True,
            negative_strides=True,
            offsets=True,
            empty=True,
            **settings,
        )(_without_out(function))


def declare_integer_matmul(
    library: str, function: Callable[..., Any], name: str = "", **settings: Any
) -> None:
    """For a library's own product of i8 that adds up in i32, as quantised models use."""
    target(
        "matmul",
        framework=library,
        name=f"{name or library}_i8",
        mixes=[("i8", {"out": "i32"})],
        **settings,
    )(_without_out(function))


def end_of(start: Any, delta: Any, shape: tuple[int]) -> tuple[Any, Any, Any]:
    """The arguments of an `arange` that takes an end and not a count."""
    first, step, (count,) = start.item(), delta.item(), shape
    end = first + step * (count if isinstance(step, int) else max(count - 0.5, 0))
    largest = 1.7e308 if start.itemsize == 8 else 3.4e38
    is_finite = step != 0 and max(abs(end), abs(end - first)) < largest
    wraps = isinstance(step, int) and max(abs(first), abs(end)) >= 2 ** min(
        8 * start.itemsize - 1, 53
    )
    if not is_finite or wraps or math.ceil((end - first) / step) != count:
        raise Declined("no end gives this count")
    return first, end, step


def shared_functions(library: Any) -> Functions:
    """What has the same name in NumPy, CuPy and jax.numpy. Integer sums would widen by default."""

    def kept(x: Any) -> Any:
        return x.dtype if x.dtype.kind in "iu" else None

    same: tuple[str, ...] = (
        "exp",
        "expm1",
        "log",
        "log1p",
        "sqrt",
        "sin",
        "cos",
        "tanh",
        "add",
        "maximum",
        "max",
    )
    same += ("argmax", "mean", "var", "matmul")
    return {
        **{op: getattr(library, op) for op in same},
        "sub": library.subtract,
        "mul": library.multiply,
        "div": library.divide,
        "pow": library.power,
        "sum": lambda x, axis: library.sum(x, axis, dtype=kept(x)),
        "cumsum": lambda x, axis: library.cumsum(x, axis, dtype=kept(x)),
        "cast": lambda x, dtype: x.astype(dtype),
        "transpose": lambda x, perm: library.transpose(x, perm)
        .reshape(-1)
        .reshape([x.shape[axis] for axis in perm]),
        "gather": lambda x, indices, axis: library.take(x, indices, axis),
        "arange": lambda start, delta, shape: library.arange(
            *end_of(start, delta, shape), dtype=start.dtype
        ),
    }
