"""The statements of a reproducer's `main`: make the operands, call the target, check."""

import ast
import math
from typing import Any

from ulpfuzz._declare import Declaration
from ulpfuzz._emit.frameworks import Dialect
from ulpfuzz._emit.targets import parameters_of

Described = dict[str, Any]  # As harness/supervisor/reproducers/python_script.cpp writes it.

_MARGIN = 1024  # Elements of poison on either side of an operand.


def _spelled(value: object, names: set[str]) -> str:
    """A variant's value: a literal, or something that the script has a name for."""
    if getattr(value, "__name__", None) in names:
        return str(getattr(value, "__name__", ""))
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        if repr(value).startswith("torch."):
            return repr(value)
        raise ValueError(f"the variant's {value!r} has no literal; list a name instead") from None
    return repr(value)


class Steps:
    def __init__(self, fault: Described, declaration: Declaration, dialect: Dialect) -> None:
        self._fault = fault
        self._declaration = declaration
        self._dialect = dialect
        self._filled = [] if fault["own_outputs"] else fault["outputs"]
        self._in_place = fault["in_place"]
        # A read just outside an input shows as NaN.
        is_own_code = fault["plugin"].endswith(".py")
        strays = fault["symptom"] == "out_of_bounds" or (
            fault["symptom"] == "non_finite" and is_own_code
        )
        self._margin = _MARGIN if strays and dialect.library != "jax" else 0

    def _layout(self, operand: Described) -> str:
        return f"{operand['shape']}, {operand['strides']}, {operand['start'] + self._margin}"

    def _poison(self, operand: Described) -> int:
        return int(self._fault["poison" if operand["function"] else "output_poison"])

    def _made(self, operand: Described) -> list[str]:
        name, poison = operand["name"], self._poison(operand)
        count, word = math.prod(operand["shape"]), f"np.uint{operand['width']}"
        is_scale = name in self._declaration.scales and self._declaration.framework != "dlpack"
        dtype = self._dialect.dtype("f8e8m0" if is_scale else operand["dtype"])
        size = operand["size"] + 2 * self._margin
        is_plain = operand["is_plain"] and not self._margin
        if not operand["function"]:
            filler = int.from_bytes(bytes([poison]) * (operand["width"] // 8), "little")
            bits = f"np.full({count if is_plain else size}, {filler:#x}, {word})"
        elif "np.array(" in operand["function"]:
            bits = f"{name}_bits(np.arange({count})).astype({word})"
        else:
            bits = f"generated({name}_bits, {count}, {word})"
        if is_plain:
            return [f"{name} = load({bits}, {dtype}).reshape({operand['shape']})"]
        if operand["function"]:
            bits = f"laid_out({bits}, {size}, {poison:#x}, {self._layout(operand)})"
        return [
            f"{name}_memory = load({bits}, {dtype})",
            f"{name} = view({name}_memory, {self._layout(operand)})",
        ]

    def _stored(self) -> list[Described]:
        return [*self._fault["inputs"], *self._filled[1 if self._in_place else 0 :]]

    def _keywords(self, names: set[str]) -> dict[str, str]:
        fault, declaration = self._fault, self._declaration
        variant = declaration.variants[fault["variant"]] if declaration.variants else {}
        keywords = {key: _spelled(value, names) for key, value in variant.items()}
        known = [*declaration.fixed, *["axis"] * declaration.domain.get("last_axis_only", 0)]
        for name, value in fault["attributes"].items():
            if name in parameters_of(declaration) or name not in known:
                keywords[name] = value
        first = fault["outputs"][0]
        if fault["own_outputs"] and fault["converts"]:
            is_named = declaration.framework == "dlpack"
            keywords["dtype"] = (
                repr(first["dtype"]) if is_named else self._dialect.dtype(first["dtype"])
            )
        elif fault["own_outputs"] and fault["has_free_shape"]:
            keywords["shape"] = str(first["shape"])
        return keywords | {one["name"]: one["name"] for one in self._filled}

    def call(self, function: str, names: set[str]) -> list[str]:
        fault = self._fault
        lines = [line for operand in self._stored() for line in self._made(operand)]
        if self._in_place and self._filled:
            lines.append(f"{self._filled[0]['name']} = {self._in_place}")
        if fault["symptom"] == "input_modified":
            lines.append(f"before = [{self._inputs_contents()}]")
        if fault["symptom"] == "hang":
            lines.append(f"faulthandler.dump_traceback_later({fault['timeout']}, exit=True)")
        arguments = [one["name"] for one in fault["inputs"]]
        arguments += [f"{key}={value}" for key, value in self._keywords(names).items()]
        results = [one["name"] for one in fault["outputs"] if fault["own_outputs"]]
        assignment = f"{', '.join(results)} = " if results else ""
        lines += [f"{assignment}{function}({', '.join(arguments)})"]
        lines += [self._dialect.wait.format(fault["outputs"][0]["name"])]
        if self._declaration.framework == "dlpack":
            library = "np" if self._dialect.library == "numpy" else "cupy"
            lines += [f"{name} = {library}.from_dlpack({name})" for name in results]
        return [line for line in lines if line]

    def _inputs_contents(self) -> str:
        written = [self._in_place, *self._declaration.overwrites]
        kept = (one["name"] for one in self._fault["inputs"] if one["name"] not in written)
        return ", ".join(f"contents({name})" for name in kept)

    def check(self) -> list[str]:
        """They return whether the fault is gone; for `nondeterministic`, the outputs' bytes."""
        fault, element = self._fault, self._fault["element"]
        if element:
            (output,) = (one for one in fault["outputs"] if one["name"] == element["output"])
            whole = output["name"]
            if whole in self._declaration.scales:
                whole += f".view({self._dialect.dtype('u8')})"
            place = f"{whole}[{', '.join(map(str, element['position'])) or '()'}]"
            number = "int" if output["dtype"][0] in "iu" else "float"
            return [
                f"got, exact = {number}({place}), {element['exact']}",
                f'print(f"{place}: got {{got!r}}, exact {{exact!r}}")',
                f"return {element['condition']}",
            ]
        if fault["symptom"] == "nondeterministic":
            return ["return " + " + ".join(f"contents({one['name']})" for one in fault["outputs"])]
        troubles = {}
        if fault["symptom"] == "input_modified":
            troubles[f"before != [{self._inputs_contents()}]"] = "an input has changed"
        for one in self._stored() if self._margin else []:
            memory = (
                f"contents({one['name']}_memory), np.uint{one['width']}, {self._poison(one):#x}"
            )
            troubles[f"has_strays({memory}, {self._layout(one)})"] = (
                f"something was written outside the elements of {one['name']}"
            )
        for one in fault["outputs"] if fault["symptom"] == "error" else []:
            name, dtype = one["name"], self._dialect.dtype(one["dtype"])
            troubles[f"tuple({name}.shape) != {one['shape']} or {name}.dtype != {dtype}"] = (
                f"{name} should have the shape {one['shape']} and the dtype {one['dtype']}"
            )
        lines = [[f"if {test}:", f'    sys.exit("{text}")'] for test, text in troubles.items()]
        return [*(line for pair in lines for line in pair), "return True"]
