"""RMSNorm as Llama has it, forward and backward."""

from typing import Any

import torch
from torch import Tensor

import ulpfuzz


@ulpfuzz.reference(x="... n", weight="n", eps=[1e-6, 1e-5])
def llama_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    h = x.to(torch.float32)
    return weight * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype)


class Fused(torch.autograd.Function):  # type: ignore[misc]
    """It rounds only its results, and saves `rstd` for its backward pass."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, eps: float, saved_dtype: Any) -> Tensor:
        h = x.float()
        rstd = ((h * h).sum(-1, keepdim=True) / x.shape[-1] + eps).rsqrt()
        context.save_for_backward(x, weight, rstd.to(saved_dtype))
        return (h * rstd * weight.float()).to(x.dtype)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, rstd = (one.float() for one in context.saved_tensors)
        unit, scaled = x * rstd, dy.float() * weight
        dx = (scaled - unit * (scaled * unit).mean(-1, keepdim=True)) * rstd
        dweight = (dy.float() * unit).reshape(-1, x.shape[-1]).sum(0)
        return dx.to(dy.dtype), dweight.to(dy.dtype), None, None


declare = ulpfuzz.target(
    llama_norm, framework="torch", dtypes=["bf16", "f32"], backward=True, values="ordinary"
)


@declare
def eager(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return llama_norm(x, weight, eps)


@declare
def fused(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return Fused.apply(x, weight, eps, torch.float32)


@declare
def faulty(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    """It saves `rstd` in f16. Its forward pass is right."""
    return Fused.apply(x, weight, eps, torch.float16)
