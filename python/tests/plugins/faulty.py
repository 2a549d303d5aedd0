"""Kernels whose faults resemble others. Each computes in f64 but for its slips."""

import numpy as np

import ulpfuzz

np.seterr(all="ignore")


def target(op, dtype="f32"):
    return ulpfuzz.target(
        op, framework="numpy", dtypes=dtype, last_axis_only=True, strides=True, max_elements=70000
    )


def like(x, result):
    return np.asarray(result).astype(x.dtype)


def tf32(x):
    return (np.array(x, "f4").view("u4") & np.uint32(0xFFFFE000)).view("f4").astype("f8")


def running_half_sum(terms):
    return terms.astype("f2").cumsum(-1, dtype="f2")[..., -1:]


def powers(x):
    return np.exp(x.astype("f8") - x.max(-1, keepdims=True))


def one_pass_moments(x):
    mean = x.astype("f8").mean(-1, keepdims=True).astype("f4")
    squares = (x.astype("f8") ** 2).mean(-1, keepdims=True).astype("f4")
    return mean, np.maximum(squares - mean * mean, 0).astype("f8")


# One fault each.


@target("softmax")
def half_sum(x):
    return like(x, powers(x) / running_half_sum(powers(x)))


@target("softmax")
def half_shares(x):
    return like(x, (powers(x) / powers(x).sum(-1, keepdims=True)).astype("f2"))


@target("softmax")
def flushed_shares(x):
    shares = powers(x) / powers(x).sum(-1, keepdims=True)
    return like(x, np.where(shares < 2.0**-126, 0, shares))


@target("sum")
def flushed_terms(x):
    return like(x, np.where(np.abs(x) < 2.0**-126, 0, x).astype("f8").sum(-1))


@target("rms_norm")
def half_sum_of_squares(x, weight, eps):
    total = running_half_sum(x.astype("f8") ** 2).astype("f8")
    return like(x, x / np.sqrt(total / x.shape[-1] + eps) * weight)


@target("softmax")
def whole_tiles(x):
    width = x.shape[-1]
    tiles = powers(x)[..., : width // 32 * 32 or width]
    return like(x, powers(x) / tiles.sum(-1, keepdims=True))


@target("softmax")
def padded_with_zeros(x):
    width = x.shape[-1]
    terms = powers(np.concatenate([x, np.zeros((*x.shape[:-1], -width % 16))], -1))
    return like(x, (terms / terms.sum(-1, keepdims=True))[..., :width])


@target("layer_norm")
def padded_variance(x, weight, bias, eps):
    width, mean = x.shape[-1], x.astype("f8").mean(-1, keepdims=True)
    squares = ((x - mean) ** 2).sum(-1, keepdims=True) + -width % 64 * mean**2
    return like(x, (x - mean) / np.sqrt(squares / width + eps) * weight + bias)


@target("mean")
def padded_count(x):
    width = x.shape[-1]
    return like(x, x.astype("f8").sum(-1) / (width + (-width % 4 if width > 64 else 0)))


@target("mean")
def half_reciprocal(x):
    return like(x, x.astype("f8").sum(-1) * np.float16(1 / x.shape[-1]))


@target("mean", "f16")
def half_total(x):
    return like(x, x.astype("f8").sum(-1).astype("f2").astype("f8") / x.shape[-1])


@target("logsumexp", "f16")
def half_total_of_powers(x):
    return like(x, np.log(powers(x).sum(-1).astype("f2").astype("f8")) + x.max(-1))


@target("sum", "f16")
def stalling(x):
    return running_half_sum(x)[..., 0]


@target("mean", "f16")
def half_mean(x):
    return like(x, stalling(x).astype("f8") / x.shape[-1])


@target("mean")
def half_mean_of_floats(x):
    return half_mean(x)


def deviations(x):
    return x - x.astype("f8").mean(-1, keepdims=True)


@target("var", "f16")
def half_variance(x):
    return like(x, half_mean(deviations(x) ** 2))


@target("var", "f16")
def half_squares(x):
    return like(x, (deviations(x) ** 2).astype("f2").astype("f8").mean(-1))


@target("mean")
def miscounted(x):
    return like(x, x.astype("f8").sum(-1) / (x.shape[-1] + (x.shape[-1] > 200)))


@target("mean", "f16")
def miscounted_halves(x):
    return miscounted(x)


@target("sum")
def rounded_sum(x):
    return like(x, tf32(x.astype("f8").sum(-1)))


@target("rms_norm", "f16")
def half_total_of_squares(x, weight, eps):
    total = (x.astype("f8") ** 2).sum(-1, keepdims=True).astype("f2").astype("f8")
    return like(x, x / np.sqrt(total / x.shape[-1] + eps) * weight)


@target("var")
def within_tiles(x):
    tiles = np.split(x, range(128, x.shape[-1], 128), -1)
    return like(x, sum((deviations(tile) ** 2).sum(-1) for tile in tiles) / x.shape[-1])


@target("logsumexp")
def never_rescaled(x):
    top, total = np.full(x.shape[:-1], -np.inf), 0
    for first in range(0, x.shape[-1], 128):
        tile = x[..., first : first + 128].astype("f8")
        top = np.maximum(top, tile.max(-1))
        total = total + np.exp(tile - top[..., None]).sum(-1)
    return like(x, np.log(total) + top)


@target("expm1")
def first_term(x):
    return like(x, np.where(np.abs(x) < 1e-4, x, np.expm1(x.astype("f8"))))


@target("softplus")
def one_plus(x):
    return np.where(x > 30, x, np.log(1 + np.exp(x)))


@target("div")
def by_reciprocal(a, b):
    return a * (1 / b)


@target("div")
def tf32_operands(a, b):
    return like(a, tf32(a) / tf32(b))


@target("tanh")
def by_ratio(x):
    return np.expm1(2 * x) / (np.expm1(2 * x) + 2)


@target("sum")
def small_table(x):
    if x.shape[-1] > 4096:
        raise ValueError("invalid argument: the table has 4096 entries")
    return like(x, x.astype("f8").sum(-1))


# Two faults each.


@target("layer_norm")
def one_pass_and_unsigned(x, weight, bias, eps):
    mean, variance = one_pass_moments(x)
    return like(x, (x.astype("f8") - mean) / np.sqrt(variance + eps) * np.abs(weight) + bias)


@target("var")
def one_pass_and_clipped(x):
    return like(x, one_pass_moments(np.where(np.isinf(x), x, np.clip(x, -100, 100)))[1][..., 0])


@target("mean", "f16")
def half_mean_and_nan(x):
    return like(x, np.where((x == 0).any(-1), np.nan, half_mean(x)))


@target("mean", "f16")
def half_mean_and_bounded(x):
    return like(x, np.where(x.max(-1) > 300, 0, np.where(x.min(-1) < -300, np.nan, half_mean(x))))


@target("var")
def half_variance_and_floor(x):
    return np.maximum(half_variance(x), np.float32(1e-6))


@target("mean")
def tf32_and_padded(x):
    return like(x, padded_count(like(x, tf32(x))))


@ulpfuzz.target("matmul", framework="numpy", max_elements=70000)
def tf32_and_rectified(a, b):
    product = tf32(a) @ tf32(b)
    return like(a, np.maximum(product, 0) if a.shape[-1] > 128 else product)


@target("mul")
def tf32_and_nan(a, b):
    product = tf32(a) * tf32(b)
    return like(a, np.where(np.isinf(b) & (np.abs(a) < 2.0**-130), np.nan, product))


@target("sum", "f16")
def stalling_and_nan(x):
    return like(x, np.where((stalling(x) < -300) & (stalling(x) > -1000), np.nan, stalling(x)))


@target("tanh", "f16")
def flushed_with_a_hole(x):
    flushed = np.where(np.abs(x) < 2.0**-14, 0, x).astype("f8")
    return like(x, np.where(x == 2.5, 0.5, np.tanh(flushed)))
