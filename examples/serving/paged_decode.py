"""One step of attention over a paged cache. The reference loops over the lengths."""

import math

import torch
from torch import Tensor

import ulpfuzz


@ulpfuzz.reference(
    q="b d",
    k="pages 4 d",
    v="pages 4 d",
    table="b span: i32 distinct(pages)",
    lengths="b: i32 length(4*span)",
)
def paged_decode(q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor) -> Tensor:
    out = torch.empty_like(q)
    for row, length in enumerate(lengths.tolist()):
        keys, values = (one[table[row]].flatten(0, 1)[:length].float() for one in (k, v))
        out[row] = (keys @ q[row].float() / math.sqrt(q.shape[1])).softmax(0) @ values
    return out


declare = ulpfuzz.target(
    paged_decode,
    framework="torch",
    dtypes=["bf16", "f32"],
    values="ordinary",
    dims={"d": [16, 64], "b": range(1, 9)},
)


def whole_pages(
    q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor, masks_v: bool
) -> Tensor:
    keys, values = (one[table].flatten(1, 2).float() for one in (k, v))
    unused = torch.arange(keys.shape[1], device=q.device) >= lengths[:, None]
    scores = (keys @ q.float()[..., None])[..., 0] / math.sqrt(q.shape[1])
    shares = scores.masked_fill(unused, -math.inf).softmax(1)
    values = values.masked_fill(unused[..., None], 0) if masks_v else values
    return (shares[:, None] @ values)[:, 0].to(q.dtype)


@declare
def masked(q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor) -> Tensor:
    return whole_pages(q, k, v, table, lengths, masks_v=True)


@declare
def faulty(q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor) -> Tensor:
    """It multiplies what lies past a length by 0, so a NaN there reaches the result."""
    return whole_pages(q, k, v, table, lengths, masks_v=False)
