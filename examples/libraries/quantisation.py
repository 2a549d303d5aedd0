"""Quantisers of torchao. They need `pip install torchao`.

A scale is judged against the input, and the quantised values against the scale that was stored.
"""

import functools

import torch
from torch import Tensor
from torchao.kernel import blockwise_quantization as blockwise
from torchao.prototype.mx_formats.mx_tensor import to_mx
from torchao.quantization import quant_primitives as affine

import ulpfuzz

torchao = functools.partial(
    ulpfuzz.target, framework="torch", name="torchao", dtypes=["bf16", "f32"], values="ordinary"
)
FP8, FP8_MAX, FP8_MAX_EXPONENT = torch.float8_e4m3fn, 448, 8


@ulpfuzz.reference(x="rows 128*blocks")
def to_fp8_blocks(x: Tensor) -> tuple[Tensor, Tensor]:
    """Blocks of 128, each scaled to the range of fp8. A block of zeros stays zero."""
    blocks = x.float().unflatten(1, (-1, 128))
    scale = blocks.abs().amax(-1, keepdim=True) / FP8_MAX
    return (blocks / scale.where(scale > 0, 1)).to(FP8).flatten(1), scale.squeeze(-1)


torchao(to_fp8_blocks)(blockwise.fp8_blockwise_act_quant)


@ulpfuzz.reference(weight="128*r 128*c: f8e4m3", scale="r c: f32")
def from_fp8_tiles(weight: Tensor, scale: Tensor) -> Tensor:
    """Each tile of 128 by 128 has a scale."""
    return weight.float() * scale.repeat_interleave(128, 0).repeat_interleave(128, 1)


torchao(from_fp8_tiles, dtypes=None)(blockwise.fp8_blockwise_weight_dequant)


@ulpfuzz.reference(x="rows 32*blocks")
def to_mxfp8(x: Tensor) -> tuple[Tensor, Tensor]:
    """Blocks of 32, each with a power of two that is rounded down. The values saturate."""
    blocks = x.float().unflatten(1, (-1, 32))
    largest = blocks.abs().amax(-1, keepdim=True).clamp(min=2.0 ** (FP8_MAX_EXPONENT - 127))
    scale = torch.exp2(largest.frexp().exponent - 1.0 - FP8_MAX_EXPONENT)
    values = (blocks / scale).clamp(-FP8_MAX, FP8_MAX).to(FP8)
    return scale.squeeze(-1).to(torch.float8_e8m0fnu), values.flatten(1)


torchao(to_mxfp8)(functools.partial(to_mx, elem_dtype=FP8, block_size=32))


@ulpfuzz.reference(x="rows n", scale="rows: positive")
def to_int8_rows(x: Tensor, scale: Tensor) -> Tensor:
    return (x * scale[:, None].reciprocal()).round().clamp(-128, 127).to(torch.int8)


@torchao(to_int8_rows)
def affine_kernel(x: Tensor, scale: Tensor) -> Tensor:
    return affine.quantize_affine(x, (1, x.shape[1]), scale, torch.zeros_like(scale), torch.int8)
