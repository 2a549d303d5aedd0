"""A declared target in the form that the bridge reads and calls."""

import contextlib
import gc
import inspect
import re
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from ulpfuzz._bridge import Operand
from ulpfuzz._declare import Declaration
from ulpfuzz._frameworks import beside
from ulpfuzz._frameworks.base import Exported, Framework
from ulpfuzz._trouble import Trouble, WrongResult, trouble_of

# After a case of this size, what it left in cycles and caches is given back.
_LARGE_BYTES = 1 << 27


class Op(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    has_axis: bool
    takes_several_axes: bool


def _signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # Functions of extension modules have none.
        return None


def _taken(function: Callable[..., Any], keywords: Collection[str]) -> set[str]:
    """Those of the keywords that the function can be given."""
    signature = _signature_of(function)
    if signature is None or any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        return set(keywords)
    return set(keywords) & set(signature.parameters)


def _label_of(variant: Mapping[str, object]) -> str:
    def word(value: object) -> str:
        text = str(getattr(value, "__name__", value)).lower()
        if " at 0x" in text:
            raise ValueError(f"the variant {value!r} prints its address; list a name instead")
        return re.sub(r"[^a-z0-9_.+-]+", "_", text).strip("_") or "_"

    return ",".join(f"{word(key)}:{word(value)}" for key, value in variant.items()) or "default"


class Caller:
    """Raises ValueError if the function cannot take the op's arguments."""

    def __init__(self, declaration: Declaration, op: Op, framework: Framework) -> None:
        self._declaration = declaration
        self._op = op
        self._framework = framework
        self._was_large = False
        signature = _signature_of(declaration.function)
        parameters = list(signature.parameters) if signature else []

        self.remark = ""
        self.name = declaration.name
        self.origin = declaration.origin
        self.typings = declaration.typings
        self.domain = {**declaration.domain, **dict.fromkeys(framework.lacks, False)}
        self.budget = declaration.budget
        self.device = framework.device_for(declaration.device)
        self.variants = [_label_of(variant) for variant in declaration.variants]
        self.max_shapes = declaration.max_shapes
        self.has_predicate = declaration.accepts is not None
        self.own_outputs = op.outputs[0] not in parameters[len(op.inputs) :]
        self.compiles = bool(declaration.compiles)
        if declaration.compiles is None:
            uses_a_compiler = "triton" in sys.modules or "torch._dynamo" in sys.modules
            self.compiles = framework.compiles or self.max_shapes > 0 or uses_a_compiler

        self._gives_tuples = op.takes_several_axes and bool(self.domain.get("several_axes"))
        # A kernel for the last axis alone need not be told.
        needs_axis = "axis" in parameters or not self.domain.get("last_axis_only")
        self._gives_axis = op.has_axis and needs_axis
        if not self.own_outputs and framework.is_immutable:
            raise ValueError(f"{declaration.framework} cannot fill an `out`; return the result")
        if signature is not None:
            self._check_parameters(signature)

    def _check_parameters(self, signature: inspect.Signature) -> None:
        for variant in range(max(len(self.variants), 1)):
            keywords = self._keywords([0], variant, self._gives_axis)
            keywords.update({} if self.own_outputs else dict.fromkeys(self._op.outputs))
            try:
                signature.bind(*self._op.inputs, **keywords)
            except TypeError as error:
                given = ", ".join([*self._op.inputs, *(f"{key}=" for key in keywords)])
                raise ValueError(f"the function must take ({given}): {error}") from None

    def _keywords(self, axes: list[int], variant: int, with_axis: bool) -> dict[str, object]:
        keywords = dict(self._declaration.variants[variant]) if self.variants else {}
        if with_axis:
            keywords["axis"] = tuple(axes) if self._gives_tuples else axes[0]
        return keywords

    def offer(self, operands: list[Operand], axes: list[int], variant: int) -> bool | Trouble:
        predicate = self._declaration.accepts
        assert predicate is not None
        count = len(self._op.inputs)
        keywords = self._keywords(axes, variant, self._op.has_axis)
        keywords.update(zip(self._op.outputs, operands[count:], strict=True))
        try:
            taken = {key: keywords[key] for key in _taken(predicate, keywords)}
            return bool(predicate(*operands[:count], **taken))
        except BaseException as error:
            return trouble_of(error)

    def run(
        self, operands: list[Operand], axes: list[int], variant: int
    ) -> list[Exported] | Trouble:
        self._was_large = any(one.size * one.itemsize >= _LARGE_BYTES for one in operands)
        try:
            with contextlib.ExitStack() as contexts:
                for framework in (self._framework, *beside(self._framework)):
                    contexts.enter_context(framework.calling(operands))
                return self._call(operands, self._keywords(axes, variant, self._gives_axis))
        except BaseException as error:
            return trouble_of(error)

    def _call(self, operands: list[Operand], keywords: dict[str, object]) -> list[Exported]:
        framework, count = self._framework, len(self._op.inputs)
        inputs = [framework.wrap(operand) for operand in operands[:count]]
        if not self.own_outputs:
            outputs = [framework.wrap(operand) for operand in operands[count:]]
            keywords.update(zip(self._op.outputs, outputs, strict=True))
        result = self._declaration.function(*inputs, **keywords)
        if not self.own_outputs:
            is_other = framework.is_tensor(result) and result is not outputs[0]
            self.remark = "it takes an `out`, so what it returned was ignored" if is_other else ""
            return []
        if not framework.is_tensor(result):
            raise WrongResult(
                f"the target returned {type(result).__name__}; it must return a "
                f"{self._declaration.framework} tensor, or take an `out` to fill"
            )
        return [framework.export(result)]

    def release(self) -> None:
        if self._was_large:
            gc.collect()
            self._framework.give_memory_back()
