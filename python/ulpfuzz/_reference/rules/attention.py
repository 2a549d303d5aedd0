"""`scaled_dot_product_attention` as one step, with the roundings of a fused kernel.

Scores and their softmax are in the compute type. A kernel may round the probabilities, and the
gradient of the scores, before it multiplies by them.
"""

import math
from typing import Any

import torch

from ulpfuzz._reference.steps import Untraceable


class _Attention(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, q: Any, k: Any, v: Any, bias: Any, keep: Any, scale: float) -> Any:
        wide = torch.promote_types(q.dtype, torch.float32)
        scores = q.to(wide) @ k.to(wide).mT * scale
        scores = scores if bias is None else scores + bias
        scores = scores if keep is None else scores.masked_fill(~keep, -math.inf)
        shares = scores.softmax(-1)
        # A kernel that divides last may overflow where this sum does. Otherwise this adds nothing.
        overflow = v.to(wide).abs().nan_to_num(0, 0).sum(-2, keepdim=True) * 0
        out = (shares.to(q.dtype).to(wide) @ v.to(wide) + overflow).to(q.dtype)
        context.save_for_backward(q, k, v, out)
        context.shares, context.scale, context.keep = shares, scale, keep
        return out

    @staticmethod
    def backward(context: Any, dy: Any) -> tuple[Any, ...]:
        dtype, shares = dy.dtype, context.shares
        q, k, v, out, dy = (one.to(shares.dtype) for one in (*context.saved_tensors, dy))
        # A kernel may take this from the gradients of the shares, which can overflow where it does
        # not. Otherwise the second term adds nothing.
        largest = dy.abs().nan_to_num(0, 0) * v.abs().nan_to_num(0, 0).amax(-2, keepdim=True)
        delta = (dy * out).sum(-1, keepdim=True) + largest.sum(-1, keepdim=True) * 0
        d_scores = shares * (dy @ v.mT - delta)
        if context.keep is not None:
            # In a row that is not finite, a kernel may skip the masked keys or not. 0 * inf allows
            # both.
            masked = torch.zeros_like(delta).masked_fill(~delta.isfinite(), math.inf) * 0
            shares, d_scores = (one.where(context.keep, masked) for one in (shares, d_scores))
        rounded = d_scores.to(dtype).to(shares.dtype)
        dq, dk = rounded @ k * context.scale, rounded.mT @ q * context.scale
        dv = shares.to(dtype).to(shares.dtype).mT @ dy
        return dq, dk, dv, d_scores if context.needs_input_grad[3] else None, None, None


def attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if dropout_p > 0:
        raise Untraceable("dropout is random, so it has no one right answer; set dropout_p=0")
    if torch.is_autocast_enabled("cpu"):
        query, key, value = (one.to(torch.get_autocast_dtype("cpu")) for one in (query, key, value))
    if enable_gqa:
        if query.shape[-3] % key.shape[-3]:
            raise ValueError("the heads of the keys must divide those of the queries")
        key, value = (
            one.repeat_interleave(query.shape[-3] // one.shape[-3], -3) for one in (key, value)
        )
    is_boolean = attn_mask is not None and attn_mask.dtype is torch.bool
    keep, bias = (attn_mask, None) if is_boolean else (None, attn_mask)
    if is_causal:
        keep = torch.ones(query.shape[-2], key.shape[-2], dtype=torch.bool).tril()
    factor = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    with torch.autocast("cpu", enabled=False):
        return _Attention.apply(query, key, value, bias, keep, factor)
