"""Formulas and built-in ops as PyTorch functions, so that autograd can give their gradients."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.nn import functional

from ulpfuzz import _bridge
from ulpfuzz._reference.steps import Untraceable
from ulpfuzz._reference.tracing import Function, torch_dtype
from ulpfuzz.adapters._torch_built_in import FUNCTIONS


def _tensor(value: Any, like: Any) -> Any:
    return value if torch.is_tensor(value) else torch.scalar_tensor(value, dtype=like)


def _are_truths(*tensors: Any) -> bool:
    return any(one.is_floating_point() or one.dtype is torch.bool for one in tensors)


def _take(x: Any, axis: int, index: Any) -> Any:
    return x[(*[slice(None)] * (axis % x.ndim), index)]


def _scatter(x: Any, indices: Any, axis: int, length: int) -> Any:
    x, indices = torch.broadcast_tensors(x, indices)
    shape = list(x.shape)
    shape[axis] = length
    return x.new_zeros(shape).scatter_add(axis, indices.long(), x)


_RENAMED: dict[str, Callable[..., Any]] = {
    "power": torch.pow,
    "equal": torch.eq,
    "gelu_tanh": functools.partial(functional.gelu, approximate="tanh"),
    "normal_cdf": lambda x: torch.erfc(-x / math.sqrt(2)) / 2,
    "max": torch.amax,
    "min": torch.amin,
    "var": functools.partial(torch.var, correction=0),
    "std": functools.partial(torch.std, correction=0),
    "cummax": lambda x, axis: torch.cummax(x, axis).values,
    "cummin": lambda x, axis: torch.cummin(x, axis).values,
    "expand_dims": torch.unsqueeze,
    "extent": lambda x, axis: x.shape[axis],
    "take": _take,
    "gather": torch.take_along_dim,
    "scatter": _scatter,
    "rint": torch.round,
    "and": lambda a, b: torch.logical_and(a, b) if _are_truths(a, b) else a & b,
    "or": lambda a, b: torch.logical_or(a, b) if _are_truths(a, b) else a | b,
    "invert": lambda a: torch.logical_not(a) if _are_truths(a) else ~a,
    "left_shift": torch.bitwise_left_shift,
    "right_shift": torch.bitwise_right_shift,
    "uniform_like": torch.rand_like,
    "split_last": lambda x, length: x.unflatten(-1, (-1, length)),
    "merge_last": lambda x: x.flatten(-2),
    "where": lambda condition, a, b: torch.where(condition != 0, a, b),
}
_OF_SIZES: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "negative": operator.neg,
}
_ON_BITS = ("and", "or", "bitwise_xor", "left_shift", "right_shift")
_E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
_REDUCTIONS = ("sum", "mean", "max", "min", "var", "std", "logsumexp")


class _Replay:
    """Every step of a formula is exact except `astype`, so all are in the compute type."""

    def __init__(self, tensors: Sequence[Any], attributes: Mapping[str, Any]) -> None:
        self._tensors, self._attributes = iter(tensors), attributes
        self._compute = torch.promote_types(tensors[0].dtype, torch.float32)
        self._dtypes = {"compute": self._compute}
        self._first_dtype = tensors[0].dtype
        self._casts: dict[int, Any] = {}
        self._steps: list[Any] = []
        self.outputs: list[Any] = []

    def _value(self, word: str) -> Any:
        if word.startswith("%"):
            return self._steps[int(word[1:])]
        return self._attributes["axis"] if word == "axis" else None if word == "none" else int(word)

    def read(self, verb: str, *words: str) -> None:
        if verb == "output":
            dtype = self._casts.get(int(words[1][1:]), self._first_dtype)
            result = self._value(words[1])
            self.outputs.append(result if result.dtype is torch.int64 else result.to(dtype))
        elif verb not in ("op", "at", "about"):
            self._steps.append(self._step(verb, words))

    def _step(self, verb: str, words: Sequence[str]) -> Any:
        if verb == "input":
            tensor = next(self._tensors)
            self._dtypes[words[0]] = tensor.dtype
            if "f4e2m1" in words[-1]:
                codes = torch.stack([tensor & 15, tensor >> 4], -1).flatten(-2).long()
                return torch.tensor([*_E2M1, *(-one for one in _E2M1)], dtype=self._compute)[codes]
            if words[-1].endswith(("mask", "bool")) and ":" in "".join(words):
                return tensor.to(self._compute)
            if "f8e8m0" in words[-1]:
                tensor = tensor.view(torch.float8_e8m0fnu)
            return tensor.to(self._compute) if tensor.is_floating_point() else tensor
        if verb in ("attribute", "constant"):
            number = self._attributes[words[0]] if verb == "attribute" else float(words[0])
            return (
                int(number)
                if verb == "constant" and abs(number) < 2**31 and number % 1 == 0
                else number
            )
        if verb in ("sort", "argsort"):
            x, axis, count = map(self._value, words[:3])
            both = x.sort(dim=axis, descending=words[3] == "falling", stable=words[4] == "stable")
            return both[verb == "argsort"].narrow(axis, 0, count)
        if verb in ("argmax", "argmin"):
            return getattr(torch, verb)(*map(self._value, words[:2]), keepdim=words[2] == "keep")
        if verb == "astype":
            if words[1] in ("f4e2m1", "f8e8m0"):
                raise Untraceable(f"a rounding to {words[1]} has no gradient")
            dtype = self._dtypes.get(words[1]) or torch_dtype(_bridge.dtype_name(words[1]))
            self._casts[len(self._steps)] = dtype
            x = _tensor(self._value(words[0]), self._compute)
            return (
                x + (x.detach().to(dtype).to(x.dtype) - x.detach())
                if dtype.itemsize == 1 and dtype.is_floating_point
                else x.to(dtype).to(self._compute)
            )
        if verb == "einsum":
            return torch.einsum(words[0], *map(self._value, words[1:]))
        if verb in ("concatenate", "stack"):
            return getattr(torch, verb)(
                [self._value(one) for one in words[1:]], self._value(words[0])
            )
        function = (
            _RENAMED.get(verb) or getattr(torch, verb, None) or getattr(functional, verb, None)
        )
        if verb in _REDUCTIONS:
            x = self._value(words[0])
            axes = range(x.ndim) if words[1] == "all" else map(self._value, words[1].split(","))
            return function(x.to(self._compute), dim=tuple(axes), keepdim=words[2] == "keep")  # type: ignore[misc]
        values = [self._value(one) for one in words]
        if verb == "slice":
            x, axis, start, stop, stride = values
            return (
                x.flip(axis) if stride < 0 else torch.ops.aten.slice(x, axis, start, stop, stride)
            )
        if verb == "arange":
            return torch.arange(values[0], dtype=self._compute)
        if verb in _OF_SIZES and all(isinstance(one, int) for one in values):
            return _OF_SIZES[verb](*values)
        if verb in ("take", "scatter") or (verb in _ON_BITS and any(map(torch.is_tensor, values))):
            whole = (_tensor(one, torch.int64) if verb in _ON_BITS else one for one in values)
            return function(*whole)  # type: ignore[misc]
        is_operand = [word.startswith("%") for word in words]
        if verb == "power" and not torch.is_tensor(values[1]):
            is_operand[1] = False
        assert function is not None
        return function(
            *(
                _tensor(one, self._compute) if own else one
                for one, own in zip(values, is_operand, strict=True)
            )
        )


def of_formula(text: str) -> Function:
    lines = [line.split() for line in text.splitlines() if line.strip()]

    def function(tensors: Sequence[Any], attributes: Mapping[str, Any]) -> list[Any]:
        replay = _Replay(tensors, attributes)
        for line in lines:
            replay.read(*line)
        return replay.outputs

    return function


_BUILT_IN: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    "swiglu": lambda a, b: functional.silu(a) * b,
    "cummax": lambda x, axis: torch.cummax(x, axis).values,
}
_OVER_THE_LAST_AXIS = ("layer_norm", "rms_norm", "cross_entropy")


def of_built_in(name: str) -> Function:
    """A built-in op rounds nothing on the way, so it runs in the compute type. Attention is the
    exception, as in its own budget."""
    own = _BUILT_IN.get(name)
    if own is None or name in ("arange", "cast") or name.endswith("_grad"):
        raise ValueError(f"backward=True does not work on {name}; write it as a reference")

    def function(tensors: Sequence[Any], attributes: Mapping[str, Any]) -> Any:
        dtype = tensors[0].dtype
        compute = dtype if name == "attention" else torch.promote_types(dtype, torch.float32)
        taken = {
            key: value
            for key, value in attributes.items()
            if key != "axis" or name not in _OVER_THE_LAST_AXIS
        }
        result = own(
            *(one.to(compute) if one.is_floating_point() else one for one in tensors), **taken
        )
        return result.to(dtype) if result.is_floating_point() else result

    return function
