"""What NumPy's functions do with the arrays of a formula. They are known by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ulpfuzz._trace import Array, apply, axis_word, call_checked, reducer, refuse, step, term

_SAME_NAME = """negative abs square sqrt reciprocal exp exp2 expm1 log log2 log1p sin cos tanh erf
add subtract multiply divide floor_divide power maximum minimum matmul less less_equal greater
greater_equal equal not_equal logical_and logical_or logical_not floor ceil rint trunc invert
bitwise_xor left_shift right_shift"""
_VERBS = {name: name for name in _SAME_NAME.split()} | {
    "absolute": "abs",
    "fabs": "abs",
    "true_divide": "divide",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "expit": "sigmoid",
}
_FOLDS = {"add": "sum", "maximum": "max", "minimum": "min"}


def _unknown(name: str) -> str:
    return f"np.{name} cannot be traced; docs/formulas.md lists what can"


def call_ufunc(name: str, method: str, inputs: Sequence[object], options: dict[str, Any]) -> Array:
    if method == "__call__" and name in _VERBS:
        result = apply(_VERBS[name], *inputs)
    elif method == "accumulate" and name in _FOLDS:
        result = step("cum" + _FOLDS[name], term(inputs[0]), axis_word(options.pop("axis", 0)))
    else:
        refuse(_unknown(name if method == "__call__" else f"{name}.{method}"))
    if options:
        refuse(f"np.{name} cannot be traced with {', '.join(options)}=; leave that out")
    return result


def _joiner(verb: str) -> Callable[..., Array]:
    def function(arrays: Iterable[object], axis: object = 0) -> Array:
        return step(verb, axis_word(axis), *map(term, arrays))

    return function


def _sorter(verb: str) -> Callable[..., Array]:
    def function(
        a: Array, axis: object = -1, kind: object = None, *, stable: bool = False
    ) -> Array:
        order = "stable" if stable or kind in ("stable", "mergesort") else "sorted"
        return step(verb, term(a), axis_word(axis), term(a.shape[axis]), "rising", order)

    return function


def _einsum(subscripts: str, *operands: object, optimize: object = False) -> Array:
    return step("einsum", "".join(str(subscripts).split()), *map(term, operands))


def _split(x: Array, sections: object, axis: object = 0) -> list[Array]:
    if not isinstance(sections, int) or sections < 1:
        refuse("np.split takes a number of equal parts here; use slices for others")
    size = x.shape[axis] // sections
    return [
        step("slice", term(x), axis_word(axis), term(size * i), term(size * (i + 1)), 1)
        for i in range(sections)
    ]


def _clip(
    a: Array, a_min: object = None, a_max: object = None, *, min: object = None, max: object = None
) -> Array:
    return a.clip(min if a_min is None else a_min, max if a_max is None else a_max)


def _filled(x: Array, value: object) -> Array:
    return apply("where", x == x, value, value)


_FUNCTIONS: dict[str, Callable[..., object]] = {
    **{
        name: reducer(name)
        for name in ("sum", "mean", "max", "min", "var", "std", "argmax", "argmin")
    },
    "amax": reducer("max"),
    "amin": reducer("min"),
    "cumsum": lambda a, axis=None: a.cumsum(axis),
    "where": lambda condition, x, y: apply("where", condition, x, y),
    "clip": _clip,
    "concatenate": _joiner("concatenate"),
    "stack": _joiner("stack"),
    "split": _split,
    "flip": lambda m, axis: step("slice", term(m), axis_word(axis), "none", "none", -1),
    "expand_dims": lambda a, axis: step("expand_dims", term(a), axis_word(axis)),
    "swapaxes": lambda a, axis1, axis2: a.swapaxes(axis1, axis2),
    "einsum": _einsum,
    "zeros_like": lambda a: _filled(a, 0),
    "ones_like": lambda a: _filled(a, 1),
    "full_like": _filled,
    "round": lambda a: apply("rint", a),
    "around": lambda a: apply("rint", a),
    "sort": _sorter("sort"),
    "argsort": _sorter("argsort"),
    "take": lambda a, indices, axis: step("take", term(a), axis_word(axis), term(indices)),
    "take_along_axis": lambda arr, indices, axis=-1: step(
        "gather", term(arr), term(indices), axis_word(axis)
    ),
    "astype": lambda x, dtype: x.astype(dtype),
}


def call_function(name: str, arguments: Sequence[object], options: Mapping[str, Any]) -> object:
    if name not in _FUNCTIONS:
        refuse(_unknown(name))
    return call_checked(f"np.{name}", _FUNCTIONS[name], arguments, options)
