import torch

import ulpfuzz


@ulpfuzz.target("softmax", framework="torch", dtypes=["f16", "bf16", "f32"])
def mine(x: torch.Tensor, axis: int) -> torch.Tensor:
    powers = (x.float() - x.amax(axis, keepdim=True)).exp()
    return (powers / powers.sum(axis, keepdim=True)).to(x.dtype)
