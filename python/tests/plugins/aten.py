"""A reference for each family of ATen ops. PyTorch's own run of each is its target.

Some start with `float()`, because PyTorch's bf16 kernels for the CPU round within those ops.
"""

import itertools
import math

import torch
from torch import nn
from torch.nn import functional as F

import ulpfuzz

ROWS = {"x": "... n"}
MATRIX = {"x": "r n"}
PAIR = {"x": "r n", "y": "r n"}
IMAGE = {"x": "b c h w"}


def declare(name, function, backward=True, dtypes=("f32", "bf16"), **parameters):
    op = ulpfuzz.reference(name, **parameters)(function)
    ulpfuzz.target(
        op,
        framework="torch",
        name="itself",
        dtypes=dtypes,
        backward=backward,
        values="ordinary",
        max_elements=1 << 12,
    )(function)


def in_place(x, y):
    out = x.clone()
    out[:, ::2] *= 2
    out[0].add_(y[0], alpha=0.5)
    return out.mul_(y).masked_fill_(y < 0, 1)


def rotary(x, angle):
    a, b = x.float().chunk(2, -1)
    cos, sin = angle.float().cos(), angle.float().sin()
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1).to(x.dtype)


def adam(weight, gradient, mean, square, lr):
    mean.lerp_(gradient, 0.1)
    square.mul_(0.99).addcmul_(gradient, gradient, value=0.01)
    weight.addcdiv_(mean, square.sqrt() + 1e-8, value=-lr)


def under_autocast(x, weight):
    with torch.autocast("cpu", torch.bfloat16):
        return F.linear(x, weight).float().softmax(-1)


def activated(x, kind, twice):
    y = {"relu": F.relu, "gelu": F.gelu, "silu": F.silu}[kind](x)
    return y * 2 if twice else y


def segments(x, starts):
    ends = starts.tolist()
    return torch.stack([x[a:b].sum(0) * 2 + 1 for a, b in itertools.pairwise(ends)])


def quantised(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-3) / 127
    return (x / scale).round().clamp(-127, 127).to(torch.int8), scale


def unpacked(x, words):
    shifts = torch.arange(0, 32, 8, device=x.device, dtype=torch.int32)
    return x * ((words[..., None] >> shifts) & 255).flatten(-2) + ((~words ^ 5) & 3)[:, :1]


declare("segments", segments, x="t d", starts="b+1: offsets(t)")
declare("quantised", quantised, False, **ROWS)
declare("unpacked", unpacked, x="r 4*n", words="r n: i32")
declare("selected", lambda x, keep: x * x[0][keep].sum(), **MATRIX, keep="n: bool")
declare("one_hot", lambda x, y: x * F.one_hot(y, x.shape[1]), **MATRIX, y="r: index(n)")
declare("resized", lambda x: F.interpolate(x.float(), scale_factor=2), x="b 2 t")
declare("running", lambda x: x.float().tanh().logcumsumexp(1), False, **MATRIX)
declare("halves", lambda x: F.glu(x), x="r 2*n")
declare("arithmetic", lambda x, y: (x - y) * y / (x.abs() + 1) + x.square() * 0.3, **PAIR)
declare(
    "functions", lambda x: (x.sin() + (x.abs() + 1).erf() + x.abs().log1p(), x.tanh().exp()), **ROWS
)
declare("powers", lambda x: {"root": x.sqrt() + x.rsqrt(), "cube": x**3}, x="... n: positive")
declare("gates", lambda x: (F.gelu(x, approximate="tanh"), F.mish(x), F.softplus(x)), **ROWS)
declare("ramps", lambda x: (F.leaky_relu(x), F.elu(x), F.hardswish(x), F.relu6(x)), **ROWS)
declare("choices", lambda x, y: torch.where(x > y, x.clamp(-1, 2), torch.maximum(x, y)), **PAIR)
declare("typed", activated, x="... n", kind=["relu", "gelu", "silu"], twice=[False, True])
declare("sums", lambda x: (x.sum(0), x.mean(), x.float().logsumexp(-1), x.norm(dim=1)), **MATRIX)
declare("extremes", lambda x: (x.amax(0), x.min(1).values), **MATRIX)
declare("places", lambda x: (x.argmax(1), x.min(0).indices, x > 0), False, **MATRIX)
declare("spread", lambda x: x.var(1, correction=0), **MATRIX)
declare("scans", lambda x: (x.cumsum(1), x.flip(0).cumsum(0)), **MATRIX)
declare("along", lambda x, axis: x.float().log_softmax(axis), x="... n ...")
declare("linear", lambda x, weight, bias: F.linear(x, weight, bias), **ROWS, weight="m n", bias="m")
declare("einsum", lambda x, y: torch.einsum("bik,bjk->bji", x, y), x="b i k", y="b j k")
declare("views", lambda x: x.unflatten(1, (2, -1)).permute(2, 0, 1).reshape(-1, 2) * 3, x="r 2*n")
declare("joins", lambda x, y: torch.stack([x, y.roll(1, 1)], 1).repeat(1, 2, 1).tril(), **PAIR)
declare(
    "pads", lambda x: (F.pad(x, (1, 2), value=3), F.pad(x.float(), (1, 1), "replicate")), **MATRIX
)
declare("reflected", lambda x: F.pad(x.float(), (2, 1, 1, 0), "reflect"), x="b h w")
declare("masked", lambda x, keep: x.masked_fill(~keep, -9).softmax(1), **MATRIX, keep="r n: bool")
declare("in_place", in_place, **PAIR)
declare("rotary", rotary, x="b t 2*half", angle="t half")
declare("conv1d", lambda x, w: F.conv1d(x, w, None, 2, 3, 2), x="b c t", w="f c 3")
declare("grouped", lambda x, w, b: F.conv2d(x, w, b, groups=2), x="n 4 h w", w="6 2 2 3", b="6")
declare("conv3d", lambda x, w: F.conv3d(x, w, padding=1), x="n 2 d h w", w="3 2 2 3 1")
declare(
    "transposed",
    lambda x, w: F.conv_transpose2d(x, w, None, (2, 3), (1, 0), (1, 2), 2, (1, 2)),
    x="n 4 h w",
    w="4 3 3 2",
)
declare("maximum_pool", lambda x: F.max_pool2d(x.float(), 3, 2, 1, ceil_mode=True), **IMAGE)
declare("mean_pool", lambda x: F.avg_pool2d(x.float(), 3, 2, 1, count_include_pad=False), **IMAGE)
declare("adaptive_pool", lambda x: F.adaptive_avg_pool2d(x.float(), (2, 3)), **IMAGE)
declare(
    "layer", lambda x, w, b: F.layer_norm(x.float(), w.shape, w, b), **ROWS, w="n: f32", b="n: f32"
)
declare("rms", lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), **ROWS, w="n")
declare("group", lambda x: F.group_norm(x.float(), 2), x="b 2*c t")
declare("batch", nn.BatchNorm1d(3), dtypes=["f32"], input="b 3 t")
declare(
    "causal",
    lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True),
    q="b 2*h t d",
    k="b h t d",
    v="b h t d",
)
declare(
    "scores",
    lambda q, k, v: (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v,
    q="b t d",
    k="b s d",
    v="b s d",
)
declare("labelled", lambda x, y: F.cross_entropy(x.float(), y), **MATRIX, y="r: index(n)")
declare("distances", lambda x, y: (F.mse_loss(x, y), F.smooth_l1_loss(x, y)), **PAIR)
declare("logistic", lambda x, y: F.binary_cross_entropy_with_logits(x.float(), y.float()), **PAIR)
declare("embedding", lambda x, ids: F.embedding(ids, x.float()), **MATRIX, ids="t: index(r)")
declare("gathered", lambda x, y: x.float().gather(1, y[:, None]), **MATRIX, y="r: index(n)")
declare(
    "adam",
    adam,
    False,
    weight="... n",
    gradient="... n",
    mean="... n",
    square="... n: positive",
    lr=[1e-3, 0.1],
)
declare("autocast", under_autocast, **ROWS, weight="m n")
