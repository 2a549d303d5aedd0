"""Triton kernels for the ops of the other files here. Each has a sound and a faulty target."""

import math
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl
from adamw import DECAY, RATE, adamw
from embedding import embed
from mxfp4 import mxfp4
from paged_decode import paged_decode
from router import route
from torch import Tensor

import ulpfuzz


def declare(op: Any, launch: Any, **settings: Any) -> None:
    for name, is_faulty in (("triton", False), ("triton_faulty", True)):
        target = ulpfuzz.target(op, framework="torch", name=name, device="cuda", **settings)
        target(partial(launch, is_faulty))


@triton.jit(do_not_specialize=["count"])  # type: ignore[misc]
def mxfp4_kernel(
    x: tl.tensor, data: tl.tensor, scale: tl.tensor, count: tl.tensor, FAULTY: tl.constexpr
) -> None:
    """The faulty one counts its elements in 32 bits."""
    first = tl.program_id(0) if FAULTY else tl.program_id(0).to(tl.int64)
    blocks = first * 32 + tl.arange(0, 32)
    places = blocks[:, None] * 32 + tl.arange(0, 32)[None, :]
    is_inside = (blocks < count)[:, None]
    values = tl.load(x + places, is_inside, other=0).to(tl.float32)
    byte = tl.maximum((tl.max(tl.abs(values), 1).to(tl.int32, bitcast=True) >> 23) - 2, 0)
    sizes = tl.abs(values) * ((254 - byte) << 23).to(tl.float32, bitcast=True)[:, None]
    codes = tl.where(values < 0, 8, 0) + (sizes > 0.25) + (sizes >= 0.75) + (sizes > 1.25)
    codes = codes + (sizes >= 1.75) + (sizes > 2.5) + (sizes >= 3.5) + (sizes > 5.0)
    low, high = tl.split(tl.reshape(codes, (32, 16, 2)))
    pairs = blocks[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(data + pairs, (low | high << 4).to(tl.uint8), is_inside)
    tl.store(scale + blocks, byte.to(tl.uint8), blocks < count)


def quantise(is_faulty: bool, x: Tensor) -> tuple[Tensor, Tensor]:
    data, scale = (x.new_empty((len(x), x.shape[1] // n), dtype=torch.uint8) for n in (2, 32))
    mxfp4_kernel[(triton.cdiv(scale.numel(), 32),)](x, data, scale, scale.numel(), is_faulty)
    return data, scale


declare(mxfp4, quantise, dtypes=["bf16", "f32"], values="ordinary")


@triton.jit(do_not_specialize=["n", "k"])  # type: ignore[misc]
def route_kernel(
    logits: tl.tensor,
    weights: tl.tensor,
    experts: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    FAULTY: tl.constexpr,
) -> None:
    """The faulty one pads a row with 0, which beats any negative logit."""
    row, places = tl.program_id(0).to(tl.int64), tl.arange(0, 256)
    left = tl.load(logits + row * n + places, places < n, other=-math.inf).to(tl.float32)
    top = tl.max(left)
    total = tl.sum(tl.exp(left - top))
    left = tl.where(places < n, left, 0) if FAULTY else left
    for slot in range(k):
        best, expert = tl.max(left, 0, return_indices=True)
        tl.store(weights + row * k + slot, tl.exp(best - top) / total)
        tl.store(experts + row * k + slot, expert)
        left = tl.where(places == expert, -math.inf, left)


def choose(is_faulty: bool, logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    weights, experts = (
        logits.new_empty((len(logits), k), dtype=one) for one in (torch.float32, torch.int32)
    )
    route_kernel[(len(logits),)](logits, weights, experts, logits.shape[1], k, is_faulty)
    return weights, experts


# Triton's exp flushes subnormal results.
declare(
    route,
    choose,
    dtypes=["bf16", "f32"],
    values="ordinary",
    dims={"experts": range(4, 257)},
    budget={"subnormals": "flush"},
)


@triton.jit(do_not_specialize=["span"])  # type: ignore[misc]
def paged_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    table: tl.tensor,
    lengths: tl.tensor,
    out: tl.tensor,
    span: tl.tensor,
    D: tl.constexpr,
    FAULTY: tl.constexpr,
) -> None:
    """The faulty one loads whole pages of v."""
    row, slots, columns = tl.program_id(0), tl.arange(0, 4), tl.arange(0, D)
    query, length = tl.load(q + row * D + columns).to(tl.float32), tl.load(lengths + row)
    top, total, sums = -math.inf, 0.0, tl.zeros((D,), tl.float32)
    for step in range(tl.cdiv(length, 4)):
        page = tl.load(table + row * span + step).to(tl.int64)
        places = (page * 4 + slots[:, None]) * D + columns[None, :]
        is_used = step * 4 + slots < length
        keys = tl.load(k + places, is_used[:, None], other=0).to(tl.float32)
        values = tl.load(v + places) if FAULTY else tl.load(v + places, is_used[:, None], other=0)
        scores = tl.where(is_used, tl.sum(keys * query[None, :], 1) / D**0.5, -math.inf)
        new_top = tl.maximum(top, tl.max(scores))
        shares, decay = tl.exp(scores - new_top), tl.exp(top - new_top)
        total = total * decay + tl.sum(shares)
        sums = sums * decay + tl.sum(shares[:, None] * values.to(tl.float32), 0)
        top = new_top
    tl.store(out + row * D + columns, sums / total)


def decode(
    is_faulty: bool, q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor
) -> Tensor:
    out = torch.empty_like(q)
    paged_kernel[(len(q),)](q, k, v, table, lengths, out, table.shape[1], q.shape[1], is_faulty)
    return out


declare(
    paged_decode,
    decode,
    dtypes=["bf16", "f32"],
    values="ordinary",
    dims={"d": [16, 64]},
    budget={"subnormals": "flush"},
)


@triton.jit(do_not_specialize=["n"])  # type: ignore[misc]
def adamw_kernel(
    weight: tl.tensor,
    gradient: tl.tensor,
    mean: tl.tensor,
    square: tl.tensor,
    n: tl.tensor,
    rate: tl.tensor,
    eps: tl.tensor,
    kept: tl.tensor,
    FAULTY: tl.constexpr,
) -> None:
    """The faulty one has eps under the root."""
    places = tl.program_id(0).to(tl.int64) * 1024 + tl.arange(0, 1024)
    is_inside = places < n
    slope = tl.load(gradient + places, is_inside)
    first = 0.9 * tl.load(mean + places, is_inside) + 0.1 * slope
    second = 0.999 * tl.load(square + places, is_inside) + 0.001 * slope * slope
    spread = tl.sqrt_rn(second + eps) if FAULTY else tl.sqrt_rn(second) + eps
    tl.store(mean + places, first, is_inside)
    tl.store(square + places, second, is_inside)
    tl.store(
        weight + places,
        kept * tl.load(weight + places, is_inside) - rate * first / spread,
        is_inside,
    )


def update(
    is_faulty: bool, weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, count: int
) -> None:
    root, n = math.sqrt(1 - 0.999**count), len(weight)
    factors = RATE * root / (1 - 0.9**count), 1e-8 * root, 1 - RATE * DECAY
    adamw_kernel[(triton.cdiv(n, 1024),)](weight, gradient, mean, square, n, *factors, is_faulty)


declare(adamw, update, values="ordinary")


@triton.jit(do_not_specialize=["d"])  # type: ignore[misc]
def add_rows_kernel(
    total: tl.tensor, dy: tl.tensor, tokens: tl.tensor, d: tl.tensor, FAULTY: tl.constexpr
) -> None:
    """The faulty one adds without atomics, so the rows of a repeated token race."""
    row = tl.program_id(0).to(tl.int64)
    start = tl.load(tokens + row) * d
    for first in range(0, d, 256):
        columns = first + tl.arange(0, 256)
        part = tl.load(dy + row * d + columns, columns < d).to(tl.float32)
        if FAULTY:
            tl.store(
                total + start + columns,
                tl.load(total + start + columns, columns < d) + part,
                columns < d,
            )
        else:
            tl.atomic_add(total + start + columns, part, columns < d)


class Lookup(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, is_faulty: bool, weight: Tensor, tokens: Tensor) -> Tensor:
        context.saved = is_faulty, weight.shape, tokens
        return weight[tokens]

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[None, Tensor, None]:
        is_faulty, shape, tokens = context.saved
        total = dy.new_zeros(shape, dtype=torch.float32)
        add_rows_kernel[(len(tokens),)](total, dy.contiguous(), tokens, shape[1], is_faulty)
        return None, total.to(dy.dtype), None


def look_up(is_faulty: bool, weight: Tensor, tokens: Tensor) -> Tensor:
    return Lookup.apply(is_faulty, weight, tokens)


declare(embed, look_up, dtypes=["bf16", "f32"], values="ordinary", backward=True)
