"""A Triton RMSNorm with a backward pass of its own, against Llama's reference."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

import ulpfuzz

WIDEST = 8192
PARTS = 1024  # The weight's gradient is added up in this many parts.


@ulpfuzz.reference(x="rows n", weight="n", eps=[1e-6, 1e-5])
def llama_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    h = x.to(torch.float32)
    return weight * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype)


@triton.jit(do_not_specialize=["n"])  # type: ignore[misc]
def forward_rows(
    x: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    n: tl.int64,
    eps: tl.float32,
    block: tl.constexpr,
) -> None:
    columns = tl.arange(0, block)
    places, inside = tl.program_id(0).to(tl.int64) * n + columns, columns < n
    h = tl.load(x + places, inside, 0).to(tl.float32)
    rstd = tl.rsqrt(tl.sum(h * h) / n + eps)
    tl.store(out + places, h * rstd * tl.load(weight + columns, inside, 0).to(tl.float32), inside)


@triton.jit(do_not_specialize=["rows", "n"])  # type: ignore[misc]
def backward_rows(
    x: tl.tensor,
    weight: tl.tensor,
    dy: tl.tensor,
    dx: tl.tensor,
    parts: tl.tensor,
    rows: tl.int64,
    n: tl.int64,
    eps: tl.float32,
    block: tl.constexpr,
) -> None:
    columns = tl.arange(0, block)
    inside = columns < n
    gain = tl.load(weight + columns, inside, 0).to(tl.float32)
    total = tl.zeros([block], tl.float32)
    row = tl.program_id(0).to(tl.int64)
    while row < rows:
        h = tl.load(x + row * n + columns, inside, 0).to(tl.float32)
        given = tl.load(dy + row * n + columns, inside, 0).to(tl.float32)
        rstd = tl.rsqrt(tl.sum(h * h) / n + eps)
        unit, scaled = h * rstd, given * gain
        tl.store(dx + row * n + columns, (scaled - unit * tl.sum(scaled * unit) / n) * rstd, inside)
        total += given * unit
        row += tl.num_programs(0)
    tl.store(parts + tl.program_id(0) * n + columns, total, inside)


class Norm(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        (rows, n), out = x.shape, torch.empty_like(x)
        forward_rows[(rows,)](x, weight, out, n, eps, triton.next_power_of_2(n))
        context.save_for_backward(x, weight)
        context.eps = eps
        return out

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = context.saved_tensors
        (rows, n), dx = x.shape, torch.empty_like(x)
        parts = x.new_empty((min(rows, PARTS), n), dtype=torch.float32)
        block = triton.next_power_of_2(n)
        backward_rows[(len(parts),)](
            x, weight, dy.contiguous(), dx, parts, rows, n, context.eps, block
        )
        return dx, parts.sum(0).to(weight.dtype), None


@ulpfuzz.target(
    llama_norm,
    framework="torch",
    dtypes=["bf16", "f32"],
    device="cuda",
    backward=True,
    values="ordinary",
    accepts=lambda x, *_: x.shape[1] <= WIDEST and x.shape[0] < 2**31,
)
def in_triton(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return Norm.apply(x, weight, eps)
