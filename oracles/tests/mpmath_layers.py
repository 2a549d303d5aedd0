"""The ops of several operands, by their definitions, at the shapes that mpmath_values.py uses."""

from collections.abc import Callable
from itertools import product

from mpmath import mp, mpf

Row = list[mpf]


def mean(row: Row) -> mpf:
    return mp.fsum(row) / len(row)


def variance(row: Row) -> mpf:
    return mean([x * x for x in row]) - mean(row) ** 2


def rstd(square: mpf, eps: mpf) -> mpf:
    return 1 / mp.sqrt(square + eps)


def layer_norm(x: Row, weight: Row, bias: Row, eps: mpf) -> Row:
    centre, factor = mean(x), rstd(variance(x), eps)
    return [(v - centre) * factor * g + c for v, g, c in zip(x, weight, bias, strict=True)]


def rms_norm(x: Row, weight: Row, eps: mpf) -> Row:
    factor = rstd(mean([v * v for v in x]), eps)
    return [v * factor * g for v, g in zip(x, weight, strict=True)]


def attention(q: Row, k: Row, v: Row, causal: bool) -> tuple[Row, Row]:
    """Four heads of three queries over two heads of two keys; head size 2, scale 0.75."""
    out, logsumexp = [], []
    for head, query in product(range(4), range(3)):
        row = q[6 * head + 2 * query :][:2]
        keys = [4 * (head // 2) + 2 * key for key in range(2) if key <= query or not causal]
        weights = [mp.exp(mp.fdot(row, k[key : key + 2]) * 3 / 4) for key in keys]
        logsumexp.append(mp.log(mp.fsum(weights)))
        out += [mp.fdot(weights, [v[key + i] for key in keys]) / mp.fsum(weights) for i in (0, 1)]
    return out, logsumexp


def windows(dilation: int) -> list[dict[int, int]]:
    """Over a 4x5 plane, with kernel 3,2, stride 2,1 and padding 1,0: each tap's element."""
    return [
        {
            2 * r + s: 5 * (top + r) + left + dilation * s
            for r, s in product(range(3), range(2))
            if 0 <= top + r < 4
        }
        for top, left in product((-1, 1), range(5 - dilation))
    ]


def pool(image: Row, combine: Callable[[Row], mpf], dilation: int = 1) -> Row:
    return [
        combine([image[20 * channel + element] for element in taps.values()])
        for channel, taps in product(range(2), windows(dilation))
    ]


def conv2d(image: Row, filters: Row) -> Row:
    """Four filters in two groups, with dilation 1,2."""
    return [
        mp.fsum(
            image[20 * (o // 2) + element] * filters[6 * o + tap] for tap, element in taps.items()
        )
        for o, taps in product(range(4), windows(2))
    ]


def gradient(forward: Callable[[Row], Row], x: Row, dy: Row) -> Row:
    """Of the dot product of `forward(x)` and dy, by central differences that are good to 1e-200."""
    step = mpf(2) ** -400

    def loss(i: int, shift: mpf) -> mpf:
        return mp.fdot(forward([v + shift * (j == i) for j, v in enumerate(x)]), dy)

    return [(loss(i, step) - loss(i, -step)) / (2 * step) for i in range(len(x))]
