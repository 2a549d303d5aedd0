"""An extension that is compiled when it is first imported."""

from pathlib import Path

import torch
from torch.utils.cpp_extension import load

import ulpfuzz

extension = load("example_silu", [str(Path(__file__).with_name("module.cu"))])


@ulpfuzz.target("silu", framework="torch", dtypes=["f16", "bf16", "f32"], device="cuda")
def module(x: torch.Tensor) -> torch.Tensor:
    return extension.silu(x)
