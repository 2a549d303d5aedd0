"""The real values of traced tensors, for a reference that loops or branches on them.

Each tensor knows how to compute itself from the inputs, and does so only if it is read. A reference
may read what follows from its integer inputs, and from the indices of a top-k. A kernel may choose
other indices where values nearly tie, so the trace then gets a guard, and such a case is excused.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from ulpfuzz._reference.rules.sorting import is_sure_choice
from ulpfuzz._reference.rules.table import table_of
from ulpfuzz._reference.steps import Array, Script, Untraceable

_ON_VALUES = (
    "a reference cannot branch or loop on the values of floats, or take a shape from them; use "
    "torch.where, or loop over a shape, an integer input or the indices of a topk"
)
READ_VALUES = (
    *("_local_scalar_dense", "is_nonzero", "equal", "allclose", "nonzero", "masked_select"),
    *("_unique2", "unique_dim", "unique_consecutive", "bincount", "repeat_interleave"),
)


class Known(NamedTuple):
    compute: Callable[[], Any]
    is_readable: bool
    memory: Array  # What the tensor's storage held then. A later write makes this stale.


def _known(value: Any) -> Known | None:
    """Of an argument of an op, as it is now."""
    if isinstance(value, list | tuple):
        parts = [one for one in map(_known, value) if one is not None]
        if len(parts) < len(value):
            return None
        return Known(
            lambda: [one.compute() for one in parts], all(one.is_readable for one in parts), _NONE
        )
    if not hasattr(value, "memory"):
        return Known(lambda: value, True, _NONE)
    known: Known | None = value.known
    return known if known and known.memory is value.memory.array else None


_NONE = Array((), "")


def real(value: Any) -> Any:
    """An argument, with real tensors for traced ones."""
    known = _known(value)
    if known is None or not known.is_readable:
        raise Untraceable(_ON_VALUES)
    return known.compute()


def without_masks(indices: Sequence[Any]) -> list[Any]:
    """A mask whose values can be read stands for the positions at which it holds."""
    plain: list[Any] = []
    for one in indices:
        known = _known(one) if one is not None and one.dtype is torch.bool else None
        plain += known.compute().nonzero(as_tuple=True) if known and known.is_readable else [one]
    return plain


def _guarded_indices(
    compute: Callable[[], Any], x: Array, dim: int = -1, largest: bool = True, *_: object
) -> Callable[[], Any]:
    @functools.cache
    def indices() -> Any:
        chosen = compute()
        Script.current.guards.append(
            is_sure_choice(x if largest else -x, x.axis(dim), table_of(chosen))
        )
        return chosen

    return indices


def values_of(
    op: Any, name: str, in_place: bool, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Callable[[Any], None]:
    """Call it before the op is traced. It returns a function that takes the op's traced result."""
    if name == "topk":  # In the order of the trace, even with sorted=False.
        args, kwargs = args[:4], {key: one for key, one in kwargs.items() if key != "sorted"}
    given = _known([args, list(kwargs.values())])
    if given is None or "out" in kwargs or torch.Tag.nondeterministic_seeded in op.tags:
        return lambda _result: None
    is_readable = given.is_readable or name.endswith("_like") or name.startswith("new_")
    ranked = args[0].read() if name == "topk" and not is_readable else None

    @functools.cache
    def whole() -> Any:
        own, values = given.compute()
        own = [own[0].clone(), *own[1:]] if in_place else own
        return op(*own, **dict(zip(kwargs, values, strict=True)))

    def note(result: Any) -> None:
        is_one = isinstance(result, torch.Tensor)
        for i, one in enumerate([result] if is_one else result):
            if hasattr(one, "memory"):
                compute: Callable[[], Any] = (
                    whole if is_one else functools.partial(lambda i: whole()[i], i)
                )
                if ranked is not None and i == 1:
                    compute = _guarded_indices(compute, ranked, *args[2:])
                one.known = Known(
                    compute, is_readable or (ranked is not None and i == 1), one.memory.array
                )

    return note
