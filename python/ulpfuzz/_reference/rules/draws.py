"""Random numbers. The kernel draws its own, so the reference has to return them, or a mask."""

import traceback
from collections.abc import Sequence
from typing import Any

import torch

from ulpfuzz._reference.rules.table import may_round, rule
from ulpfuzz._reference.steps import Array, Script, full, step, where


def _uniform(shape: Sequence[int], dtype: Any) -> Array:
    Script.current.draws.append(traceback.extract_stack())
    return step("uniform_like", tuple(shape), full(shape, 0)).typed(dtype)


rule("rand", 0)(lambda shape, dtype=None, **_: _uniform(shape, dtype or torch.get_default_dtype()))
rule("rand_like", 0)(lambda x, dtype=None, **_: _uniform(x.shape, dtype or x.dtype))


@rule("uniform")
def _uniform_between(x: Array, low: float = 0, high: float = 1, **_: object) -> Array:
    noise = _uniform(x.shape, x.dtype)
    return noise if (low, high) == (0, 1) else noise * (high - low) + low


@rule("bernoulli", exact=True)
def _bernoulli(x: Array, chance: Array | float | None = None, **_: object) -> Array:
    return _uniform(x.shape, x.dtype) < (x if chance is None else chance)


@rule("native_dropout", 0)
def _dropout(x: Array, p: float, train: bool | None) -> tuple[Array, Array]:
    if train is False:
        return x, full(x.shape, 1).typed(torch.bool)
    is_kept = _uniform(x.shape, x.dtype) >= p
    return may_round(x * where(is_kept, 1 / (1 - p) if p < 1 else 0, 0), x.dtype), is_kept.typed(
        torch.bool
    )
