"""Functions that are traced in another form than PyTorch's, so that autograd follows that form."""

from collections.abc import Callable
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.nn import functional

from ulpfuzz._reference.rules.attention import attention
from ulpfuzz._reference.steps import Untraceable


def _logcumsumexp(input: Any, dim: int) -> Any:
    """A start of a line that lies far below the line's maximum has no error bound."""
    x = input.to(torch.promote_types(input.dtype, torch.float32))
    least = torch.finfo(torch.float32).min
    top = x.detach().nan_to_num(least, least, least).amax(dim, keepdim=True)
    return ((x - top).exp().cumsum(dim).log() + top).to(input.dtype)


def _one_hot(tensor: Any, num_classes: int = -1) -> Any:
    count = num_classes if num_classes > 0 else int(tensor.max()) + 1
    return tensor.new_zeros((*tensor.shape, count)).scatter(-1, tensor.unsqueeze(-1), 1)


def _glu(input: Any, dim: int = -1) -> Any:
    if input.shape[dim] % 2:
        raise ValueError("glu needs an axis of even length")
    values, gates = input.chunk(2, dim)
    return values * gates.sigmoid()


def _interpolate(*args: Any, **kwargs: Any) -> Any:
    """PyTorch can decompose it, but not its backward pass."""
    with enable_python_dispatcher():
        return functional.interpolate(*args, **kwargs)


def _embedding_bag(
    input: Any,
    weight: Any,
    offsets: Any = None,
    *,
    mode: str = "mean",
    per_sample_weights: Any = None,
    include_last_offset: bool = False,
    **others: Any,
) -> Any:
    is_scaled = others.get("max_norm") or others.get("scale_grad_by_freq")
    if mode == "max" or is_scaled or others.get("padding_idx") is not None:
        raise Untraceable("embedding_bag can be traced as a plain sum or mean; write this one out")
    places = torch.arange(input.numel())
    if offsets is None:
        count, bags = len(input), places // input.shape[1]
    else:
        count = len(offsets) - include_last_offset
        bags = (places[:, None] >= offsets[None, 1:count]).sum(1)
    wide = torch.promote_types(weight.dtype, torch.float32)
    rows = functional.embedding(input.flatten(), weight.to(wide))
    rows = rows if per_sample_weights is None else rows * per_sample_weights.reshape(-1, 1)
    total = rows.new_zeros(count, weight.shape[1]).index_add(0, bags, rows)
    sizes = rows.new_zeros(count).index_add(0, bags, rows.new_ones(len(rows))).clamp(min=1)
    return (total / sizes[:, None] if mode == "mean" else total).to(weight.dtype)


REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    functional.scaled_dot_product_attention: attention,
    functional.one_hot: _one_hot,
    functional.embedding_bag: _embedding_bag,
    functional.glu: _glu,
    functional.interpolate: _interpolate,
    torch.logcumsumexp: _logcumsumexp,
    torch.Tensor.logcumsumexp: _logcumsumexp,
    torch.Tensor.cuda: lambda tensor, *_, **__: tensor,
}
