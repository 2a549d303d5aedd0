"""Kernels that draw random numbers. The name of each that is unsound says how."""

import torch

import ulpfuzz
from ulpfuzz.formula import uniform_like


@ulpfuzz.reference(x="rows n", p=[0.25, 0.5])
def dropout(x, p):
    kept = torch.rand_like(x) >= p
    return x * kept / (1 - p), kept


def dropping(x, p, chance, other_mask=False):
    kept = torch.rand(x.shape, device=x.device) >= chance
    used = torch.rand(x.shape, device=x.device) >= chance if other_mask else kept
    return x * used / (1 - p), kept


@ulpfuzz.op(x="rows n")
def noisy(x):
    noise = uniform_like(x)
    return {"out": x + noise, "noise": noise}


def adding(x, noise):
    return x + noise, noise


def rounding(x, added):
    """To bf16, by adding to the bits that are then cut off."""
    return ((x.view(torch.int32) + added) >> 16).short().view(torch.bfloat16)


def low_bits(x, end=1 << 16):
    return torch.randint(end, x.shape, dtype=torch.int32, device=x.device)


for op, kernels in {
    dropout: {
        "sound": lambda x, p: dropping(x, p, p),
        "native": lambda x, p: torch.native_dropout(x, p, True),
        "keeps_too_many": lambda x, p: dropping(x, p, p - 0.1),
        "returns_another_mask": lambda x, p: dropping(x, p, p, True),
    },
    noisy: {
        "sound": lambda x: adding(x, torch.rand_like(x)),
        "constant": lambda x: adding(x, torch.full_like(x, 0.5)),
        "out_of_range": lambda x: adding(x, torch.rand_like(x) * 1.01 - 0.005),
    },
}.items():
    for name, kernel in kernels.items():
        ulpfuzz.target(op, framework="torch", name=name, values="ordinary")(kernel)

for name, kernel in {
    "sound": lambda x, dtype: rounding(x, low_bits(x)),
    "nearest": lambda x, dtype: x.to(dtype),
    "truncates": lambda x, dtype: rounding(x, 0),
    "too_few_bits": lambda x, dtype: rounding(x, low_bits(x, 1 << 15)),
    "two_steps": lambda x, dtype: rounding(x, low_bits(x, 1 << 18) - (3 << 15)),
}.items():
    settings = {"mixes": [("f32", {"out": "bf16"})], "budget": {"rounding": "stochastic"}}
    ulpfuzz.target("cast", framework="torch", name=name, values="ordinary", **settings)(kernel)

ulpfuzz.target(
    "cast", framework="torch", name="ties_away", mixes=[("f32", {"out": "bf16"})], values="ordinary"
)(lambda x, dtype: rounding(x, 1 << 15))
