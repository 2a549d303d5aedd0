import torch
import triton
import triton.language as tl

import ulpfuzz


@triton.jit(do_not_specialize=["width"])  # type: ignore[misc]
def softmax_rows(x: tl.tensor, out: tl.tensor, width: tl.int64, block: tl.constexpr) -> None:
    start = tl.program_id(0).to(tl.int64) * width
    lanes = tl.arange(0, block).to(tl.int64)
    tops = tl.full([block], -float("inf"), tl.float32)
    for first in range(0, width, block):
        part = tl.load(x + start + first + lanes, first + lanes < width, -float("inf"))
        tops = tl.maximum(tops, part.to(tl.float32))
    top = tl.max(tops)
    sums = tl.zeros([block], tl.float64)
    for first in range(0, width, block):
        part = tl.load(x + start + first + lanes, first + lanes < width, -float("inf"))
        sums += tl.exp(part.to(tl.float32) - top).to(tl.float64)
    total = tl.sum(sums).to(tl.float32)
    for first in range(0, width, block):
        part = tl.load(x + start + first + lanes, first + lanes < width)
        result = tl.exp(part.to(tl.float32) - top) / total
        tl.store(out + start + first + lanes, result, first + lanes < width)


@ulpfuzz.target(
    "softmax",
    framework="torch",
    dtypes=["f16", "bf16", "f32"],
    device="cuda",
    last_axis_only=True,
    accepts=lambda x: x.size // x.shape[-1] < 2**31,  # one program a row
    variants={"block": [128, 1024]},
    max_shapes=64,
)
def mine(x: torch.Tensor, out: torch.Tensor, block: int) -> None:
    softmax_rows[(x.numel() // x.shape[-1],)](x, out, x.shape[-1], block)
