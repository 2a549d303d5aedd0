"""PyTorch's own functions as ops. Each is its own reference, so it is judged against its trace.

torch_ops.jsonl has a row for each. tools/torch_table/ writes that file from PyTorch's `op_db`, with
each op's outline, so that loading this module traces nothing.
"""

import dataclasses
import functools
import inspect
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ulpfuzz import _declare
from ulpfuzz.adapters._torch_built_in import Prepare, runs_on_gpu

TABLE = Path(__file__).with_name("torch_ops.jsonl")


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def function_of(call: str, parameters: list[str]) -> Any:
    """Its `definition` is its source, for reproducers."""
    definition = f"def under_test({', '.join(parameters)}):\n    return {call}"
    names: dict[str, Any] = {"torch": torch, "math": math}
    exec(definition, names)
    function = names["under_test"]
    function.__doc__, function.definition = call, definition
    return function


@dataclasses.dataclass
class Row:
    name: str
    call: str  # An expression.
    parameters: dict[str, Any]  # The keywords of `ulpfuzz.reference`.
    backward: list[str]  # The inputs that have gradients.
    dtypes: dict[str, list[str]]  # By device.
    outline: dict[str, Any] | None = None

    @functools.cached_property
    def reference(self) -> _declare.Reference:
        function = function_of(self.call, list(self.parameters))
        parameters = {key: _as_tuples(one) for key, one in self.parameters.items()}
        outline = _declare.Outline(**self.outline) if self.outline else None
        place = f"the op {self.name}"
        return _declare.Reference(
            self.name, function, function, parameters, None, place, outline=outline
        )


def read_table(path: Path = TABLE) -> list[Row]:
    return [Row(**json.loads(line)) for line in path.read_text().splitlines()]


def _is_in_this_pytorch(row: Row) -> bool:
    path = row.call.partition("(")[0].split(".")[1:]
    return functools.reduce(lambda one, name: getattr(one, name, None), path, torch) is not None


@functools.cache
def _defined_rows() -> list[Row]:
    """Two plugins share these ops."""
    rows = list(filter(_is_in_this_pytorch, read_table()))
    _declare.references.extend(row.reference for row in rows)
    return rows


def _is_a_view(result: Any, arguments: dict[str, Any]) -> bool:
    inputs = filter(torch.is_tensor, arguments.values())
    return torch.is_tensor(result) and any(torch._C._is_alias_of(result, one) for one in inputs)


def _decline_if_no_kernel_runs(function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """On tensors without data, PyTorch checks the arguments and makes views as usual."""
    own = inspect.signature(function).parameters  # The other arguments are those of a variant.
    bare = {
        key: one.detach().to("meta") if torch.is_tensor(one) else one
        for key, one in arguments.items()
        if key in own
    }
    try:
        result = function(**bare)
    except NotImplementedError:
        return
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise _declare.Declined(f"PyTorch does not take it: {reason}") from None
    if _is_a_view(result, bare):
        raise _declare.Declined("PyTorch returns a view of its input")


def _as_target(function: Any, under_test: Callable[..., Any]) -> Callable[..., Any]:
    """Attributes and extents are drawn independently, and a trace checks less than PyTorch does.
    So an exception or a view is a finding only if PyTorch means to compute the call."""

    def call(**arguments: Any) -> Any:
        try:
            result = under_test(**arguments)
        except Exception:
            _decline_if_no_kernel_runs(function, arguments)
            raise
        if _is_a_view(result, arguments):
            _decline_if_no_kernel_runs(function, arguments)
        return result

    call.definition = function.definition  # type: ignore[attr-defined]
    return call


def declare_own_ops(name: str, prepared: Prepare | None, **settings: Any) -> None:
    device = "cuda" if runs_on_gpu() else "cpu"
    for row in _defined_rows():
        function = row.reference.function
        dtypes = list(dict.fromkeys([*row.dtypes["cuda"], *row.dtypes["cpu"]]))
        lacking = [one for one in dtypes if one not in row.dtypes[device]]
        _declare.target(
            row.name,
            framework="torch",
            name=name,
            dtypes=dtypes,
            unavailable=dict.fromkeys(lacking, f"PyTorch has no such kernel for {device}"),
            backward=row.backward or False,
            strides=True,
            offsets=True,
            **settings,
        )(_as_target(function, prepared(function) if prepared else function))
        _declare.declared[-1] = dataclasses.replace(
            _declare.declared[-1], is_the_reference=prepared is None
        )
