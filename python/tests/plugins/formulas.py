"""Formulas that use every step. NumPy runs each as it is written, which makes a sound kernel, and
again with a result that is slightly off."""

import functools

import numpy as np

import ulpfuzz


def fuzzed(**parameters):
    def declare(function):
        op = ulpfuzz.op(**parameters)(function)

        def kernel(factor):
            @functools.wraps(function)
            def run(*inputs, **attributes):
                result = function(*inputs, **attributes)
                results = result.values() if isinstance(result, dict) else [result]
                results = [np.asarray(one * factor, inputs[0].dtype) for one in results]
                return tuple(results) if len(results) > 1 else results[0]

            return run

        for name, factor in (("sound", 1), ("off", 1 + 2**-12)):
            ulpfuzz.target(op, name=name, framework="numpy", dtypes=["f32", "f64"])(kernel(factor))
        return op

    return declare


@fuzzed(x="...", y="...", alpha=[0.1, -3])
def arithmetic(x, y, alpha):
    return (x - y) * (x + y) / (1 + y**2) + alpha * -abs(x)


@fuzzed(x="...", y="...: positive")
def functions(x, y):
    return {
        "waves": np.sin(x) * np.cos(y) + np.tanh(x),
        "logs": np.log(y) + np.log1p(y) * np.log2(y),
        "powers": np.exp(x) / np.sqrt(y) + np.expm1(x) - np.exp2(x),
        "raised": y**x,
    }


@fuzzed(x="... n", low="n", keep="... n: mask")
def choices(x, low, keep):
    inside = (x * x > 0.5) & ~(x / 3 <= low) | (keep != 0)
    return np.where(inside, np.minimum(x, 2), np.clip(x * low, -1, 1))


@fuzzed(x="... n ...")
def standardised(x, axis):
    spread = x.std(axis, keepdims=True)
    return {"out": (x - x.mean(axis, keepdims=True)) / (spread + 1), "least": x.min(axis)}


@fuzzed(x="... n ...")
def scans(x, axis):
    return np.cumsum(np.tanh(x), axis) + np.maximum.accumulate(x, axis)


@fuzzed(x="batch channels length", gain="channels")
def over_two_axes(x, gain):
    return x / np.sqrt(1 + np.sum(x * x, axis=(0, 2), keepdims=True)) * gain[:, None]


@fuzzed(x="... rows k", weight="k n", bias="n")
def linear(x, weight, bias):
    return np.maximum(x @ weight + bias, 0)


@fuzzed(q="heads queries d", k="heads keys d", v="heads keys e")
def attends(q, k, v):
    scores = np.einsum("hqd,hkd->hqk", q, k) / q.shape[-1] ** 0.5
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True) @ v


@fuzzed(x="... 2*half 3", y="... half")
def moves(x, y):
    pairs = np.stack([x[..., ::2, 0], np.flip(y, -1), x[..., 1::2, -1] * y], axis=-1)
    return np.concatenate([pairs, x], axis=-2).mT


@fuzzed(x="... n", y="... n")
def through_half(x, y):
    return (x * y).astype(np.float16).astype(x.dtype) + y


@fuzzed(x="... n", gain="")
def totals(x, gain):
    return {"out": np.sum(x * x) * gain, "rows": np.sum(abs(x), -1)}
