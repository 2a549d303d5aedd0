"""The router of a mixture of experts: the best k experts of each token, and their weights."""

import torch
from torch import Tensor

import ulpfuzz


@ulpfuzz.reference(logits="tokens experts", k=[2, 1, 4])
def route(logits: Tensor, k: int) -> dict[str, Tensor]:
    shares = logits.float().softmax(-1)
    experts = logits.topk(k).indices
    return {"weights": shares.gather(1, experts), "experts": experts.int()}


declare = ulpfuzz.target(route, framework="torch", dtypes=["bf16", "f32"], values="ordinary")


def one_by_one(logits: Tensor, k: int, strikes_ties: bool) -> tuple[Tensor, Tensor]:
    """Takes the last of equal logits, where PyTorch takes any."""
    left, places = logits.float().clone(), torch.arange(logits.shape[1], device=logits.device)
    chosen = []
    for _ in range(k):
        is_best = left == left.amax(1, keepdim=True)
        chosen.append((is_best * places).amax(1, keepdim=True))
        left[is_best if strikes_ties else places == chosen[-1]] = -torch.inf
    experts = torch.cat(chosen, 1)
    return logits.float().softmax(-1).gather(1, experts), experts.int()


@declare
def selecting(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    return one_by_one(logits, k, strikes_ties=False)


@declare
def faulty(logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """With the best logit it strikes out all that tie with it."""
    return one_by_one(logits, k, strikes_ties=True)
