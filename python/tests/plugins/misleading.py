"""Faults of real kernels whose findings are easy to misname, or to rank too low."""

import numpy as np

import ulpfuzz
from ulpfuzz.formula import logsumexp, rsqrt

np.seterr(all="ignore")
ROWS = {"axis": -1, "keepdims": True}


def target(op, dtype="f32", **domain):
    return ulpfuzz.target(op, framework="numpy", dtypes=dtype, **{"max_elements": 8192} | domain)


@target("attention", fixed={"causal": False, "scale": None}, same_shapes_only=True)
def unscaled_tiles(q, k, v):
    """An online softmax that raises its maximum, and leaves the earlier tiles' sums as they are."""
    scores = q @ k.mT / np.float32(np.sqrt(q.shape[-1]))
    tops = np.maximum.accumulate(scores, -1)
    ends = np.minimum(np.arange(scores.shape[-1]) | 31, scores.shape[-1] - 1)
    return np.exp(scores - tops[..., ends]) @ v / np.exp(scores - tops[..., -1:]).sum(**ROWS)


@ulpfuzz.op(a="m k", b="k n", before=": f32", after=": f32")
def twice_scaled(a, b, before, after):
    return a @ b * before * after


@target(twice_scaled, "f8e4m3")
def once_scaled(a, b, before, after):
    return (a.astype("f4") @ b.astype("f4") * before).clip(-448, 448).astype(a.dtype)


@ulpfuzz.op(x="rows n")
def soft_capped(x):
    return logsumexp(np.tanh(x / 30) * 30)


@target(soft_capped)
def live_padding(x):
    """The padding is -inf, which the cap turns into -30."""
    lanes = 1 << (x.shape[-1] - 1).bit_length()
    padded = np.pad(x, ((0, 0), (0, lanes - x.shape[-1])), constant_values=-np.inf)
    return np.log(np.exp(np.tanh(padded.astype("f8") / 30) * 30).sum(-1)).astype("f4")


@ulpfuzz.op(x="rows n")
def standardise(x):
    return rsqrt(np.var(x, **ROWS) + 1e-5) * (x - np.mean(x, **ROWS))


@target(standardise)
def one_pass(x):
    variance = np.square(x).mean(**ROWS) - np.square(x.mean(**ROWS))
    return (x - x.mean(**ROWS)) / np.sqrt(variance + np.float32(1e-5))


@ulpfuzz.op(left="rows n", right="rows n")
def left_share(left, right):
    top = np.maximum(left, right)
    return np.where(
        top == -np.inf, 0, np.exp(left - top) / (np.exp(left - top) + np.exp(right - top))
    )


@target(left_share)
def unguarded(left, right):
    weights = np.exp(np.stack([left, right]) - np.maximum(left, right))
    return weights[0] / weights.sum(0)


@ulpfuzz.op(p="rows n: probability", q="rows n: probability")
def direction(p, q):
    return np.where(p == q, 0, np.where(p < q, -1, 1))


@target(direction)
def no_ties(p, q):
    return np.where(p > q, np.float32(1), np.float32(-1))


@target("logsumexp", "f16", last_axis_only=True, min_rank=1, max_elements=1 << 17)
def all_halves(x):
    """Rounds each step to f16, so that the sum of 65,520 equal terms is infinite."""
    top = np.nan_to_num(x.max(**ROWS), posinf=0, neginf=0)
    return np.log(np.exp(x - top).sum(-1, dtype="f4").astype("f2")) + top[..., 0]
