"""A sound kernel and a subtly faulty one, in Triton, for two ops of fused_ops.py."""

import os
from typing import Any, TypeAlias

import fused_ops
import torch
import triton
import triton.language as tl

import ulpfuzz

Tensor: TypeAlias = torch.Tensor
BLOCK = 1024
# Triton's interpreter runs on the CPU, and is fit only for small cases. The loops are `while`
# loops since, with NumPy 2.4, it cannot take the `range` of an argument.
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"


def one_program_a_row(x: Any, *others: Any) -> bool:
    rows, width = x.size // x.shape[-1], x.shape[-1]
    return bool(rows < 2**31 if DEVICE == "cuda" else rows * triton.cdiv(width, BLOCK) <= 16)


@triton.jit  # type: ignore[misc]
def sum_at(
    x: tl.tensor, residual: tl.tensor, at: tl.tensor, inside: tl.tensor, rounds: tl.constexpr
) -> tl.tensor:
    first = tl.load(x + at, inside, 0)
    total = first.to(tl.float32) + tl.load(residual + at, inside, 0).to(tl.float32)
    if rounds:
        total = total.to(first.dtype).to(tl.float32)
    return total


@triton.jit(do_not_specialize=["width"])  # type: ignore[misc]
def add_rms_norm_rows(
    x: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    total: tl.tensor,
    width: tl.int64,
    eps: float,
    rounds: tl.constexpr,
    block: tl.constexpr,
) -> None:
    start = tl.program_id(0).to(tl.int64) * width
    lanes = tl.arange(0, block).to(tl.int64)
    squares = tl.zeros([block], tl.float64)
    first = 0 * width
    while first < width:
        part = sum_at(x, residual, start + first + lanes, first + lanes < width, rounds)
        squares += (part * part).to(tl.float64)
        first += block
    rstd = tl.rsqrt((tl.sum(squares) / width).to(tl.float32) + eps)
    first = 0 * width
    while first < width:
        at = start + first + lanes
        inside = first + lanes < width
        part = sum_at(x, residual, at, inside, rounds)
        tl.store(total + at, part, inside)
        tl.store(
            out + at, part * rstd * tl.load(weight + first + lanes, inside).to(tl.float32), inside
        )
        first += block


@ulpfuzz.target(
    fused_ops.add_rms_norm,
    name="triton",
    framework="torch",
    dtypes=["f16", "bf16", "f32"],
    device=DEVICE,
    accepts=one_program_a_row,
)
def add_rms_norm(
    x: Tensor,
    residual: Tensor,
    weight: Tensor,
    eps: float,
    out: Tensor,
    total: Tensor,
    rounds: bool = True,
) -> None:
    grid = (x.numel() // x.shape[-1],)
    add_rms_norm_rows[grid](x, residual, weight, out, total, x.shape[-1], eps, rounds, BLOCK)


@ulpfuzz.target(
    fused_ops.add_rms_norm,
    framework="torch",
    dtypes=["f16", "bf16"],
    device=DEVICE,
    accepts=one_program_a_row,
)
def faulty_triton_unrounded(
    x: Tensor, residual: Tensor, weight: Tensor, eps: float, out: Tensor, total: Tensor
) -> None:
    """It normalises the sum that it has in f32, which is not the one that it stores."""
    add_rms_norm(x, residual, weight, eps, out, total, rounds=False)


@triton.jit  # type: ignore[misc]
def scores_at(
    x: tl.tensor,
    mask: tl.tensor,
    keys: tl.tensor,
    width: tl.int64,
    scale: float,
    fill: tl.constexpr,
) -> tl.tensor:
    scores = tl.load(x + keys, keys < width, 0).to(tl.float32) * scale
    scores = tl.where(tl.load(mask + keys, keys < width, 0) != 0, fill, scores)
    return tl.where(keys < width, scores, -float("inf"))


@triton.jit(do_not_specialize=["heads", "queries", "width"])  # type: ignore[misc]
def masked_softmax_rows(
    x: tl.tensor,
    mask: tl.tensor,
    out: tl.tensor,
    heads: tl.int64,
    queries: tl.int64,
    width: tl.int64,
    scale: float,
    fill: tl.constexpr,
    block: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    x += row * width
    out += row * width
    mask += (row // queries // heads * queries + row % queries) * width
    lanes = tl.arange(0, block).to(tl.int64)
    tops = tl.full([block], -float("inf"), tl.float32)
    first = 0 * width
    while first < width:
        tops = tl.maximum(tops, scores_at(x, mask, first + lanes, width, scale, fill))
        first += block
    top = tl.max(tops)
    sums = tl.zeros([block], tl.float64)
    first = 0 * width
    while first < width:
        sums += tl.exp(scores_at(x, mask, first + lanes, width, scale, fill) - top).to(tl.float64)
        first += block
    total = tl.sum(sums).to(tl.float32)
    first = 0 * width
    while first < width:
        powers = tl.exp(scores_at(x, mask, first + lanes, width, scale, fill) - top)
        tl.store(out + first + lanes, powers / total, first + lanes < width)
        first += block


@ulpfuzz.target(
    fused_ops.masked_softmax,
    name="triton",
    framework="torch",
    dtypes=["f16", "bf16", "f32"],
    device=DEVICE,
    accepts=one_program_a_row,
)
def masked_softmax(
    x: Tensor, mask: Tensor, scale: float, out: Tensor, fill: float = -torch.inf
) -> None:
    grid = (x.numel() // x.shape[-1],)
    masked_softmax_rows[grid](x, mask, out, *x.shape[1:], scale, fill, BLOCK)


@ulpfuzz.target(
    fused_ops.masked_softmax,
    framework="torch",
    dtypes=["f16", "bf16", "f32"],
    device=DEVICE,
    accepts=one_program_a_row,
)
def faulty_triton_finite_mask(x: Tensor, mask: Tensor, scale: float, out: Tensor) -> None:
    """A masked key still counts where the others score near -10,000, or below."""
    masked_softmax(x, mask, scale, out, fill=-10_000.0)
