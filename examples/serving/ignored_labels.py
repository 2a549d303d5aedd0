"""The mean cross entropy of the rows whose label is not -100, forward and backward."""

from torch import Tensor
from torch.nn import functional

import ulpfuzz


@ulpfuzz.reference(logits="rows n", labels="rows: index(n) or -100")
def token_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), labels)


declare = ulpfuzz.target(
    token_loss, framework="torch", dtypes=["bf16", "f32"], backward=True, values="ordinary"
)


def total_loss(logits: Tensor, labels: Tensor) -> Tensor:
    shifted = logits.float() - logits.detach().amax(1, keepdim=True)
    losses = shifted.exp().sum(1).log() - shifted.gather(1, labels.clamp(min=0)[:, None])[:, 0]
    return losses[labels >= 0].sum()


@declare
def gathered(logits: Tensor, labels: Tensor) -> Tensor:
    return total_loss(logits, labels) / (labels >= 0).sum()


@declare
def faulty(logits: Tensor, labels: Tensor) -> Tensor:
    """It counts the ignored rows in the mean."""
    return total_loss(logits, labels) / len(labels)
