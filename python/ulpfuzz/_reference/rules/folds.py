"""Reductions, scans and matrix products. Their sums are in the compute type, whatever the dtype."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ulpfuzz._reference.rules.table import RULES, cast, may_round, rule
from ulpfuzz._reference.steps import (
    Array,
    Script,
    Untraceable,
    contract,
    lazy,
    positions,
    unknown_where,
    where,
)

Dims = int | Sequence[int] | None

# Past this spread of its logarithms, a running product may overflow or underflow on the way.
_WIDEST_SAFE_SPREAD = 80


def in_any_order(add_up: Callable[[Array], Array], x: Array) -> Array:
    """For sums that `add_up` takes one axis at a time. A kernel may take the terms in any order,
    and so overflow wherever the sum of their magnitudes does. The 0 allows only that."""
    size = x.apply("abs")
    return add_up(x) + add_up(where(size < math.inf, size, 0)) * 0


def _accumulated(x: Array, dtype: Any) -> tuple[Array, Any]:
    dtype = dtype or (x.dtype if x.dtype.is_floating_point else torch.int64)
    return cast(x, dtype), dtype


def _reduction(verb: str) -> Callable[..., Array]:
    def reduce(x: Array, dim: Dims = None, keepdim: bool = False, dtype: Any = None) -> Array:
        x, dtype = _accumulated(x, dtype)
        return may_round(x.reduce(verb, x.axes(dim), keepdim), dtype)

    return reduce


rule("sum", 0)(_reduction("sum"))
rule("mean", 0)(_reduction("mean"))
rule("amax", exact=True)(lambda x, dim=(), keepdim=False: x.reduce("max", x.axes(dim), keepdim))
rule("amin", exact=True)(lambda x, dim=(), keepdim=False: x.reduce("min", x.axes(dim), keepdim))


def _of_truths(verb: str) -> Callable[..., Array]:
    def reduce(x: Array, dim: Dims = None, keep: bool = False) -> Array:
        """Unlike in the other reductions, an empty list names no axis."""
        return (~~x).reduce(verb, [] if dim == [] else x.axes(dim), keep).typed(torch.bool)

    return reduce


rule("any", 0)(_of_truths("max"))
rule("all", 0)(_of_truths("min"))


@rule("logsumexp", floats=True)
def _logsumexp(x: Array, dim: Dims, keepdim: bool = False) -> Array:
    return x.reduce("logsumexp", x.axes(dim), keepdim)


@rule("argmax", 0)
def _argmax(x: Array, dim: int | None = None, keepdim: bool = False) -> Array:
    if dim is None or not x.rank:
        place = x.reshape((x.size,)).reduce("argmax", [0], False)
        return place.reshape((1,) * x.rank if keepdim else ()).typed(torch.int64)
    return x.reduce("argmax", [x.axis(dim)], keepdim).typed(torch.int64)


rule("argmin", 0)(lambda x, dim=None, keepdim=False: _argmax(-x, dim, keepdim))


def _extreme(verb: str) -> Callable[..., Any]:
    def extreme(x: Array, dim: int | None = None, keepdim: bool = False) -> Any:
        values = x.reduce(verb, x.axes(dim), keepdim).typed(x.dtype)
        places = lazy(values.shape, lambda: RULES[f"arg{verb}"](x, dim, keepdim))
        return values if dim is None else (values, places.typed(torch.int64))

    return extreme


def _running_extreme(verb: str) -> Callable[..., Any]:
    def running(x: Array, dim: int) -> tuple[Array, Array]:
        axis, values = x.axis(dim), x.along(verb, dim)
        index = lazy(x.shape, lambda: positions(x.shape[axis], x.rank - axis - 1).expand(x.shape))

        def places() -> Array:
            return where(x.equals(values) | ~(x >= -math.inf), index, 0).along("cummax", dim)

        return values.typed(x.dtype), lazy(x.shape, places).typed(torch.int64)

    return running


for _verb in ("max", "min"):
    rule(_verb, 0)(_extreme(_verb))
    rule(f"cum{_verb}", 0)(_running_extreme(f"cum{_verb}"))


def moments(x: Array, axes: Sequence[int]) -> tuple[Array, Array, Array]:
    """The mean, the differences from it, and the mean of their squares."""
    mean = x.mean(axes)
    centred = x - mean
    return mean, centred, (centred * centred).mean(axes)


def _spread(takes_root: bool, gives_mean: bool) -> Callable[..., Any]:
    def spread(x: Array, dim: Dims = None, correction: Any = None, keepdim: bool = False) -> Any:
        axes = x.axes(dim)
        mean, _, variance = moments(x, axes)
        count = x.count(axes)
        freedom = max(count - (1 if correction is None else correction), 0)
        variance = variance if freedom == count else variance * count / freedom
        both = [variance.apply("sqrt") if takes_root else variance, mean]
        results = [may_round(one if keepdim else one.squeeze(*axes), x.dtype) for one in both]
        return tuple(results) if gives_mean else results[0]

    return spread


for _name in ("var", "std", "var_mean", "std_mean"):
    rule(_name, 0)(_spread(_name.startswith("std"), _name.endswith("mean")))


@rule("linalg_vector_norm", 0)
def _norm(
    x: Array, order: float = 2, dim: Dims = None, keepdim: bool = False, dtype: Any = None
) -> Array:
    x, dtype = _accumulated(x, dtype)
    axes = x.axes(dim)
    if order == 2:
        norm = (x * x).reduce("sum", axes, keepdim, "moments").apply("sqrt")
    elif math.isinf(order):
        norm = x.apply("abs").reduce("max" if order > 0 else "min", axes, keepdim)
    elif order in (0, 1):
        norm = (x.apply("abs") if order else ~x.equals(0)).sum(axes, keepdim)
    else:
        norm = (x.apply("abs") ** order).sum(axes, keepdim) ** (1 / order)
    return may_round(norm, dtype)


rule("norm", 0)(
    lambda x, order=None, *rest, **more: _norm(x, 2 if order is None else order, *rest, **more)
)


@rule("cumsum", 0)
def _cumsum(x: Array, dim: int, dtype: Any = None) -> Array:
    x, dtype = _accumulated(x, dtype)
    return may_round(x.along("cumsum", dim), dtype)


@rule("cumprod", 0)
def _cumprod(x: Array, dim: int, dtype: Any = None) -> Array:
    """By a sum of logarithms. Adding 1 to each and taking it off again pays for a rounding of each
    factor, which the logarithm of a number near 1 would not."""
    x, dtype = _accumulated(x, dtype)
    logarithms = (x.apply("abs").apply("log") + 1 - 1).along("cumsum", dim)
    halves = (x < 0).along("cumsum", dim) * 0.5 + 0.25
    is_odd = halves - halves.apply("floor") > 0.5
    size = logarithms.apply("exp")
    product = where(is_odd, -size, size)
    finite = where(logarithms.apply("abs") < math.inf, logarithms, 0)
    spread = finite.along("cummax", dim).maximum(0) - finite.along("cummin", dim).minimum(0)
    return may_round(unknown_where(spread > _WIDEST_SAFE_SPREAD, product), dtype)


@rule("prod", 0)
def _prod(x: Array, dim: int | None = None, keepdim: bool = False, dtype: Any = None) -> Array:
    line = x.reshape((x.size,)).typed(x.dtype) if dim is None or not x.rank else x
    axis = line.axis(dim or 0)
    running = _cumprod(line, axis, dtype)
    last = running.slice(axis, line.shape[axis] - 1, 1)
    return (last if keepdim and x.rank else last.squeeze(axis)).typed(running.dtype)


@rule("mm bmm", 2)
def matrix_product(a: Array, b: Array) -> Array:
    if a.shape[-1] != b.shape[-2] or a.shape[:-2] != b.shape[:-2]:
        raise ValueError(f"the shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    if a.dtype and b.dtype and a.dtype is not b.dtype:
        raise TypeError(f"a matrix product cannot take {a.dtype} and {b.dtype}")
    terms = a.rank - 1
    product = contract(a.unsqueeze(a.rank), b.unsqueeze(b.rank - 2), [terms]).squeeze(terms)
    Script.current.factors[str(product)] = a, b
    return product


rule("mv", 2)(lambda a, b: matrix_product(a, b.unsqueeze(1)).squeeze(1))
rule("dot vdot", 2)(lambda a, b: matrix_product(a.unsqueeze(0), b.unsqueeze(1)).squeeze(0, 1))


def with_bias(product: Array, bias: Array | None, dtype: Any) -> Array:
    """Libraries differ in whether they round the product before they add the bias."""
    if bias is None:
        return product
    Script.current.fan_in.setdefault(bias.origin, 1)
    return (may_round(product, dtype) + bias).expand(product.shape)


def _added_product(multiply: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    def added(bias: Array, a: Array, b: Array, beta: float = 1, alpha: float = 1) -> Array:
        product = multiply(a, b) if alpha == 1 else multiply(a, b) * alpha
        return with_bias(
            product, None if beta == 0 else bias if beta == 1 else bias * beta, a.dtype
        )

    return added


rule("addmm baddbmm", 3)(_added_product(matrix_product))
rule("addbmm", 3)(_added_product(lambda a, b: matrix_product(a, b).sum([0], False)))
rule("addmv", 3)(_added_product(RULES["mv"].function))
rule("_int_mm", 0)(lambda a, b: may_round(matrix_product(a, b), torch.int32))


@rule("_scaled_mm", 0)
def _scaled_mm(
    a: Array,
    b: Array,
    scale_a: Array,
    scale_b: Array,
    bias: Array | None = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> Array:
    if scale_a.dtype is not torch.float32 or scale_result is not None:
        raise Untraceable(
            "_scaled_mm is traced with f32 scales for each tensor or row; dequantise other forms"
        )
    product = matrix_product(a.typed(None), b.typed(None)) * scale_a * scale_b
    return cast(
        (product if bias is None else product + bias).typed(torch.float64), out_dtype or a.dtype
    )
