"""The operands of a flashinfer-bench or SOL-ExecBench definition, as a reference has them.

A definition gives shapes and dtypes, and does not say what its integers mean. Offsets and lengths
are known by the definition's constraints and by FlashInfer's names. Other integers are taken for
indices, and tracing shows which axis they index.
"""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ulpfuzz._declare import Reference
from ulpfuzz._reference.operands import extent_of, operands_of
from ulpfuzz._reference.probing import Prober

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
        implied = ["len_indptr==batch_size+1"] if "len_indptr" in definition["axes"] else []
        for constraint in [*implied, *self._constraints]:
            if (found := re.fullmatch(r"(\w+)==((\w+)\+\d+)", constraint)) and found[3] in used:
                self._expressions[found[1]] = found[2]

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
        return f"{dtype} {_UNKNOWN_BOUND}"


def _values_of_scalar(name: str, dtype: str) -> list[Any]:
    if dtype == "bool":
        return [False, True]
    if "int" in dtype:
        return [0] if "offset" in name else [1]
    return [1e-6, 1e-5] if "eps" in name.lower() else [0.125, 1.0]


def _bound_of(reference: Reference, key: str) -> str | None:
    """The axis that an input indexes."""
    operands = operands_of(reference)
    prober = Prober(operands)
    lengths = prober.first_lengths()
    number = next(i for i, one in enumerate(operands.inputs) if one.key == key)
    axes = [axis for one in operands.inputs if one.is_float for axis in one.axes]
    extents = {axis: extent_of(axis, operands.with_products(lengths)) for axis in axes}

    def takes(index: int) -> bool:
        prober.fixed = {key: index}
        return prober.takes(lengths)

    traced = prober.trace(lengths)
    gathered = traced.script.classes.get(str(number)) if traced else None
    # A dimension is likelier than a fixed axis that happens to be as long.
    for axis in sorted(extents, key=lambda one: (one.isdigit(), extents[one])):
        if extents[axis] == gathered or (
            not gathered
            and not axis.isdigit()
            and takes(extents[axis] - 1)
            and not takes(extents[axis])
        ):
            return axis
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
        bound = _bound_of(Reference(**vars(reference) | {"parameters": parameters}), name)
        # A list of pages or slots has none twice, since a kernel may write to each.
        kind = "distinct" if len(spec["shape"]) == 1 and name.endswith("indices") else "index"
        sentinel = " or -1" if kind == "index" and "-1" in (spec.get("description") or "") else ""
        meaning = f"{kind}({bound}){sentinel}" if bound else "index(4096)"
        parameters[name] = parameters[name].replace(_UNKNOWN_BOUND, meaning)
    return parameters
