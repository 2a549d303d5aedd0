"""Sound f32 methods for the ops of several operands, in two usual forms where there are two.

They are unlike the built-in kernels and unlike the oracles. The default budget must pass them all.
"""

import math

import numpy as np

import ulpfuzz

f32 = np.float32
np.seterr(all="ignore")


def method(op, **settings):
    return ulpfuzz.target(op, framework="numpy", max_elements=1500, last_axis_only=True, **settings)


def serial(x, axis=-1):
    return np.cumsum(x, axis, dtype=f32).take([-1], axis)


def two_passes(x):
    mean = serial(x) / f32(x.shape[-1])
    return mean, serial((x - mean) ** 2) / f32(x.shape[-1])


def welford(x):
    mean, squares = np.zeros_like(x[..., :1]), np.zeros_like(x[..., :1])
    for i in range(x.shape[-1]):
        delta = x[..., i : i + 1] - mean
        mean = mean + delta / f32(i + 1)
        squares = squares + delta * (x[..., i : i + 1] - mean)
    return mean, squares / f32(x.shape[-1])


method("mean", name="scaled_terms")(lambda x: serial(x * f32(1 / x.shape[-1]))[..., 0])
method("mean", name="running")(lambda x: welford(x)[0][..., 0])
method("var", name="two_passes")(lambda x: two_passes(x)[1][..., 0])
method("var", name="welford")(lambda x: welford(x)[1][..., 0])
method("logsumexp", name="running")(lambda x: np.logaddexp.reduce(x, -1))


@method("layer_norm", optional_outputs=["mean", "rstd"])
def centred(x, weight, bias, eps):
    mean, variance = two_passes(x)
    rstd = 1 / np.sqrt(variance + f32(eps))
    return (x - mean) * rstd * weight + bias, mean[..., 0], rstd[..., 0]


@method("layer_norm", optional_outputs=["rstd", "mean"])
def folded(x, weight, bias, eps, out, mean, rstd):
    centre, variance = welford(x)
    factor = 1 / np.sqrt(variance + f32(eps))
    out[...] = (x * factor - centre * factor) * weight + bias
    mean[...], rstd[...] = centre[..., 0], factor[..., 0]


@method("rms_norm", optional_outputs=["rstd"])
def weight_last(x, weight, eps):
    rstd = 1 / np.sqrt(serial(x * x) / f32(x.shape[-1]) + f32(eps))
    return x * rstd * weight, rstd[..., 0]


@method("rms_norm", fixed={"eps": 1e-6})
def weight_first(x, weight):
    return x * weight / np.sqrt(np.mean(x * x, -1, keepdims=True) + f32(1e-6))


@method("matmul")
def in_order(a, b):
    return serial(a[..., None] * b[..., None, :, :], -2)[..., 0, :]


def taps(x, kernel, stride, padding, dilation=(1, 1)):
    """As n, c, y, x, r, s."""
    padded = np.pad(x, [(side, side) for side in (0, 0, *padding)])
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (2, 3))
    return windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


@method("conv2d")
def unfolded(x, weight, groups, **window):
    columns = np.split(taps(x, weight.shape[2:], **window), groups, 1)
    parts = zip(columns, np.split(weight, groups), strict=True)
    return np.concatenate([np.einsum("ncyxrs,ocrs->noyx", *part) for part in parts], 1)


def counts(x, count_padding, window):
    ones = taps(np.ones_like(x), **window)
    return (np.ones_like(ones) if count_padding else ones).sum((-2, -1))


@method("avg_pool2d")
def reciprocal(x, count_padding, **window):
    return (taps(x, **window) * (1 / counts(x, count_padding, window))[..., None, None]).sum((4, 5))


@method("avg_pool2d_grad")
def scattered(x, dy, count_padding, **window):
    numbers = taps(np.arange(1, x.size + 1).reshape(x.shape), **window)
    out = np.zeros(x.size + 1, f32)
    np.add.at(out, numbers, (dy * (1 / counts(x, count_padding, window)))[..., None, None])
    return out[1:].reshape(x.shape)


def scores_of(q, k, causal):
    scores = q @ np.repeat(k, q.shape[1] // k.shape[1], 1).swapaxes(2, 3)
    return scores + (np.triu(np.full(scores.shape[2:], -np.inf, f32), 1) if causal else f32(0))


@method("attention", optional_outputs=["logsumexp"])
def normalised_first(q, k, v, causal, scale):
    scores = scores_of(q * f32(scale), k, causal)
    top = scores.max(-1, keepdims=True)
    total = serial(np.exp(scores - top))
    out = (np.exp(scores - top) / total) @ np.repeat(v, q.shape[1] // k.shape[1], 1)
    return out, (top + np.log(total))[..., 0]


@method("attention", dtypes="f32,f16", same_shapes_only=True, fixed={"scale": None})
def rounded_weights(q, k, v, causal):
    scores = scores_of(q.astype(f32), k.astype(f32), causal)
    scores *= f32(math.log2(math.e) / math.sqrt(q.shape[-1]))
    weights = np.exp2(scores - scores.max(-1, keepdims=True))
    return (weights.astype(q.dtype).astype(f32) @ v.astype(f32) / serial(weights)).astype(q.dtype)


@method("arange")
def product(start, delta, shape):
    return start + np.arange(*shape).astype(f32) * delta


@method("gelu_grad")
def with_erf(x, dy):
    erf = np.vectorize(math.erf, otypes=[f32])(x * f32(0.70710678))
    return dy * (f32(0.5) * (1 + erf) + x * np.exp(f32(-0.5) * x * x) * f32(0.39894228))


method("softmax_grad", name="factored")(lambda y, dy: y * (dy - serial(y * dy)))
method("softmax_grad", name="expanded")(lambda y, dy: y * dy - y * serial(y * dy))


@method("layer_norm_grad", optional_outputs=["dweight", "dbias"])
def by_normalised(x, weight, mean, rstd, dy):
    n, z, g = f32(x.shape[-1]), (x - mean[..., None]) * rstd[..., None], dy * weight
    out = rstd[..., None] * (g - serial(g) / n - z * (serial(g * z) / n))
    return out, *(serial(terms.reshape(-1, x.shape[-1]), 0)[0] for terms in (dy * z, dy))


@method("layer_norm_grad")
def by_raw_sums(x, weight, mean, rstd, dy):
    n, g, mean, rstd = f32(x.shape[-1]), dy * weight, mean[..., None], rstd[..., None]
    slope = (serial(g) * mean - serial(g * x)) * rstd * rstd * rstd / n
    return rstd * g + slope * x + (-slope * mean - serial(g) * rstd / n)


@method("logcumsumexp_grad")
def in_logarithms(x, y, dy):
    def part(size):
        terms = np.where(size <= 0, f32(-np.inf), np.log(size) - y)
        return np.exp(np.logaddexp.accumulate(terms[..., ::-1], -1)[..., ::-1] + x)

    return part(dy) - part(-dy)


@method("logcumsumexp_grad")
def by_pairs(x, y, dy):
    terms = dy[..., None, :] * np.exp(x[..., None] - y[..., None, :])
    is_skipped = (dy[..., None, :] == 0) & ~np.isnan(x[..., None])
    return np.triu(np.where(is_skipped, f32(0), terms)).sum(-1)
