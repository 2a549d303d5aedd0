"""An embedding. Its backward pass has to add up the rows of repeated tokens."""

from typing import Any

import torch
from torch import Tensor

import ulpfuzz


@ulpfuzz.reference(weight="vocabulary d", tokens="t: index(vocabulary)")
def embed(weight: Tensor, tokens: Tensor) -> Tensor:
    return weight[tokens]


class Lookup(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, weight: Tensor, tokens: Tensor, adds: bool) -> Tensor:
        context.tokens, context.shape, context.adds = tokens, weight.shape, adds
        return weight.index_select(0, tokens)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor, None, None]:
        total = dy.new_zeros(context.shape, dtype=torch.float32)
        return (
            total.index_put_((context.tokens,), dy.float(), context.adds).to(dy.dtype),
            None,
            None,
        )


declare = ulpfuzz.target(embed, framework="torch", dtypes=["bf16", "f32"], backward=True)


@declare
def adding(weight: Tensor, tokens: Tensor) -> Tensor:
    return Lookup.apply(weight, tokens, True)


@declare
def faulty(weight: Tensor, tokens: Tensor) -> Tensor:
    """Its backward pass stores each row, so a repeated token keeps only one."""
    return Lookup.apply(weight, tokens, False)
