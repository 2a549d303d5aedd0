"""The inverse circular functions. The graph has no primitive for them, so all use one series."""

import math

from ulpfuzz._reference.rules.bits import signbit
from ulpfuzz._reference.rules.table import rule
from ulpfuzz._reference.steps import Array, where

# Three halvings bring a tangent of 1 below 0.0985. The first term that the series leaves out is
# then below 2^-78 of the sum, which is far less than the last bit of an f64.
_HALVINGS = 3
_TERMS = 11


def _small_angle(tangent: Array) -> Array:
    """The arctangent of a number from -1 to 1."""
    for _ in range(_HALVINGS):
        tangent = tangent / (1 + (1 + tangent * tangent).apply("sqrt"))
    square = tangent * tangent
    tail = square / (2 * _TERMS - 1)
    for term in range(_TERMS - 2, 0, -1):
        tail = square * (1 / (2 * term + 1) - tail)
    return (tangent - tangent * tail) * (1 << _HALVINGS)


def _first_quadrant(rise: Array, run: Array | float) -> Array:
    smaller, larger = rise.minimum(run), rise.maximum(run)
    ratio = where(smaller.equals(math.inf), 1, smaller / where(larger.equals(0), 1, larger))
    angle = _small_angle(ratio)
    return where(rise > run, math.pi / 2 - angle, angle)


@rule("atan", floats=True)
def _atan(x: Array) -> Array:
    angle = _first_quadrant(x.apply("abs"), 1)
    return where(x < 0, -angle, angle)


@rule("atan2", 2, floats=True)
def _atan2(y: Array, x: Array) -> Array:
    angle = _first_quadrant(y.apply("abs"), x.apply("abs"))
    angle = where(signbit(x), math.pi - angle, angle)
    return where(signbit(y), -angle, angle)


@rule("asin", floats=True)
def _asin(x: Array) -> Array:
    return 2 * _small_angle(x / (1 + ((1 - x) * (1 + x)).apply("sqrt")))


@rule("acos", floats=True)
def _acos(x: Array) -> Array:
    size = x.apply("abs")
    angle = 2 * _small_angle(((1 - size) / (1 + size)).apply("sqrt"))
    return where(x < 0, math.pi - angle, angle)
