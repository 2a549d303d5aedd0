"""A library that was built beforehand, by `python setup.py build_ext --inplace`."""

from pathlib import Path

import torch

import ulpfuzz

torch.ops.load_library(Path(__file__).with_name("example_library.so"))


@ulpfuzz.target("silu", framework="torch", dtypes=["f16", "bf16", "f32"], device="cuda")
def library(x: torch.Tensor) -> torch.Tensor:
    return torch.ops.example.silu(x)
