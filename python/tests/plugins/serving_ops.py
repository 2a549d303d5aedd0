"""References with indices, sorts and bits. Each has itself and a faulty twin as targets."""

import math

import torch
from torch.nn import functional

import ulpfuzz

ROWS = {"x": "rows n"}
TOKENS = {"x": "rows n", "i": "t: index(rows)"}
UPDATES = {**TOKENS, "y": "t n"}
E8M0, E4M3 = torch.float8_e8m0fnu, torch.float8_e4m3fn


def routed(x, w):
    """A mixture of experts that loops over the tokens of each expert."""
    shares, chosen = x[:, :3].float().softmax(-1).topk(2)
    out = torch.zeros_like(x, dtype=torch.float32)
    for expert in range(3):
        tokens, slots = (chosen == expert).nonzero(as_tuple=True)
        if len(tokens):
            out.index_add_(0, tokens, x[tokens].float() * w[expert] * shares[tokens, slots, None])
    return out


def int8_rows(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-6) / 127
    return (x / scale).round().clamp(-127, 127).to(torch.int8), scale


def mxfp8(x):
    exponent = (x.float().abs().amax(-1, keepdim=True).view(torch.int32) >> 23) - 8
    scale = exponent.clamp(1, 254).to(torch.uint8).view(E8M0)
    return (x.float() / scale.float()).clamp(-448, 448).to(E4M3), scale


def nvfp4_scales(x):
    scale = (x.float().abs().amax(-1, keepdim=True) / 6).clamp(2**-6, 448).to(E4M3)
    edges = torch.tensor([0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0], device=x.device)
    return torch.bucketize(x.float().abs() / scale.float(), edges).to(torch.uint8), scale


def cache_update(x, i, y):
    x[i] = y


OPS = {
    "sort": (ROWS, lambda x: x.sort(0, descending=True)),
    "stable_sort": (ROWS, lambda x: x.sort(stable=True).indices),
    "topk": ({**ROWS, "k": [1, 3]}, lambda x, k: (x.float() * 0.3).topk(k, largest=False)),
    "unsorted_topk": (ROWS, lambda x: x.topk(2, sorted=False)),
    "sliced_argsort": (ROWS, lambda x: x.argsort(descending=True)[:, :2].int()),
    "kthvalue": (ROWS, lambda x: x.kthvalue(2).values),
    "max_and_place": (ROWS, lambda x: x.float().tanh().max(1)),
    "top_mask": (ROWS, lambda x: torch.zeros_like(x).scatter(1, x.topk(2).indices, 1.0)),
    "routed": ({"x": "rows 4", "w": "3 4"}, routed),
    "index_select": (TOKENS, lambda x, i: (x * 2).index_select(0, i)),
    "index_pairs": ({**TOKENS, "j": "t: index(n)"}, lambda x, i, j: x[i, j - x.shape[1]]),
    "gather": ({**ROWS, "i": "rows t: index(n)"}, lambda x, i: x.gather(1, i)),
    "index_add": (UPDATES, lambda x, i, y: x.float().index_add(0, i, y.float())),
    "scatter_add": (
        {**ROWS, "i": "rows t: index(n)", "y": "rows t"},
        lambda x, i, y: x.float().scatter_add(1, i, y.float()),
    ),
    "cache_update": ({**UPDATES, "i": "t: distinct(rows)"}, cache_update),
    "int8_rows": (ROWS, int8_rows),
    "mxfp8": (ROWS, mxfp8),
    "nvfp4_scales": (ROWS, nvfp4_scales),
    "to_e8m0": (ROWS, lambda x: x.float().to(E8M0)),
    "dequantise": (
        {"x": "rows n: f8e4m3", "s": "rows 1: f8e8m0"},
        lambda x, s: x.float() * s.float(),
    ),
    "nibbles": ({"w": "n k: f4e2m1"}, lambda w: torch.stack([w & 15, w >> 4], -1).flatten(1)),
    "int_mm": ({"a": "m k: i8", "b": "k n: i8"}, lambda a, b: torch._int_mm(a, b)),
    "halves": ({"x": "rows 2*n"}, lambda x: x.bfloat16().view(torch.int32).view(torch.uint8)),
    "frexp": (ROWS, lambda x: x.float().frexp()),
    "ldexp": (
        ROWS,
        lambda x: torch.copysign(torch.ldexp(x.float(), torch.tensor(3, device=x.device)), -x),
    ),
    "bags": (
        {"x": "rows n", "i": "t: index(rows)", "starts": "b+1: offsets(t)"},
        lambda x, i, starts: functional.embedding_bag(
            i, x.float(), starts, include_last_offset=True
        ),
    ),
    "counts": ({"i": "t: i32 index(8)"}, lambda i: torch.bincount(i, minlength=8)),
    "hash": ({"i": "t: i32"}, lambda i: (i * 1103515245 + 12345).div(-7, rounding_mode="trunc")),
    "groups": (
        {"x": "b groups*c hw", "groups": [2, 3]},
        lambda x, groups: functional.group_norm(x.float(), groups),
    ),
    "heads": (
        {"x": "b h*d", "w": "h d"},
        lambda x, w: x.float().view(-1, *w.shape) * w / math.sqrt(w.shape[1]),
    ),
}


def off(function):
    """Changes the last element of the first result."""

    def changed(**operands):
        returned = function(**operands)
        results = list(returned) if isinstance(returned, tuple) else [returned]
        first = operands["x"] if returned is None else results[0].clone()
        last = (-1,) * first.ndim
        if first.is_floating_point() and first.itemsize > 1:
            first[last] = first[last] * 1.25 + 1
        else:
            (first.view(torch.uint8) if first.itemsize == 1 else first)[last] ^= 3
        return None if returned is None else (first, *results[1:])

    return changed


for name, (operands, function) in OPS.items():
    op = ulpfuzz.reference(f"my_{name}", **operands)(function)
    is_free = ":" not in next(iter(operands.values()))
    settings = {
        "framework": "torch",
        "values": "ordinary",
        "dtypes": ["bf16", "f32"] if is_free else None,
    }
    ulpfuzz.target(op, name="same", **settings)(function)
    ulpfuzz.target(op, name="off", **settings)(off(function))
