"""The reference graphs that mutants are made from. Each is an op's oracle and its sound kernel."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Step:
    """An input, a constant, or an operation on other steps. Sums and maxima run along rows."""

    kind: str
    operands: tuple[Step, ...] = ()
    value: float | str = 0

    def __add__(self, other: Step | float) -> Step:
        return step("add", self, other)

    def __sub__(self, other: Step | float) -> Step:
        return step("subtract", self, other)

    def __mul__(self, other: Step | float) -> Step:
        return step("multiply", self, other)

    def __truediv__(self, other: Step | float) -> Step:
        return step("divide", self, other)

    def __matmul__(self, other: Step) -> Step:
        return step("matmul", self, other)

    def __getattr__(self, kind: str) -> Callable[..., Step]:
        if kind.startswith("_"):
            raise AttributeError(kind)
        return lambda *others: step(kind, self, *others)


def step(kind: str, *operands: Step | float) -> Step:
    steps = (one if isinstance(one, Step) else Step("constant", value=one) for one in operands)
    return Step(kind, tuple(steps))


@dataclass
class Graph:
    name: str
    axes: dict[str, str]  # Of each input. Empty for a built-in op, which has an oracle of its own.
    inputs: list[str]
    steps: list[Step] = field(default_factory=list)  # Operands come first, and the result last.

    def add(self, one: Step) -> None:
        if one not in self.steps:
            for operand in one.operands:
                self.add(operand)
            self.steps.append(one)


def graph(name: str, function: Callable[..., Step], *axes: str) -> Graph:
    inputs = list(inspect.signature(function).parameters)
    made = Graph(name, dict(zip(inputs, axes, strict=bool(axes))), inputs)
    made.add(function(*(Step("input", value=one) for one in inputs)))
    return made


def softmax(x: Step) -> Step:
    powers = x.lowered().exp()
    return powers / powers.sum()


def log_softmax(x: Step) -> Step:
    lowered = x.lowered()
    return lowered - lowered.exp().sum().log()


def standardised(x: Step, eps: float = 1e-5) -> Step:
    return (x - x.mean()) / (x.variance() + eps).sqrt()


def normalised(x: Step, eps: float) -> Step:
    return x / ((x * x).mean() + eps).sqrt()


def gelu(x: Step) -> Step:
    return x * ((x + x * x * x * 0.044715) * 1.5957691216057308).sigmoid()


def cosine(a: Step, b: Step) -> Step:
    return (a * b).sum() / (((a * a).sum() + 1e-6).sqrt() * ((b * b).sum() + 1e-6).sqrt())


def adam(weight: Step, m: Step, v: Step, grad: Step) -> Step:
    root = (v * 0.99 + grad * grad * 0.01).sqrt()
    return weight - (m * 0.9 + grad * 0.1) / (root + 1e-4) * 0.125


R, N, P = "rows n", "n", "rows n: probability"

# The rules of diagnosis were developed on these,
DEVELOPMENT = [
    graph("softmax", softmax),
    graph("sum", lambda x: x.sum().squeezed()),
    graph("var", lambda x: x.variance().squeezed()),
    graph("matmul", lambda a, b: a @ b),
    graph("softplus", lambda x: x.softplus()),
    graph("mul", lambda a, b: a * b),
    graph("affine_norm", lambda x, w, b: standardised(x) * w + b, R, N, N),
    graph("tempered", lambda x, bias: softmax(x * 0.7 + bias), R, N),
    graph("gated", lambda a, b: a * a.sigmoid() * b, R, R),
    graph("linear_tanh", lambda x, w, b: (x @ w + b).tanh(), "m k", "k n", N),
    graph("cosine", lambda a, b: cosine(a, b).squeezed(), R, R),
    graph("decayed_scan", lambda x, g: (x * g.sigmoid()).cumsum() * 0.5, R, R),
    graph("blend", lambda a, b, t: a + (b - a) * t * 0.75, R, R, R),
    graph("capped_total", lambda x: ((x / 30).tanh() * 30).logsumexp().squeezed(), R),
    graph("clipped_gain", lambda x, g: (x * g).maximum(-2.0).log1p_square(), R, N),
]
# the reported scores are taken on these, whose misses with seed 7 were studied too,
HELD_OUT = [
    graph("log_softmax", log_softmax),
    graph("logsumexp", lambda x: x.logsumexp().squeezed()),
    graph("mean", lambda x: x.mean().squeezed()),
    graph("cumsum", lambda x: x.cumsum()),
    graph("tanh", lambda x: x.tanh()),
    graph("expm1", lambda x: x.expm1()),
    graph("add", lambda a, b: a + b),
    graph("residual_norm", lambda x, r, w: normalised(x + r, 1e-6) * (w + 1), R, R, N),
    graph("biased_gelu", lambda x, b: gelu(x + b), R, N),
    graph("mish", lambda x: x * x.softplus().tanh(), R),
    graph("attend", lambda q, k, v: softmax(q @ k * 0.25) @ v, "m d", "d n", "n e"),
    graph("two_layers", lambda x, u, w: (x @ u).maximum(0.0) @ w * 0.5, "m k", "k h", "h n"),
    graph("adam_step", adam, R, R, "rows n: positive", R),
    graph("squared_error", lambda a, b: ((a - b) * (a - b)).mean().squeezed() * 0.5, R, R),
    graph("softmax_back", lambda y, dy: y * (dy - (y * dy).sum()), P, R),
    graph("modulated", lambda x, s, t: standardised(x, 1e-6) * (s + 1) + t, R, R, R),
    graph("soft_target", lambda x, p: (p * (x.logsumexp() - x)).sum().squeezed(), R, P),
    graph("running_share", lambda x: softmax(x).cumsum(), R),
    graph("celu", lambda x: x.maximum(0.0) + (x.minimum(0.0) / 1.5).expm1() * 1.5, R),
    graph("rotation", lambda a, b, c, s: a * c - b * s, R, R, N, N),
]
# and no rule was changed after a look at these.
UNSEEN = [
    graph("unit_rows", lambda x, g: x / ((x * x).sum() + 1e-4).sqrt() * g, R, N),
    graph("glu_layer", lambda x, u, w: (x @ u) * (x @ w).sigmoid(), "m k", "k n", "k n"),
    graph("logistic_loss", lambda x, p: (x.softplus() - x * p).mean().squeezed(), R, P),
    graph("pooled", lambda s, v: (softmax(s * 0.5) * v).sum().squeezed(), R, R),
    graph("momentum", lambda w, m, grad: w - (m * 0.9 + grad + w * 0.01) * 0.125, R, R, R),
    graph("hard_swish", lambda x: x * (x + 3).maximum(0.0).minimum(6.0) / 6, R),
    graph("centred_scan", lambda x, b: (x - x.mean()).cumsum() + b, R, N),
    graph("tanh_back", lambda x, dy: dy * (x.tanh() * x.tanh() * -1 + 1), R, R),
]
GRAPHS = {one.name: one for one in DEVELOPMENT + HELD_OUT + UNSEEN}
