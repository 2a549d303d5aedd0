"""Reads PyTorch's `op_db`, and turns the samples of each entry into calls with named arguments."""

import inspect
import keyword
import math
import sys
import types
import unittest
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch._jit_internal import boolean_dispatched
from torch.fx.operator_schemas import get_signature_for_torch_op
from torch.overrides import TorchFunctionMode, resolve_name

_TENSOR_DTYPES = (torch.float32, torch.int64, torch.int32, torch.bool)
_MOST_TENSORS = 6
_LONGEST_TUPLE = 8


def read_op_db() -> list[Any]:
    """The table is part of PyTorch's tests. They need `expecttest`, but the table does not."""
    stand_in = sys.modules["expecttest"] = types.ModuleType("expecttest")
    vars(stand_in)["TestCase"] = unittest.TestCase
    from torch.testing._internal import common_cuda

    # The dtypes of an op on a GPU depend on the GPU that is present. These are Ampere's.
    for version in (53, 60, 70, 75, 80):
        setattr(common_cuda, f"SM{version}OrLater", True)
    from torch.testing._internal.common_methods_invocations import op_db

    return list(op_db)


def is_literal(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return len(value) <= _LONGEST_TUPLE and all(map(is_literal, value))
    return value is None or (type(value) in (bool, int, float, str) and value == value)


def as_literal(value: Any) -> Any:
    return tuple(map(as_literal, value)) if isinstance(value, tuple | list) else value


def source_of(literal: Any) -> str:
    if isinstance(literal, float) and math.isinf(literal):
        return "math.inf" if literal > 0 else "-math.inf"
    return repr(literal)


def _holds_tensors(value: Any) -> bool:
    is_list = isinstance(value, tuple | list) and len(value) > 0
    return torch.is_tensor(value) or (is_list and all(map(torch.is_tensor, value)))


@dataclass
class Call:
    """One sample. Its arguments are literals, tensors, or lists of tensors."""

    function: str  # As in `torch.nn.functional.relu`.
    arguments: dict[str, Any]  # With the defaults, in the function's order.
    by_keyword: set[str]
    defaults: dict[str, Any]

    def tensors(self) -> dict[str, Any]:
        found = {}
        for name, value in self.arguments.items():
            if torch.is_tensor(value):
                found[name] = value
            elif _holds_tensors(value):
                found |= {f"{name}{i}": one for i, one in enumerate(value)}
        return found

    def literals(self) -> dict[str, Any]:
        return {key: as_literal(one) for key, one in self.arguments.items() if is_literal(one)}

    def source(self, written_out: dict[str, str]) -> str:
        """An argument is a variable of its name, unless `written_out` has an expression for it."""
        positional: list[tuple[str, bool]] = []
        keywords = []
        for name, value in self.arguments.items():
            text = written_out.get(name, name)
            if _holds_tensors(value) and not torch.is_tensor(value):
                text = f"[{', '.join(f'{name}{i}' for i in range(len(value)))}]"
            is_default = name in self.defaults and text == source_of(self.defaults[name])
            if name not in self.by_keyword:
                positional.append((text, is_default))
            elif not is_default:
                keywords.append(f"{name}={text}")
        while positional and positional[-1][1]:
            positional.pop()
        return f"{self.function}({', '.join([*(text for text, _ in positional), *keywords])})"


class _Recorder(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, Any, Any, Any]] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        self.calls.append((function, args, kwargs or {}, result))
        return result


def _public_function(name: str) -> Any:
    found: Any = torch
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _unwrapped(entry: Any, sample: Any) -> tuple[str, Any, Any, Any] | None:
    """The path of the function, the function and its arguments. An entry may wrap the function."""
    args = (sample.input, *sample.args)
    if entry.op is _public_function(entry.name):
        return f"torch.{entry.name}", entry.op, args, sample.kwargs
    with _Recorder() as recorder:
        result = entry.op(*args, **sample.kwargs)
    for function, own_args, kwargs, returned in recorder.calls:
        is_public = function is _public_function(entry.name)
        path = f"torch.{entry.name}" if is_public else resolve_name(function) or ""
        if returned is result and path.rpartition(".")[2] == entry.name.rpartition(".")[2]:
            return path, function, own_args, kwargs
    return None


def _signatures(name: str, function: Any) -> list[inspect.Signature]:
    if inspect.isfunction(function):
        # One that chooses between two functions by a flag has their parameters.
        return [inspect.signature(boolean_dispatched.get(function, {}).get("if_false", function))]
    # A function of the extension module has the schemas of its ATen op.
    packet = getattr(torch.ops.aten, name.rpartition(".")[2], None)
    return list(get_signature_for_torch_op(function) or get_signature_for_torch_op(packet) or [])


def _fits(parameter: inspect.Parameter, value: Any) -> bool:
    """Whether an overload's type can be that of the value."""
    wanted = str(parameter.annotation)
    if value is None or parameter.annotation is parameter.empty:
        return True
    return ("Tensor" in wanted) == _holds_tensors(value)


def _bound(
    path: str, signature: inspect.Signature, args: Any, kwargs: Any, takes_keywords: bool
) -> Call | None:
    """A schema's names may differ from the Python function's, so they cannot be keywords."""
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError:
        return None
    bound.apply_defaults()
    call = Call(path, {}, set(), {})
    for name, value in bound.arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            call.arguments |= {f"x{i or ''}": one for i, one in enumerate(value)}
        elif parameter.kind is parameter.VAR_KEYWORD:
            call.arguments |= value
            call.by_keyword |= set(value)
        elif parameter.kind is parameter.KEYWORD_ONLY or (
            takes_keywords and parameter.default is not parameter.empty
        ):
            call.arguments[name] = value
            call.by_keyword.add(name)
        else:
            name = "x" if name in ("input", "self") and "x" not in bound.arguments else name.lower()
            name += "_" * keyword.iskeyword(name)
            call.arguments[name] = value
        if parameter.default is not parameter.empty and is_literal(parameter.default):
            call.defaults[name] = as_literal(parameter.default)
    return call


def _can_be_a_case(call: Call) -> bool:
    tensors = call.tensors().values()
    return (
        all(is_literal(one) or _holds_tensors(one) for one in call.arguments.values())
        and 0 < len(tensors) <= _MOST_TENSORS
        and all(one.dtype in _TENSOR_DTYPES and one.layout is torch.strided for one in tensors)
    )


def calls_of(entry: Any, dtype: Any) -> Iterator[Call]:
    signatures = None
    for sample in entry.sample_inputs("cpu", dtype):
        found = _unwrapped(entry, sample)
        if found is None:
            continue
        path, function, args, kwargs = found
        signatures = signatures or _signatures(entry.name, function)
        for signature in signatures:
            call = _bound(path, signature, args, kwargs, inspect.isfunction(function))
            if call is not None and _can_be_a_case(call):
                given = signature.bind(*args, **kwargs).arguments.items()
                if len(signatures) == 1 or all(_fits(signature.parameters[k], v) for k, v in given):
                    yield call
                    break
