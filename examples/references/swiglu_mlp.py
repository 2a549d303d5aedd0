"""The MLP of a Llama block, forward and backward."""

import torch
from torch import Tensor
from torch.nn import functional

import ulpfuzz


@ulpfuzz.reference(x="... d", gate="h d", up="h d", down="d h")
def swiglu_mlp(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    hidden = functional.silu(functional.linear(x, gate)) * functional.linear(x, up)
    return functional.linear(hidden, down)


declare = ulpfuzz.target(
    swiglu_mlp, framework="torch", dtypes=["bf16", "f32"], backward=True, values="ordinary"
)


@declare
def eager(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    return swiglu_mlp(x, gate, up, down)


def in_f32(x: Tensor, gate: Tensor, up: Tensor, down: Tensor, holds_gate: bool) -> Tensor:
    a, b = (x.float() @ torch.cat([gate, up]).float().T).chunk(2, -1)
    share = torch.sigmoid(a.detach() if holds_gate else a)
    return ((a * share * b) @ down.float().T).to(x.dtype)


@declare
def fused(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    """One product for both projections, and no rounding on the way."""
    return in_f32(x, gate, up, down, holds_gate=False)


@declare
def faulty(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    """Its backward pass takes the sigmoid for a constant. Its forward pass is right."""
    return in_f32(x, gate, up, down, holds_gate=True)
