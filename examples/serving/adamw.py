"""One step of AdamW, which updates three tensors in place."""

import math

from torch import Tensor

import ulpfuzz

RATE, DECAY = 1e-2, 0.1


@ulpfuzz.reference(weight="n", gradient="n", mean="n", square="n: positive", count=[1, 7, 1000])
def adamw(weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, count: int) -> None:
    mean.mul_(0.9).add_(gradient, alpha=0.1)
    square.mul_(0.999).add_(gradient * gradient, alpha=0.001)
    spread = (square / (1 - 0.999**count)).sqrt() + 1e-8
    weight.mul_(1 - RATE * DECAY).sub_(mean / (1 - 0.9**count) / spread, alpha=RATE)


declare = ulpfuzz.target(adamw, framework="torch", values="ordinary")


def step_of(gradient: Tensor, mean: Tensor, square: Tensor, count: int) -> Tensor:
    """The bias corrections are folded into the rate and into eps."""
    mean.copy_(0.9 * mean + 0.1 * gradient)
    square.copy_(0.999 * square + 0.001 * gradient * gradient)
    root = math.sqrt(1 - 0.999**count)
    return RATE * root / (1 - 0.9**count) * mean / (square.sqrt() + 1e-8 * root)


@declare
def folded(weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, count: int) -> None:
    weight.copy_((1 - RATE * DECAY) * weight - step_of(gradient, mean, square, count))


@declare
def faulty(weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, count: int) -> None:
    """It decays the weight after the step."""
    weight.copy_((1 - RATE * DECAY) * (weight - step_of(gradient, mean, square, count)))
