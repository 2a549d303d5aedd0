import torch

import ulpfuzz


@ulpfuzz.reference(x="... n", temperature=[1.0, 0.7])
def tempered_softmax(x: torch.Tensor, temperature: float) -> torch.Tensor:
    """Put your PyTorch reference here. It says what is right, and how precisely."""
    return torch.softmax(x.float() / temperature, -1).to(x.dtype)


@ulpfuzz.target(tempered_softmax, framework="torch", dtypes=["bf16", "f32"], backward=True)
def mine(x: torch.Tensor, temperature: float) -> torch.Tensor:
    """Call your kernel here."""
    scores = x.float() / temperature
    powers = (scores - scores.detach().amax(-1, keepdim=True)).exp()
    return (powers / powers.sum(-1, keepdim=True)).to(x.dtype)
