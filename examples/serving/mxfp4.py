"""Quantises to MXFP4: blocks of 32 values in f4e2m1, which share a power of two as their scale."""

import numpy as np
import torch
from torch import Tensor

import ulpfuzz
from ulpfuzz.formula import Array, merge_last, split_last


@ulpfuzz.op(x="rows 32*blocks")
def mxfp4(x: Array) -> dict[str, Array]:
    blocks = split_last(x, 32)
    power = np.clip(np.floor(np.log2(abs(blocks).max(-1))) - 2, -127, 127)
    data = merge_last(blocks * np.exp2(-power)[..., None])
    return {"data": data.astype("f4e2m1"), "scale": np.exp2(power).astype("f8e8m0")}


declare = ulpfuzz.target(mxfp4, framework="torch", dtypes=["bf16", "f32"], values="ordinary")


def quantised(x: Tensor, ties_go_up: bool) -> tuple[Tensor, Tensor]:
    blocks = x.float().unflatten(1, (-1, 32))
    byte = ((blocks.abs().amax(-1).view(torch.int32) >> 23) - 2).clamp(min=0)
    sizes = blocks.abs() * ((254 - byte) << 23).view(torch.float32)[..., None]
    codes = 8 * (blocks < 0)
    for code, edge in enumerate([0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0]):
        codes += sizes >= edge if ties_go_up or code % 2 else sizes > edge
    pairs = codes.flatten(1).to(torch.uint8)
    return pairs[:, ::2] | pairs[:, 1::2] << 4, byte.to(torch.uint8)


@declare
def by_bits(x: Tensor) -> tuple[Tensor, Tensor]:
    return quantised(x, ties_go_up=False)


@declare
def faulty(x: Tensor) -> tuple[Tensor, Tensor]:
    """It rounds a tie away from zero, and not to the even code."""
    return quantised(x, ties_go_up=True)
