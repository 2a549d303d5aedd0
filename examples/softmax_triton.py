import os

import torch
import triton
import triton.language as tl

import ulpfuzz

# Triton's interpreter needs no GPU, and is fit only for small cases. The loops are `while` loops
# since, with NumPy 2.4, the interpreter cannot take the `range` of an argument.
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
MOST_ROWS = 16 if INTERPRETED else 2**31 - 1  # one program a row


@triton.jit(do_not_specialize=["width"])  # type: ignore[misc]
def softmax_rows(x: tl.tensor, out: tl.tensor, width: tl.int64, block: tl.constexpr) -> None:
    start = tl.program_id(0).to(tl.int64) * width
    lanes = tl.arange(0, block).to(tl.int64)
    tops = tl.full([block], -float("inf"), tl.float32)
    first = tl.zeros([], tl.int64)
    while first < width:
        part = tl.load(x + start + first + lanes, first + lanes < width, -float("inf"))
        tops = tl.maximum(tops, part.to(tl.float32))
        first += block
    top = tl.max(tops)
    sums = tl.zeros([block], tl.float64)
    first = tl.zeros([], tl.int64)
    while first < width:
        part = tl.load(x + start + first + lanes, first + lanes < width, -float("inf"))
        sums += tl.exp(part.to(tl.float32) - top).to(tl.float64)
        first += block
    total = tl.sum(sums).to(tl.float32)
    first = tl.zeros([], tl.int64)
    while first < width:
        part = tl.load(x + start + first + lanes, first + lanes < width)
        result = tl.exp(part.to(tl.float32) - top) / total
        tl.store(out + start + first + lanes, result, first + lanes < width)
        first += block


@ulpfuzz.target(
    "softmax",
    framework="torch",
    dtypes=["f16", "bf16", "f32"],
    device=None if INTERPRETED else "cuda",
    last_axis_only=True,
    accepts=lambda x: x.size // x.shape[-1] <= MOST_ROWS,
    max_elements=4096 if INTERPRETED else 0,
    variants={"block": [128, 1024]},
    max_shapes=64,
)
def mine(x: torch.Tensor, out: torch.Tensor, block: int) -> None:
    softmax_rows[(x.numel() // x.shape[-1],)](x, out, x.shape[-1], block)
