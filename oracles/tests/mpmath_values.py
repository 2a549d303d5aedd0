"""Prints mpmath_values.txt: every op by its plain definition, in mpmath.

The precision is so high that the naive formulas lose nothing, so this shares neither code nor
method with the oracles. A line is the op, each input, and the result, parted by bars.
"""

import random
import struct
from collections.abc import Callable, Iterator
from itertools import accumulate

from mpmath import mp, mpf

mp.dps = 600
Row = list[mpf]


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
    "cumsum": lambda row: list(accumulate(row)),
    "logcumsumexp": lambda row: [mp.log(total(row[: j + 1])) for j in range(len(row))],
    "softmax": lambda row: [mp.exp(x) / total(row) for x in row],
    "log_softmax": lambda row: [x - mp.log(total(row)) for x in row],
}


def singles(*values: float) -> Row:
    """Rounded to f32, so that one table serves every tier."""
    return [mpf(struct.unpack("f", struct.pack("f", value))[0]) for value in values]


def entries() -> Iterator[tuple[str, list[Row], Row]]:
    draw = random.Random(1)

    def between(low: float, high: float, count: int = 4) -> Row:
        return singles(*(low + (high - low) * draw.random() for _ in range(count)))

    for name, unary in SIGNED.items():
        far = [3e38, 1e10, 355] if name in ("sin", "cos") else [-14, 20]
        for x in singles(1e-30, -3e-5, -9, *far) + between(-4, 4):
            yield name, [[x]], [unary(x)]
    for name, unary in POSITIVE.items():
        for x in singles(1e-45, 1e-10, 1 - 2**-24, 3e38) + between(0, 4):
            yield name, [[x]], [unary(x)]
    for name, binary in BINARY.items():
        pairs = [singles(-2, 3), singles(1e-20, -1.5), singles(1 + 2**-23, 1e8)]
        for a, b in pairs + [between(0, 4, 1) + between(-4, 4, 1) for _ in range(4)]:
            yield name, [[a], [b]], [binary(a, b)]
    rows = [singles(0, -40), singles(300, 1, -300), singles(-3, -3, -3), between(-5, 5, 6)]
    for name, along in ALONG.items():
        for row in rows:
            yield name, [row], along(row)
    for label, row in enumerate(rows):
        yield "cross_entropy", [row, [mpf(label)]], [mp.log(total(row)) - row[label]]
        p = between(0, 1, 3) + singles(1 - 2**-24)
        dy = between(-2, 2, 1)
        yield "prob_cross_entropy", [p, [mpf(label)]], [-mp.log(p[label])]
        gradient = [dy[0] * (value - (j == label)) for j, value in enumerate(p)]
        yield "cross_entropy_grad", [p, [mpf(label)], dy], gradient


def table() -> str:
    lines = []
    for name, inputs, result in entries():
        columns = [" ".join(repr(float(x)) for x in row) for row in inputs]
        lines.append("|".join([name, *columns, " ".join(mp.nstr(y, 42) for y in result)]) + "\n")
    return "".join(lines)


if __name__ == "__main__":
    print(table(), end="")
