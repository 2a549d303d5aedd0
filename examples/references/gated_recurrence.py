"""A gated linear recurrence, written as a Python loop over time, forward and backward."""

import torch
from torch import Tensor

import ulpfuzz


@ulpfuzz.reference(x="b t d", gate="b t d")
def gated_recurrence(x: Tensor, gate: Tensor) -> Tensor:
    keep = gate.float().sigmoid()
    state, out = torch.zeros_like(keep[:, 0]), torch.empty_like(x)
    for t in range(x.shape[1]):
        state = keep[:, t] * state + (1 - keep[:, t]) * x[:, t].float()
        out[:, t] = state
    return out


declare = ulpfuzz.target(
    gated_recurrence, framework="torch", dtypes=["bf16", "f32"], backward=True, values="ordinary"
)


def in_chunks(x: Tensor, gate: Tensor, carried_dtype: torch.dtype) -> Tensor:
    keep = gate.float().sigmoid()
    take = (1 - keep) * x.float()
    states = [torch.zeros_like(keep[:, 0])]
    for t, (kept, taken) in enumerate(zip(keep.unbind(1), take.unbind(1), strict=True)):
        state = states[-1] if t % 16 else states[-1].to(carried_dtype).float()
        states.append(torch.addcmul(taken, kept, state))
    return torch.stack(states[1:], 1).to(x.dtype)


@declare
def chunked(x: Tensor, gate: Tensor) -> Tensor:
    return in_chunks(x, gate, torch.float32)


@declare
def parallel(x: Tensor, gate: Tensor) -> Tensor:
    """A scan that doubles its reach at each step. Its gradients cancel more than the loop's do, so
    it needs a wider type to be as accurate."""
    keep = gate.double().sigmoid()
    state, reach = (1 - keep) * x, 1
    while reach < x.shape[1]:
        state = torch.cat(
            [state[:, :reach], keep[:, reach:] * state[:, :-reach] + state[:, reach:]], 1
        )
        keep = torch.cat([keep[:, :reach], keep[:, reach:] * keep[:, :-reach]], 1)
        reach *= 2
    return state.to(x.dtype)


@declare
def faulty(x: Tensor, gate: Tensor) -> Tensor:
    """It carries the state from one chunk to the next in bf16."""
    return in_chunks(x, gate, torch.bfloat16)
