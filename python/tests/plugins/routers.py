"""Indices of a top-k that reach an output in other forms, with other right answers and a fault."""

import math

import torch

import ulpfuzz


def other_answer(x, is_sorted):
    """The last of equal values, and backwards where the order is free."""
    indices = 15 - x.flip(1).argsort(dim=1, descending=True, stable=True)[:, :3]
    return indices if is_sorted else indices.flip(1)


def repeats_a_tie(x, _is_sorted):
    return (x[:, None] == x.topk(3).values[..., None]).int().argmax(-1)


FORMS = {
    "offset": lambda i, n, table: i.int() + 16 * n[:, None],
    "joined": lambda i, n, table: torch.cat([i, torch.full_like(i[:, :1], 16)], 1).int(),
    "turned": lambda i, n, table: i.T.flatten(),
    "padded": lambda i, n, table: torch.where(i < n[:, None], i, -1),
    "halved": lambda i, n, table: i // 2,
    "mapped": lambda i, n, table: table[i],
}


def declare(name, form, is_sorted):
    def routed(choose):
        def route(x, n, table):
            indices = choose(x, is_sorted)
            return x.float().gather(1, indices) * math.pi, form(indices, n, table)

        return route

    reference = routed(lambda x, is_sorted: x.topk(3, sorted=is_sorted).indices)
    operands = {"x": "t 16", "n": "t: i32 index(16)", "table": "16: index(9)"}
    op = ulpfuzz.reference(f"{name}_{'sorted' if is_sorted else 'any'}", **operands)(reference)
    for choose in (other_answer, repeats_a_tie):
        settings = {"dtypes": "bf16", "values": "ordinary", "max_elements": 4096}
        ulpfuzz.target(op, framework="torch", name=choose.__name__, **settings)(routed(choose))


for name, form in FORMS.items():
    declare(name, form, True)
    declare(name, form, False)
