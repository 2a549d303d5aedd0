"""Arithmetic, comparisons, activations and their gradients."""

import math
from collections.abc import Callable
from typing import Any

import torch

from ulpfuzz._reference.rules.table import as_float, converted, may_round, promoted, rule, wrapped
from ulpfuzz._reference.steps import Array, array_of, pointwise, unknown_where, where

Operand = Array | float
_SQRT_2_OVER_PI = math.sqrt(2 / math.pi)


def _function(name: str) -> Callable[[Array], Array]:
    return lambda x: x.apply(name)


for _name in ("exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh", "erf"):
    rule(_name, floats=True)(_function(_name))
for _name in ("sqrt", "rsqrt", "reciprocal", "sigmoid", "silu"):
    rule(_name, floats=True)(_function(_name))
for _name, _verb in {"neg": "negative", "abs": "abs", "relu": "relu", "floor": "floor"}.items():
    rule(_name, exact=True)(_function(_verb))


def sign(x: Array) -> Array:
    return (x > 0) - (x < 0)


def _truncated(x: Array) -> Array:
    return x.apply("trunc")


rule("sign sgn", exact=True)(sign)
rule("trunc", exact=True)(_truncated)
rule("ceil", exact=True)(_function("ceil"))
rule("tan", floats=True)(lambda x: x.apply("sin") / x.apply("cos"))
rule("log10", floats=True)(lambda x: x.apply("log") * math.log10(math.e))
rule("erfc", floats=True)(lambda x: 2 * (x * -math.sqrt(2)).apply("normal_cdf"))
rule("sinh", floats=True)(lambda x: (x.apply("expm1") - (-x).apply("expm1")) * 0.5)
rule("cosh", floats=True)(lambda x: (x.apply("exp") + (-x).apply("exp")) * 0.5)
rule("asinh", floats=True)(
    lambda x: sign(x) * (x.apply("abs") + x * x / (1 + (1 + x * x).apply("sqrt"))).apply("log1p")
)
rule("acosh", floats=True)(
    lambda x: (x - 1 + (x - 1).apply("sqrt") * (x + 1).apply("sqrt")).apply("log1p")
)
rule("atanh", floats=True)(lambda x: (x.apply("log1p") - (-x).apply("log1p")) * 0.5)
rule("mish")(lambda x: x * x.apply("softplus").apply("tanh"))
rule("hardsigmoid")(lambda x: (x + 3).maximum(0).minimum(6) / 6)
rule("hardswish")(lambda x: x * (x + 3).maximum(0).minimum(6) / 6)
rule("leaky_relu")(lambda x, slope=0.01: where(x > 0, x, x * converted(slope, x.dtype)))
rule("_prelu_kernel")(lambda x, weight: where(x > 0, x, x * weight))
rule("gelu")(
    lambda x, approximate="none": x.apply("gelu" if approximate == "none" else "gelu_tanh")
)
rule("xlogy", 2, floats=True)(
    lambda x, y: where(
        array_of(x).equals(0) & array_of(y).equals(y), 0, x * array_of(y).apply("log")
    )
)


@rule("round", exact=True)
def _round(x: Array, decimals: int = 0) -> Array:
    return (x * 10.0**decimals).apply("rint") / 10.0**decimals if decimals else x.apply("rint")


@rule("softplus")
def _softplus(x: Array, beta: float = 1, threshold: float = 20) -> Array:
    scaled = x if beta == 1 else x * beta
    smooth = scaled.apply("softplus")
    return where(scaled > threshold, x, smooth if beta == 1 else smooth / beta)


@rule("elu")
def _elu(x: Array, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Array:
    return where(x > 0, x * scale, (x * input_scale).apply("expm1") * (alpha * scale))


@rule("log_sigmoid_forward", 0)
def _log_sigmoid(x: Array) -> tuple[Array, Array]:
    return may_round(-(-x).apply("softplus"), x.dtype), x


def _both(a: Operand, b: Operand) -> tuple[Array, Array]:
    dtype = promoted([a, b])
    return array_of(converted(a, dtype)), array_of(converted(b, dtype))


def _scaled(x: Array, alpha: float, dtype: Any) -> Array:
    return x if alpha == 1 else may_round(x * converted(alpha, dtype), dtype)


@rule("add", 2)
def _add(a: Array, b: Operand, alpha: float = 1) -> Array:
    x, y = _both(a, b)
    return x + _scaled(y, alpha, promoted([a, b]))


@rule("sub", 2)
def _sub(a: Operand, b: Operand, alpha: float = 1) -> Array:
    x, y = _both(a, b)
    return x - _scaled(y, alpha, promoted([a, b]))


rule("rsub", 2)(lambda a, b, alpha=1: _sub(b, a, alpha))


def _factors(a: Operand, b: Operand) -> tuple[Array, Array]:
    """PyTorch keeps a number in f32 while it multiplies or divides by it."""
    return (array_of(a), array_of(b)) if isinstance(b, int | float) else _both(a, b)


@rule("mul", 2)
def _mul(a: Operand, b: Operand) -> Array:
    x, y = _factors(a, b)
    if promoted([a, b]) is not torch.int32 or (isinstance(b, int) and abs(b) < 1 << 21):
        return x * y
    # Only the low 32 bits are kept, and the whole product may not fit in a double.
    high = pointwise("bitwise_and", x * pointwise("right_shift", y, 16), 0xFFFF)
    return x * pointwise("bitwise_and", y, 0xFFFF) + high * 0x10000


def _floored_quotient(x: Array, y: Array) -> Array:
    """As in Python, it is computed from the remainder: -1 // inf is -1, and inf // 1 is NaN."""
    quotient = (x / y).apply("floor")
    is_below_zero = y.apply("abs").equals(math.inf) & (sign(x) * sign(y) < 0)
    is_undefined = x.apply("abs").equals(math.inf) & ~y.equals(0)
    return where(is_undefined, math.nan, where(is_below_zero, -1, quotient))


def _whole_quotient(a: Operand, b: Operand, mode: str) -> Array:
    x, y = _factors(a, b)
    if promoted([a, b]).is_floating_point:
        return _floored_quotient(x, y) if mode == "floor" else _truncated(x / y)
    if mode == "floor":
        return pointwise("whole_quotient", x, y)
    return sign(x) * sign(y) * pointwise("whole_quotient", x.apply("abs"), y.apply("abs"))


@rule("div", 0)
def _div(a: Operand, b: Operand, rounding_mode: str | None = None) -> Array:
    dtype = promoted([a, b])
    if rounding_mode is not None:
        return may_round(_whole_quotient(a, b, rounding_mode), dtype)
    return may_round(pointwise("divide", *_factors(a, b)), as_float(dtype))


rule("floor_divide", 2)(lambda a, b: _whole_quotient(a, b, "floor"))
rule("remainder", 2)(lambda a, b: a - _whole_quotient(a, b, "floor") * b)
rule("fmod", 2)(lambda a, b: a - _whole_quotient(a, b, "trunc") * b)


@rule("pow", 2)
def _pow(a: Operand, b: Operand) -> Array:
    x, y = _both(a, b)
    if isinstance(b, Array):
        # An exponent within its rounding error of a whole number gives a negative base a power.
        whole = y.apply("rint")
        return where((x < 0) & y.equals(whole), x**whole, x**y)
    if b not in (3, -2, -0.5):
        return x**y
    # PyTorch takes these in two steps, each in the dtype.
    inner = may_round(x.apply("sqrt") if b == -0.5 else x * x, as_float(promoted([a, b])))
    return inner * x if b == 3 else 1 / inner


rule("maximum", 2, exact=True)(lambda a, b: pointwise("maximum", *_both(a, b)))
rule("minimum", 2, exact=True)(lambda a, b: pointwise("minimum", *_both(a, b)))


def _ignoring_nan(verb: str) -> Callable[[Array, Array], Array]:
    return lambda a, b: where(
        a >= -math.inf, where(b >= -math.inf, pointwise(verb, *_both(a, b)), a), b
    )


rule("fmax", 2, exact=True)(_ignoring_nan("maximum"))
rule("fmin", 2, exact=True)(_ignoring_nan("minimum"))


@rule("hypot", 2)
def _hypot(a: Array, b: Array) -> Array:
    """It is infinite if either is, even beside a NaN."""
    a, b = a.apply("abs"), b.apply("abs")
    larger = a.maximum(b)
    ratio = a.minimum(b) / where(larger > 0, larger, 1)
    length = larger * (1 + ratio * ratio).apply("sqrt")
    return where(a.equals(math.inf) | b.equals(math.inf), math.inf, length)


@rule("clamp", 3, exact=True)
def clamp(x: Array, min: Operand | None = None, max: Operand | None = None) -> Array:
    dtype = promoted([x, min, max])
    x = x if min is None else x.maximum(converted(min, dtype))
    return x if max is None else x.minimum(converted(max, dtype))


rule("clamp_min", 2, exact=True)(clamp)
rule("clamp_max", 2, exact=True)(lambda x, high: clamp(x, None, high))
rule("hardtanh", exact=True)(lambda x, low=-1, high=1: clamp(x, low, high))
rule("threshold", exact=True)(
    lambda x, edge, value: where(x <= converted(edge, x.dtype), converted(value, x.dtype), x)
)


@rule("where", 0)
def _where(condition: Array, a: Operand, b: Operand) -> Array:
    return where(condition, *_both(a, b)).typed(promoted([a, b]))


@rule("masked_fill", exact=True)
def _masked_fill(x: Array, mask: Array, value: Operand) -> Array:
    return where(mask, converted(value, x.dtype), x).expand(x.shape)


@rule("nan_to_num", exact=True)
def _nan_to_num(x: Array, nan: Any = None, high: Any = None, low: Any = None) -> Array:
    largest = torch.finfo(x.dtype).max
    x = where(x >= -math.inf, x, nan or 0)
    x = where(x.equals(math.inf), largest if high is None else high, x)
    return where(x.equals(-math.inf), -largest if low is None else low, x)


def _test(test: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *operands: test(*(_both(*operands) if operands[1:] else operands)).typed(
        torch.bool
    )


_TESTS: dict[str, Callable[..., Array]] = {
    "eq": lambda a, b: a.equals(b),
    "ne": lambda a, b: ~a.equals(b),
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "logical_and": lambda a, b: a & b,
    "logical_or": lambda a, b: a | b,
    "logical_xor": lambda a, b: ~(~a).equals(~b),
    "logical_not": lambda a: ~a,
    "isnan": lambda a: ~(a >= -math.inf),
    "isinf": lambda a: a.apply("abs").equals(math.inf),
    "isposinf": lambda a: a.equals(math.inf),
    "isneginf": lambda a: a.equals(-math.inf),
}
for _name, _one in _TESTS.items():
    rule(_name, 0)(_test(_one))


def _bitwise(name: str) -> Callable[..., Array]:
    def bitwise(*operands: Operand) -> Array:
        dtype = promoted(operands)
        if dtype is torch.bool:
            return _test(_TESTS[f"logical_{name}"])(*operands)
        both = (operands[0], -1) if name == "not" else operands
        return wrapped(pointwise(f"bitwise_{name.replace('not', 'xor')}", *both), dtype)

    return bitwise


for _name in ("and", "or", "xor", "not"):
    rule(f"bitwise_{_name}", 0)(_bitwise(_name))


@rule("bitwise_right_shift __rshift__", 2, exact=True)
def _right_shift(a: Operand, b: Operand) -> Array:
    """PyTorch takes a negative count for a huge one."""
    count = where(b < 0, 64, b) if isinstance(b, Array) else b if b >= 0 else 64
    return pointwise("right_shift", a, count)


rule("bitwise_left_shift __lshift__", 2)(
    lambda a, b: array_of(a)
    * (2**b if isinstance(b, int) else pointwise("right_shift", 2**32, 32 - b))
)


@rule("logaddexp", 2)
def _logaddexp(a: Array, b: Array) -> Array:
    return a.maximum(b) + (-(a - b).apply("abs")).apply("exp").apply("log1p")


rule("addcmul", 3)(lambda x, a, b, value=1: x + a * b * value)
rule("addcdiv", 3)(lambda x, a, b, value=1: x + a / b * value)


@rule("lerp", 2)
def _lerp(a: Array, b: Array, weight: Operand) -> Array:
    share = array_of(weight)
    return where(share.apply("abs") < 0.5, a + (b - a) * share, b - (b - a) * (1 - share))


rule("sigmoid_backward")(lambda dy, y: dy * (1 - y) * y)
rule("tanh_backward")(lambda dy, y: dy * (1 - y * y))
rule("log_sigmoid_backward")(lambda dy, x, _saved: dy * (-x).apply("sigmoid"))
rule("softplus_backward")(
    lambda dy, x, beta, edge: where(x * beta > edge, dy, dy * (x * beta).apply("sigmoid"))
)


def _piecewise(name: str, gradient: Callable[..., Array], exact: bool = False) -> None:
    """A NaN lies in no piece, and kernels differ in which one they give it."""
    rule(f"{name}_backward", exact=exact)(
        lambda dy, x, *rest: unknown_where(~(x >= -math.inf), gradient(dy, x, *rest))
    )


def _edge(number: float, x: Array) -> Array:
    """A kernel may round a bound to the dtype that it compares it with."""
    return array_of(converted(number, x.dtype))


_piecewise("threshold", lambda dy, x, edge: where(x <= _edge(edge, x), 0, dy), True)
_piecewise(
    "hardtanh",
    lambda dy, x, low, high: where((x <= _edge(low, x)) | (x >= _edge(high, x)), 0, dy),
    True,
)
for _name in ("hardshrink", "softshrink"):
    _piecewise(_name, lambda dy, x, edge: where(x.apply("abs") <= _edge(edge, x), 0, dy), True)
_piecewise("leaky_relu", lambda dy, x, slope, _is_result: where(x > 0, dy, dy * slope))
_piecewise("hardsigmoid", lambda dy, x: where(x.apply("abs") < 3, dy / 6, 0))
_piecewise("hardswish", lambda dy, x: where(x <= -3, 0, where(x < 3, dy * (x / 3 + 0.5), dy)))


@rule("logit_backward")
def _logit_backward(dy: Array, x: Array, eps: float | None = None) -> Array:
    low, outside = (0.0, math.nan) if eps is None else (eps, 0.0)
    is_outside = (x < _edge(low, x)) | (x > _edge(1 - low, x))
    return unknown_where(~(x >= -math.inf), where(is_outside, outside, dy / (x * (1 - x))))


@rule("elu_backward")
def _elu_backward(
    dy: Array, alpha: float, scale: float, input_scale: float, is_result: bool, x: Array
) -> Array:
    below = x + alpha * scale if is_result else (x * input_scale).apply("exp") * (alpha * scale)
    return unknown_where(~(x >= -math.inf), dy * where(x > 0, scale, below * input_scale))


@rule("silu_backward")
def _silu_backward(dy: Array, x: Array) -> Array:
    gate = x.apply("sigmoid")
    return dy * gate * (1 + x * (1 - gate))


@rule("gelu_backward")
def _gelu_backward(dy: Array, x: Array, approximate: str = "none") -> Array:
    if approximate == "none":
        density = (x * x * -0.5).apply("exp") * (_SQRT_2_OVER_PI / 2)
        return dy * (x.apply("normal_cdf") + x * density)
    tanh = ((x + x * x * x * 0.044715) * _SQRT_2_OVER_PI).apply("tanh")
    inner_slope = (1 + x * x * (3 * 0.044715)) * _SQRT_2_OVER_PI
    return dy * ((1 + tanh) * 0.5 + x * 0.5 * (1 - tanh * tanh) * inner_slope)
