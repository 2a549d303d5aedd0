"""Formulas with indices, integers and microscaling formats, and NumPy kernels for them."""

import ml_dtypes
import numpy as np

import ulpfuzz
from ulpfuzz.formula import merge_last, scatter_add, softmax, split_last, topk

F4, E8M0 = ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu


def unpacked(w):
    return np.stack([w & 15, w >> 4], -1).reshape(*w.shape[:-1], -1).view(F4).astype(np.float32)


def packed(x):
    codes = x.astype(F4).view(np.uint8)
    return codes[..., ::2] | codes[..., 1::2] << 4


def kernel(op, **settings):
    return ulpfuzz.target(op, framework="numpy", name="numpy", **settings)


@ulpfuzz.op(w="n: f4e2m1")
def from_f4(w):
    return w.astype("f32")


@ulpfuzz.op(s="n: f8e8m0")
def from_e8m0(s):
    return s.astype("f32")


@ulpfuzz.op(x="2*n")
def to_f4(x):
    return x.astype("f4e2m1")


@ulpfuzz.op(x="n")
def to_e8m0(x):
    return x.astype("f8e8m0")


kernel(from_f4, dims={"n": range(2, 1024, 2)})(unpacked)
kernel(from_e8m0)(lambda s: s.astype(np.float32))
kernel(to_f4, dtypes=["f16", "bf16", "f32"])(lambda x: packed(x.astype(np.float32)))
kernel(to_e8m0, dtypes=["f16", "bf16", "f32"])(lambda x: x.astype(np.float32).astype(E8M0))


@ulpfuzz.op(x="m 32*blocks", w="n 32*blocks: f4e2m1", scale="n blocks: f8e8m0")
def mx_linear(x, w, scale):
    return x @ merge_last(split_last(w, 32) * scale[..., None]).mT


@kernel(mx_linear, values="ordinary")
def _(x, w, scale):
    return x @ (unpacked(w) * scale.astype(np.float32).repeat(32, 1)).T


@ulpfuzz.op(x="rows n")
def best_two(x):
    values, indices = topk(x, 2)
    return {"weights": softmax(values), "experts": indices.astype("i32"), "least": x.argmin(-1)}


@kernel(best_two, values="ordinary")
def _(x):
    order = np.argsort(x, -1)[:, :-3:-1]
    powers = np.exp(np.take_along_axis(x, order, -1) - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True), order.astype(np.int32), x.argmin(-1)


@ulpfuzz.op(x="rows n")
def ordered(x):
    return {"out": np.sort(x, 0), "places": np.argsort(x, kind="stable")}


kernel(ordered)(lambda x: (np.sort(x, 0), np.argsort(x, kind="stable")))


@ulpfuzz.op(weight="v d", tokens="b t: index(v)")
def look_up(weight, tokens):
    return weight[tokens]


kernel(look_up)(lambda weight, tokens: weight[tokens])


@ulpfuzz.op(weight="v d", tokens="t: index(v)", dy="t d")
def add_rows(weight, tokens, dy):
    return weight + scatter_add(dy, tokens[:, None], weight.shape[0], 0)


@kernel(add_rows, values="ordinary")
def _(weight, tokens, dy):
    total = weight.copy()
    np.add.at(total, tokens, dy)
    return total


@ulpfuzz.op(x="rows n", bits="rows n: u8")
def whole_parts(x, bits):
    codes = np.clip(np.rint(x * 4), -8, 7).astype("i8")
    return {"out": ((codes & 15) | (~bits << 4)).astype("u8"), "up": np.ceil(x)}


@kernel(whole_parts, values="finite")
def _(x, bits):
    with np.errstate(over="ignore"):
        codes = np.clip(np.rint(x * 4), -8, 7).astype(np.int8).view(np.uint8)
    return (codes & 15) | (~bits << 4), np.ceil(x)


@ulpfuzz.op(x="b groups*c", groups=[2.0, 3.0])
def grouped(x, groups):
    return x * groups


@kernel(grouped)
def _(x, groups):
    return (x.reshape(len(x), int(groups), -1) * np.float32(groups)).reshape(x.shape)
