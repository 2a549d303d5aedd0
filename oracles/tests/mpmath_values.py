"""Prints mpmath_values.txt: every op by its plain definition, in mpmath.

The precision is so high that the naive formulas lose nothing, so this shares neither code nor
method with the oracles. Gradients are finite differences of the forward ops. A line is a case,
each input, and the result, parted by bars.
"""

import random
import struct
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, chain

from mpmath import mp, mpf
from mpmath_layers import (
    Row,
    attention,
    conv2d,
    gradient,
    layer_norm,
    mean,
    pool,
    rms_norm,
    rstd,
    variance,
)

mp.dps = 600
Entry = tuple[str, list[Row], Row]


def sigmoid(x: mpf) -> mpf:
    return 1 / (1 + mp.exp(-x))


def gelu_tanh(x: mpf) -> mpf:
    return x * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mpf("0.044715") * x**3))) / 2


def total(row: Row) -> mpf:
    return mp.fsum(mp.exp(x) for x in row)


SIGNED: dict[str, Callable[[mpf], mpf]] = {
    "exp": mp.exp,
    "expm1": lambda x: mp.exp(x) - 1,
    "sin": mp.sin,
    "cos": mp.cos,
    "tanh": mp.tanh,
    "erf": mp.erf,
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "softplus": lambda x: mp.log(1 + mp.exp(x)),
    "gelu": lambda x: x * (1 + mp.erf(x / mp.sqrt(2))) / 2,
    "gelu_tanh": gelu_tanh,
}
POSITIVE: dict[str, Callable[[mpf], mpf]] = {
    "log": mp.log,
    "log1p": lambda x: mp.log(1 + x),
    "sqrt": mp.sqrt,
    "rsqrt": lambda x: 1 / mp.sqrt(x),
}
BINARY: dict[str, Callable[[mpf, mpf], mpf]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pow": mp.power,
    "maximum": max,
    "swiglu": lambda a, b: a * sigmoid(a) * b,
}
ALONG: dict[str, Callable[[Row], Row]] = {
    "sum": lambda row: [mp.fsum(row)],
    "max": lambda row: [max(row)],
    "mean": lambda row: [mean(row)],
    "var": lambda row: [variance(row)],
    "argmax": lambda row: [mpf(row.index(max(row)))],
    "logsumexp": lambda row: [mp.log(total(row))],
    "cummax": lambda row: list(accumulate(row, max)),
    "cummax.indices": lambda row: [mpf(row.index(top)) for top in accumulate(row, max)],
    "cumsum": lambda row: list(accumulate(row)),
    "logcumsumexp": lambda row: [mp.log(total(row[: j + 1])) for j in range(len(row))],
    "softmax": lambda row: [mp.exp(x) / total(row) for x in row],
    "log_softmax": lambda row: [x - mp.log(total(row)) for x in row],
}


def singles(*values: float) -> Row:
    """Rounded to f32, so that one table serves every tier."""
    return [mpf(struct.unpack("f", struct.pack("f", value))[0]) for value in values]


DRAW = random.Random()


def between(low: float, high: float, count: int = 4) -> Row:
    return singles(*(low + (high - low) * DRAW.random() for _ in range(count)))


def entries_of_lines() -> Iterator[Entry]:
    for name, unary in SIGNED.items():
        far = [3e38, 1e10, 355] if name in ("sin", "cos") else [-14, 20]
        for x in singles(1e-30, -3e-5, -9, *far) + between(-4, 4):
            yield f"{name} f32 1", [[x]], [unary(x)]
    for name, unary in POSITIVE.items():
        for x in singles(1e-45, 1e-10, 1 - 2**-24, 3e38) + between(0, 4):
            yield f"{name} f32 1", [[x]], [unary(x)]
    for name, binary in BINARY.items():
        pairs = [singles(-2, 3), singles(1e-20, -1.5), singles(1 + 2**-23, 1e8)]
        for a, b in pairs + [between(0, 4, 1) + between(-4, 4, 1) for _ in range(4)]:
            yield f"{name} f32 1", [[a], [b]], [binary(a, b)]
    rows = [singles(0, -40), singles(300, 1, -300), singles(-3, -3, -3), between(-5, 5, 6)]
    for name, along in ALONG.items():
        for row in rows:
            yield f"{name} f32 {len(row)}", [row], along(row)
    for label, row in enumerate(rows):
        loss = mp.log(total(row)) - row[label]
        yield f"cross_entropy f32 {len(row)}", [row, [mpf(label)]], [loss]
        p = between(0, 1, 3) + singles(1 - 2**-24)
        yield "prob_cross_entropy f32 4", [p, [mpf(label)]], [-mp.log(p[label])]


def entries_of_layers() -> Iterator[Entry]:
    x, weight, bias, eps = between(1, 5), between(-2, 2), between(-2, 2), mpf(0.125)
    for name, inputs, result in [
        ("layer_norm", [x, weight, bias], layer_norm(x, weight, bias, eps)),
        ("layer_norm.mean", [x, weight, bias], [mean(x)]),
        ("layer_norm.rstd", [x, weight, bias], [rstd(variance(x), eps)]),
        ("rms_norm", [x, weight], rms_norm(x, weight, eps)),
        ("rms_norm.rstd", [x, weight], [rstd(mean([v * v for v in x]), eps)]),
    ]:
        yield f"{name} f32 4 eps=0.125", inputs, result

    a, b = between(1, 2, 12), between(1, 2, 6)
    product = [mp.fdot(a[row : row + 3], b[column::2]) for row in (0, 3, 6, 9) for column in (0, 1)]
    yield "matmul f32 2x2x3,3x2", [a, b], product
    q, k, v = between(-2, 2, 24), between(-2, 2, 8), between(1, 2, 8)
    for causal in (0, 1):
        out, logsumexp = attention(q, k, v, bool(causal))
        yield f"attention f32 1x4x3x2,1x2x2x2 causal={causal} scale=0.75", [q, k, v], out
        yield (
            f"attention.logsumexp f32 1x4x3x2,1x2x2x2 causal={causal} scale=0.75",
            [q, k, v],
            logsumexp,
        )

    image, filters = between(1, 2, 40), between(1, 2, 24)
    window = "stride=2,1 padding=1,0"
    result = conv2d(image, filters)
    yield f"conv2d f32 1x2x4x5,4x1x3x2 {window} dilation=1,2 groups=2", [image, filters], result
    pooled = f"f32 1x2x4x5 kernel=3,2 {window}"
    yield f"max_pool2d {pooled} dilation=1,2", [image], pool(image, max, dilation=2)
    for flag, average in enumerate([mean, lambda taps: mp.fsum(taps) / 6]):
        yield f"avg_pool2d {pooled} count_padding={flag}", [image], pool(image, average)
        dy = between(1, 2, 16)
        result = gradient(partial(pool, combine=average), image, dy)
        yield f"avg_pool2d_grad {pooled} count_padding={flag}", [image, dy], result

    yield "cast f32 4 out.dtype=f64", [x], x
    yield "cast f32 4 out.dtype=i32", [weight], [mpf(int(value)) for value in weight]
    moved = [a[6 * i + 3 * j + k] for k in range(3) for i in range(2) for j in range(2)]
    yield "transpose f32 2x2x3 perm=2,0,1", [a], moved
    picked = [a[6 * i + 2 * j + k] for i in range(2) for j in (2, 0, 2, 1) for k in range(2)]
    yield "gather f32 2x3x2,4 axis=1", [a, singles(2, 0, 2, 1)], picked
    yield "arange f32 4", [x[:1], x[1:2]], [x[0] + i * x[1] for i in range(4)]


def entries_of_gradients() -> Iterator[Entry]:
    """Those with saved tensors are in f64, so that rounding these moves the result little."""
    x, weight, dy = between(-3, 3), between(1, 2), between(-2, 2)
    gelu = gradient(lambda row: [SIGNED["gelu"](value) for value in row], x, dy)
    yield "gelu_grad f32 4", [x, dy], gelu
    softmax, scan = ALONG["softmax"], ALONG["logcumsumexp"]
    yield "softmax_grad f64 4", [softmax(x), dy], gradient(softmax, x, dy)
    yield "logcumsumexp_grad f64 4", [x, scan(x), dy], gradient(scan, x, dy)
    result = gradient(lambda row: [mp.log(total(row)) - row[2]], x, dy[:1])
    yield "cross_entropy_grad f64 4", [softmax(x), [mpf(2)], dy[:1]], result

    eps, bias = mpf(0.125), [mpf(0)] * 4
    x, dy = x + between(0, 5), dy + between(-2, 2)

    def norm(x: Row = x, weight: Row = weight, bias: Row = bias) -> Row:
        return layer_norm(x[:4], weight, bias, eps) + layer_norm(x[4:], weight, bias, eps)

    rows = (x[:4], x[4:])
    saved = [x, weight, [mean(row) for row in rows], [rstd(variance(row), eps) for row in rows], dy]
    yield "layer_norm_grad f64 2x4", saved, gradient(norm, x, dy)
    yield "layer_norm_grad.dweight f64 2x4", saved, gradient(lambda w: norm(weight=w), weight, dy)
    yield "layer_norm_grad.dbias f64 2x4", saved, gradient(lambda b: norm(bias=b), bias, dy)


def table() -> str:
    DRAW.seed(1)
    lines = []
    for case, inputs, result in chain(
        entries_of_lines(), entries_of_layers(), entries_of_gradients()
    ):
        columns = [" ".join(repr(float(x)) for x in row) for row in inputs]
        lines.append("|".join([case, *columns, " ".join(mp.nstr(y, 42) for y in result)]) + "\n")
    return "".join(lines)


if __name__ == "__main__":
    print(table(), end="")
