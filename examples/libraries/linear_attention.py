"""Kernels of flash-linear-attention, forward and backward. They need `pip install fla-core`.

Queries, keys and values have the axes batch, time, head and feature. A gate is the logarithm of the
share of the state that is kept.
"""

import functools

import torch
from fla import ops
from torch import Tensor

import ulpfuzz

fla = functools.partial(
    ulpfuzz.target, framework="torch", name="fla", dtypes=["bf16", "f32"], backward=True
)
# The library compiles and tunes a kernel for each of these, and not for the batch or the time.
HEADS = {"h": [2], "k": [64], "d": [32]}
KEYS, VALUES = "b t h k", "b t h d"
GATES, FEATURES = (-4.0, 0.0), (-8.0, 8.0)


@ulpfuzz.reference(x="b t d", gate="b t d")
def hgrn(x: Tensor, gate: Tensor) -> Tensor:
    states = [x[:, 0].float()]
    for t in range(1, x.shape[1]):
        states.append(gate[:, t].float().exp() * states[-1] + x[:, t])
    return torch.stack(states, 1).to(x.dtype)


fla(hgrn, dims={"d": [48]}, values={"x": "ordinary", "gate": GATES})(ops.fused_recurrent_hgrn)


@ulpfuzz.reference(q=KEYS, key=KEYS, value=VALUES, gate=KEYS)
def gated_attention(q: Tensor, key: Tensor, value: Tensor, gate: Tensor) -> Tensor:
    """With running sums of the gates. The kernel's gradient cancels as that of this form does."""
    total = gate.float().cumsum(1)
    is_past = torch.ones(q.shape[1], q.shape[1], dtype=torch.bool, device=q.device).tril()
    decay = (total[:, :, None] - total[:, None]).where(is_past[..., None, None], -torch.inf).exp()
    scores = (q.float()[:, :, None] * key.float()[:, None] * decay).sum(-1) * q.shape[-1] ** -0.5
    return torch.einsum("btsh,bshd->bthd", scores, value.float()).to(q.dtype)


fla(gated_attention, dims=HEADS, values={"*": FEATURES, "gate": GATES})(ops.fused_recurrent_gla)


@ulpfuzz.reference(q=KEYS, key=KEYS, value=VALUES, beta="b t h: probability")
def delta_rule(q: Tensor, key: Tensor, value: Tensor, beta: Tensor) -> Tensor:
    keys, rates = key.float()[..., None], beta.float()[..., None, None]
    states = [torch.zeros_like(keys[:, 0] * value[:, 0, :, None])]
    for t in range(q.shape[1]):
        error = value[:, t, :, None] - (keys[:, t] * states[-1]).sum(-2, keepdim=True)
        states.append(states[-1] + keys[:, t] * (rates[:, t] * error))
    sums = (q.float()[..., None] * torch.stack(states[1:], 1)).sum(-2)
    return (sums * q.shape[-1] ** -0.5).to(q.dtype)


# The state stays bounded only if no key is longer than 1.
SHORT_KEYS = {"*": FEATURES, "key": (-0.125, 0.125)}
fla(delta_rule, dims=HEADS, values=SHORT_KEYS)(ops.fused_recurrent_delta_rule)


@ulpfuzz.reference(q=KEYS, key=KEYS, value=VALUES)
def causal_attention(q: Tensor, key: Tensor, value: Tensor) -> Tensor:
    scores = torch.einsum("bthk,bshk->bhts", q, key).tril() * q.shape[-1] ** -0.5
    return torch.einsum("bhts,bshd->bthd", scores, value)


# In f32 its products use TF32.
fla(causal_attention, dtypes=["bf16"], dims=HEADS, values=FEATURES)(
    functools.partial(ops.chunk_linear_attn, normalize=False)
)
