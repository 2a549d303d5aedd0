"""A module as the reference: convolution, group norm, SiLU and pooling, forward and backward."""

import torch
from torch import Tensor, nn
from torch.nn import functional

import ulpfuzz


class ConvBlock(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3, padding=1, bias=False)
        self.norm = nn.GroupNorm(2, 4)

    def forward(self, x: Tensor) -> Tensor:
        return functional.avg_pool2d(functional.silu(self.norm(self.conv(x))), 2)


class Unfolded(ConvBlock):
    """The convolution is a matrix product, and nothing is rounded on the way."""

    def convolve(self, x: Tensor) -> Tensor:
        patches = functional.unfold(x, 3, padding=1)
        return (self.conv.weight.float().flatten(1) @ patches).unflatten(-1, x.shape[2:])

    def variance(self, groups: Tensor) -> Tensor:
        return (groups - groups.mean(-1, keepdim=True)).square().mean(-1, keepdim=True)

    def forward(self, x: Tensor) -> Tensor:
        y = self.convolve(x.float())
        groups = y.reshape(len(x), 2, -1)
        unit = (groups - groups.mean(-1, keepdim=True)) * (self.variance(groups) + 1e-5).rsqrt()
        weight, bias = (one.float()[:, None, None] for one in (self.norm.weight, self.norm.bias))
        return functional.avg_pool2d(functional.silu(unit.view_as(y) * weight + bias), 2).to(
            x.dtype
        )


class Shifted(Unfolded):
    """The convolution adds up nine shifted images."""

    def convolve(self, x: Tensor) -> Tensor:
        padded, (height, width) = functional.pad(x, (1, 1, 1, 1)), x.shape[2:]
        weight = self.conv.weight.float()
        return sum(
            torch.einsum(
                "oc,nchw->nohw", weight[..., i, j], padded[..., i : i + height, j : j + width]
            )
            for i in range(3)
            for j in range(3)
        )


class Faulty(Unfolded):
    """Its variance divides by n - 1."""

    def variance(self, groups: Tensor) -> Tensor:
        return groups.var(-1, keepdim=True)


conv_block = ulpfuzz.reference(x="n 3 h w")(ConvBlock())
for module in (Unfolded(), Shifted(), Faulty()):
    ulpfuzz.target(
        conv_block,
        framework="torch",
        name=type(module).__name__.lower(),
        dtypes=["bf16", "f32"],
        backward=True,
        values="ordinary",
    )(module)
