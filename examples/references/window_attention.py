"""Causal attention over a sliding window, forward and backward."""

import math

import torch
from torch import Tensor
from torch.nn import functional

import ulpfuzz


def visible(length: int, window: int, device: torch.device) -> Tensor:
    places = torch.arange(length, device=device)
    distance = places[:, None] - places
    return (distance >= 0) & (distance < window)


@ulpfuzz.reference(q="b h t d", k="b h t d", v="b h t d", window=[16, 4, 64])
def window_attention(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, visible(q.shape[2], window, q.device))


declare = ulpfuzz.target(
    window_attention,
    framework="torch",
    dtypes=["bf16", "f32"],
    backward=True,
    values="ordinary",
    max_elements=1 << 20,
)


@declare
def whole(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    """All scores at once, in f32."""
    scores = q.float() @ k.float().mT / math.sqrt(q.shape[-1])
    shares = scores.masked_fill(~visible(q.shape[2], window, q.device), -math.inf).softmax(-1)
    return (shares @ v.float()).to(q.dtype)


def in_tiles(q: Tensor, k: Tensor, v: Tensor, window: int, reach: int) -> Tensor:
    """Each tile of queries reads `reach` earlier keys, and divides by its sum last."""
    tiles, tile, length = [], 32, q.shape[2]
    scaled, keys, values = q.float() / math.sqrt(q.shape[-1]), k.float(), v.float()
    mask = visible(length, window, q.device)
    for start in range(0, length, tile):
        rows, columns = slice(start, start + tile), slice(max(start - reach, 0), start + tile)
        scores = scaled[:, :, rows] @ keys[:, :, columns].mT
        scores = scores.masked_fill(~mask[rows, columns], -math.inf)
        powers = (scores - scores.detach().amax(-1, keepdim=True)).exp()
        tiles.append(powers @ values[:, :, columns] / powers.sum(-1, keepdim=True))
    return torch.cat(tiles, 2).to(q.dtype)


@declare
def tiled(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    return in_tiles(q, k, v, window, reach=window - 1)


@declare
def faulty(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    """The first query of each tile but the first misses the oldest key of its window."""
    return in_tiles(q, k, v, window, reach=window - 2)
