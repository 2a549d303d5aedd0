"""A matrix product with signed 4-bit weights, two in a byte, and a scale for each row."""

import torch
from torch import Tensor

import ulpfuzz


@ulpfuzz.reference(x="m 2*half", packed="n half: u8", scales="n")
def w4a16(x: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    nibbles = torch.stack([packed & 15, packed >> 4], -1).flatten(1).to(torch.int8)
    weight = torch.where(nibbles > 7, nibbles - 16, nibbles).to(x.dtype) * scales[:, None]
    return x @ weight.T


declare = ulpfuzz.target(w4a16, framework="torch", dtypes=["bf16", "f32"], values="ordinary")


def scaled_last(x: Tensor, low: Tensor, high: Tensor, scales: Tensor) -> Tensor:
    sums = x[:, ::2].float() @ low.float().T + x[:, 1::2].float() @ high.float().T
    return (sums * scales).to(x.dtype)


@declare
def shifting(x: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    signed = packed.view(torch.int8)
    return scaled_last(x, signed << 4 >> 4, signed >> 4, scales)


@declare
def faulty(x: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    """It shifts the high half without its sign."""
    return scaled_last(x, packed.view(torch.int8) << 4 >> 4, packed >> 4, scales)
