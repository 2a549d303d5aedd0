"""The operands of a flashinfer-bench or SOL-ExecBench definition, as a reference has them.

A definition gives shapes and dtypes, and does not say what its integers mean. Offsets and lengths
are known by the definition's constraints and by FlashInfer's names. Other integers are taken for
indices, and tracing shows which axis they index.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from ulpfuzz._declare import Reference
from ulpfuzz._reference.known import real
from ulpfuzz._reference.operands import extent_of, operands_of
from ulpfuzz._reference.probing import Prober
from ulpfuzz._reference.steps import Untraceable

Json = Mapping[str, Any]

DTYPES = {
    **{f"float{bits}": f"f{bits}" for bits in (64, 32, 16)},
    **{f"int{bits}": f"i{bits}" for bits in (64, 32, 8)},
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "float8_e8m0fnu": "f8e8m0",
    "float4_e2m1": "f4e2m1",
    "float4_e2m1fn_x2": "u8",
    "uint8": "u8",
    "bool": "bool",
}
_UNKNOWN_BOUND = "index(2)"
_MARKER = 1_000_003


def evaluated(expression: str, numbers: Mapping[str, int]) -> Any:
    """Returns None unless the expression names only those numbers."""
    with contextlib.suppress(SyntaxError):
        tree = ast.parse(expression.strip(), mode="eval")
        if {one.id for one in ast.walk(tree) if isinstance(one, ast.Name)} <= set(numbers):
            return eval(compile(tree, "<definition>", "eval"), {}, dict(numbers))
    return None


def constants_of(definition: Json, overrides: Mapping[str, Any]) -> dict[str, int]:
    axes = definition["axes"]
    numbers = {name: one["value"] for name, one in axes.items() if one["type"] == "const"}
    numbers |= {name: value for name, value in overrides.items() if name in axes}
    for _ in axes:  # An expression may name a later one.
        for name, one in axes.items():
            if name not in numbers and (value := evaluated(one.get("expression", "?"), numbers)):
                numbers[name] = int(value)
    return numbers


def differences_in(definition: Json) -> list[tuple[str, str, int]]:
    """The constraints of the form `longer == shorter + difference`."""
    implied = ["len_indptr==batch_size+1"] if "len_indptr" in definition["axes"] else []
    matches = [
        re.fullmatch(r"(\w+)==(\w+)\+(\d+)", one.replace(" ", ""))
        for one in [*implied, *(definition.get("constraints") or [])]
    ]
    return [(found[1], found[2], int(found[3])) for found in matches if found]


class _Axes:
    def __init__(self, definition: Json, overrides: Mapping[str, Any]) -> None:
        self._numbers = constants_of(definition, overrides)
        self._inputs: Json = definition["inputs"]
        self._constraints = [one.replace(" ", "") for one in definition.get("constraints") or []]
        self._expressions = {
            name: one["expression"].replace(" ", "")
            for name, one in definition["axes"].items()
            if one["type"] == "expr"
        }
        used = {axis for one in self._inputs.values() for axis in one["shape"] or []}
        for longer, shorter, difference in differences_in(definition):
            if shorter in used:
                self._expressions[longer] = f"{shorter}+{difference}"

    def spelt(self, axis: str) -> str:
        if axis in self._numbers or axis not in self._expressions:
            return str(self._numbers.get(axis, axis))
        text = re.sub(r"[A-Za-z_]\w*", lambda found: self.spelt(found[0]), self._expressions[axis])
        if not re.fullmatch(r"\w+(\*\w+)*(\+\d+)?", text):
            raise ValueError(
                f"the axis {axis} is {self._expressions[axis]}, and only a product or a name plus "
                "a number can vary; give its variables values with --set"
            )
        return text

    def kind(self, name: str) -> str:
        spec = self._inputs[name]
        if spec["dtype"] not in DTYPES:
            raise ValueError(f"{name} is {spec['dtype']}; use one of {', '.join(DTYPES)}")
        dtype = DTYPES[spec["dtype"]]
        if dtype not in ("i32", "i64"):
            return dtype
        for constraint in self._constraints:
            sides = constraint.removesuffix(".item()").replace(".item()==", "==").split("==")
            if len(sides) == 2 and f"{name}[-1]" in sides:
                return f"{dtype} offsets({self.spelt(sides[sides[0] == f'{name}[-1]'])})"
        if name.endswith("last_page_len") and "page_size" in self._numbers:
            return f"{dtype} length({self._numbers['page_size']})"
        tables = [one["shape"] for key, one in self._inputs.items() if key.endswith("_table")]
        if name.endswith("lens") and tables and "page_size" in self._numbers:
            return f"{dtype} length({self._numbers['page_size']}*{self.spelt(tables[0][-1])})"
        return f"{dtype} {_UNKNOWN_BOUND}"


def _values_of_scalar(name: str, dtype: str) -> list[Any]:
    if dtype == "bool":
        return [False, True]
    if "int" in dtype:
        return [0] if "offset" in name else [1]
    return [1e-6, 1e-5] if "eps" in name.lower() else [0.125, 1.0]


class _Watcher(TorchDispatchMode):  # type: ignore[misc]
    """Raises for a tensor of indices what PyTorch raises for one index."""

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.overloadpacket.__name__.rstrip("_")
        uses: Iterable[tuple[int, Any]] = []
        if name in ("index", "index_put"):
            uses = enumerate(args[1])
        elif name == "embedding":
            uses = [(0, args[1])]
        elif name.startswith(("select", "gather", "scatter", "index_")):
            uses = [args[1:3]]
        for axis, index in uses:
            with contextlib.suppress(Untraceable), _disable_current_modes():
                if index is not None and (torch.as_tensor(real(index)) == _MARKER).any():
                    raise IndexError(
                        f"index {_MARKER} is out of bounds for size {args[0].shape[axis]}"
                    )
        return op(*args, **(kwargs or {}))


def _bound_of(reference: Reference, key: str) -> str | None:
    """The axis that an input indexes. It fills the input with a marker, and follows that."""
    operands = operands_of(reference)

    def watched(**arguments: Any) -> Any:
        with _Watcher():
            return reference.function(**arguments)

    axes = [axis for one in operands.inputs for axis in one.axes]
    axes += [
        f"{a}*{b}"
        for one in operands.inputs
        for a, b in itertools.pairwise(one.axes)
        if "+" not in a + b
    ]
    for first, gap in ((5, 2), (33, -2), (33, 2)):
        # Odd lengths differ from each other, and from the fixed axes of real models.
        lengths = {name: first + gap * i for i, name in enumerate(operands.dimensions())}
        prober = Prober(dataclasses.replace(operands, function=watched))
        prober.fixed = {key: _MARKER}
        prober.trace(lengths)
        if found := re.fullmatch(rf"index {_MARKER} is out of bounds .* (\d+)", str(prober.error)):
            lengths = operands.with_products(lengths)
            return next((one for one in axes if extent_of(one, lengths) == int(found[1])), None)
    return None


def parameters_of(
    definition: Json, overrides: Mapping[str, Any], reference: Reference
) -> dict[str, object]:
    """`reference` lacks only these. Raises ValueError, or what tracing raises."""
    axes, inputs = _Axes(definition, overrides), definition["inputs"]
    parameters: dict[str, Any] = {}
    for name, spec in inputs.items():
        if spec["shape"] is None:
            parameters[name] = overrides.get(name, _values_of_scalar(name, spec["dtype"]))
            continue
        kind = (
            f"{DTYPES.get(spec['dtype'], '')} {overrides[name]}"
            if name in overrides
            else axes.kind(name)
        )
        parameters[name] = f"{' '.join(map(axes.spelt, spec['shape']))}: {kind}"
    for name, spec in inputs.items():
        if name in overrides or not str(parameters[name]).endswith(_UNKNOWN_BOUND):
            continue
        bound = _bound_of(dataclasses.replace(reference, parameters=parameters), name)
        # A list of pages or slots has none twice, since a kernel may write to each.
        kind = "distinct" if len(spec["shape"]) == 1 and name.endswith("indices") else "index"
        sentinel = " or -1" if kind == "index" and "-1" in (spec.get("description") or "") else ""
        if bound is None:
            raise ValueError(
                f"{name} holds integers that index no axis; say which it takes, as in "
                f"--set '{name}=index(4096)'"
            )
        parameters[name] = parameters[name].replace(_UNKNOWN_BOUND, f"{kind}({bound}){sentinel}")
    return parameters
