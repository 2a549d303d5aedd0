"""A declared target in the form that the bridge reads and calls."""

import gc
import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ulpfuzz import _setting
from ulpfuzz._bridge import Operand
from ulpfuzz._declare import Declaration, word_of
from ulpfuzz._frameworks import beside
from ulpfuzz._frameworks.base import Call, Exported, Framework, spare_the_collector
from ulpfuzz._trouble import Trouble, WrongResult, trouble_of
from ulpfuzz._typings import typings_of

# After a case of this size, what it left in cycles and caches is given back.
_LARGE_BYTES = 1 << 27


class Op(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    attributes: list[str]
    sequences: list[str]  # The attributes that are tuples,
    flags: list[str]  # and those that are bools.
    takes_several_axes: bool
    converts: bool  # The inputs do not tell the output's dtype,
    has_free_shape: bool  # or its shape.
    discrete: dict[str, str]  # The operands that hold no floats: "index", "mask" or "integer".
    codings: dict[str, str]  # Those whose bytes hold "f4e2m1" or "f8e8m0".
    own_dtype: str  # Of the first input, if cases cannot choose it.


Attributes = Mapping[str, Any]  # Each a float, or a list of ints.


def signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # Functions of extension modules have none.
        return None


def _taken(function: Callable[..., Any], keywords: Collection[str]) -> set[str]:
    """Those of the keywords that the function can be given."""
    signature = signature_of(function)
    if signature is None or any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        return set(keywords)
    return set(keywords) & set(signature.parameters)


def _label_of(variant: Mapping[str, object]) -> str:
    return ",".join(f"{word_of(key)}:{word_of(one)}" for key, one in variant.items()) or "default"


def _word_of(name: str, value: object) -> str:
    """An attribute as a case line has it. None stands for the default."""
    numbers = value if isinstance(value, tuple | list) else [value]
    return name if value is None else f"{name}={','.join(map(str, numbers))}"


class Caller:
    """Raises ValueError if the function cannot take the op's arguments."""

    def __init__(self, declaration: Declaration, op: Op, framework: Framework) -> None:
        self._declaration = declaration
        self._op = op
        self._framework = framework
        self._was_large = False
        signature = signature_of(declaration.function)
        parameters = list(signature.parameters) if signature else []

        self.remark = ""
        self.name = declaration.name
        self.origin = declaration.origin
        self.domain = {**declaration.domain, **dict.fromkeys(framework.lacks, False)}
        self.budget = declaration.budget
        self.device = framework.device_for(declaration.device)
        self.typings = typings_of(declaration, framework)
        self.overwrites = declaration.overwrites
        self.values = " ".join(
            f"{key}={word}".lstrip("=") for key, word in declaration.values.items()
        )
        self.dims = declaration.dims
        self.default_stream = declaration.default_stream
        self.lasting_outputs = not declaration.reuses_outputs
        self.immutable_outputs = framework.is_immutable
        self.variants = [_label_of(variant) for variant in declaration.variants]
        self.max_shapes = declaration.max_shapes
        self.has_predicate = declaration.accepts is not None
        self.own_outputs = op.outputs[0] not in parameters[len(op.inputs) :]
        self.compiles = bool(declaration.compiles)
        if declaration.compiles is None:
            uses_a_compiler = "triton" in sys.modules or "torch._dynamo" in sys.modules
            self.compiles = framework.compiles or self.max_shapes > 0 or uses_a_compiler

        self.optional_outputs = declaration.optional_outputs
        self.fixed = " ".join(_word_of(*pair) for pair in declaration.fixed.items())

        self._outputs = [*op.outputs, *(word.split(":")[0] for word in self.optional_outputs)]
        gives_tuples = op.takes_several_axes and self.domain.get("several_axes")
        self._sequences = [*op.sequences, *(["axis"] if gives_tuples else [])]
        # A kernel for the last axis alone need not be told, nor one for a single value.
        known = [*declaration.fixed, *(["axis"] if self.domain.get("last_axis_only") else [])]
        self._given = [name for name in op.attributes if name in parameters or name not in known]
        if not self.own_outputs and framework.is_immutable:
            raise ValueError(f"{declaration.framework} cannot fill an `out`; return the result")
        if signature is not None:
            self._check_parameters(signature)

    def _check_parameters(self, signature: inspect.Signature) -> None:
        others = [*self._given, *(self._hints() if self.own_outputs else self._outputs)]
        for variant in self._declaration.variants or [{}]:
            keywords = dict.fromkeys([*variant, *others])
            try:
                signature.bind(*self._op.inputs, **keywords)
            except TypeError as error:
                given = ", ".join([*self._op.inputs, *(f"{key}=" for key in keywords)])
                lacking = (
                    set(self._given) - _taken(self._declaration.function, self._given) - {"axis"}
                )
                cure = "; if it takes one value only, name it in fixed=" if lacking else ""
                raise ValueError(f"the function must take ({given}): {error}{cure}") from None

    def _hints(self) -> list[str]:
        """What a function that allocates its output has to be told of it."""
        return ["dtype"] * self._op.converts + ["shape"] * self._op.has_free_shape

    def _keywords(
        self, attributes: Attributes, names: list[str], variant: int
    ) -> dict[str, object]:
        keywords = dict(self._declaration.variants[variant]) if self.variants else {}
        for name in names:
            value = attributes[name]
            if name in self._sequences:
                keywords[name] = tuple(value)
            elif isinstance(value, list):
                keywords[name] = bool(value[0]) if name in self._op.flags else value[0]
            else:
                keywords[name] = value
        return keywords

    def offer(
        self, operands: list[Operand], attributes: Attributes, variant: int
    ) -> bool | Trouble:
        predicate = self._declaration.accepts
        assert predicate is not None
        count = len(self._op.inputs)
        keywords = self._keywords(attributes, self._op.attributes, variant)
        keywords.update({hint: getattr(operands[count], hint) for hint in self._hints()})
        keywords.update(zip(self._outputs, operands[count:], strict=True))
        try:
            taken = {key: keywords[key] for key in _taken(predicate, keywords)}
            return bool(predicate(*operands[:count], **taken))
        except BaseException as error:
            return trouble_of(error)

    def run(
        self, operands: list[Operand], attributes: Attributes, variant: int, stream: int
    ) -> list[Exported] | Trouble:
        for one in operands:
            self._was_large = self._was_large or one.size * one.itemsize >= _LARGE_BYTES
        if self._was_large:
            spare_the_collector(len(sys.modules))
        _setting.call_stream = stream
        count = len(self._op.inputs)
        call = Call(self.name, operands[:count], operands[count:], stream)
        frameworks = (self._framework, *beside(self._framework))
        try:
            return self._within(frameworks, call, self._keywords(attributes, self._given, variant))
        except BaseException as error:
            if any(framework.recovers_from(error, call) for framework in frameworks):
                return Trouble("again", trouble_of(error).reason)
            return trouble_of(error)

    def _within(
        self, frameworks: Sequence[Framework], call: Call, keywords: dict[str, object]
    ) -> list[Exported]:
        with frameworks[0].calling(call):
            if len(frameworks) > 1:
                return self._within(frameworks[1:], call, keywords)
            return self._call(call.inputs + call.outputs, keywords)

    def _call(self, operands: list[Operand], keywords: dict[str, object]) -> list[Exported]:
        framework, count = self._framework, len(self._op.inputs)
        inputs = list(map(self._tensor_of, self._op.inputs, operands))
        if not self.own_outputs:
            outputs = list(map(self._tensor_of, self._outputs, operands[count:]))
            keywords.update(zip(self._outputs, outputs, strict=True))
        elif self._op.converts:
            keywords["dtype"] = framework.dtype(operands[count].dtype)
        elif self._op.has_free_shape:
            keywords["shape"] = operands[count].shape
        result = self._declaration.function(*inputs, **keywords)
        if not self.own_outputs:
            is_other = framework.is_tensor(result) and result is not outputs[0]
            self.remark = "it takes an `out`, so what it returned was ignored" if is_other else ""
            return []
        return list(map(self._exported, self._outputs, self._tensors_in(result)))

    def _tensor_of(self, name: str, operand: Operand) -> Any:
        tensor = self._framework.wrap(operand)
        is_typed = name in self._declaration.scales and self._declaration.framework != "dlpack"
        return tensor.view(self._framework.dtype("f8e8m0")) if is_typed else tensor

    def _exported(self, name: str, tensor: Any) -> Exported:
        if name in self._op.codings and "float" in str(getattr(tensor, "dtype", "")):
            is_packed = tensor.dtype.itemsize == 1
            tensor = tensor.view(self._framework.dtype("u8")) if is_packed else tensor
        return self._framework.export(tensor)

    def _tensors_in(self, result: object) -> Sequence[object]:
        several = len(self._outputs) > 1
        tensors = result if several and isinstance(result, tuple | list) else [result]
        if len(tensors) == len(self._outputs) and all(map(self._framework.is_tensor, tensors)):
            return tensors
        name = self._declaration.framework
        wanted = (
            f"the {name} tensors ({', '.join(self._outputs)})" if several else f"a {name} tensor"
        )
        raise WrongResult(
            f"the target returned {type(result).__name__}; it must return {wanted}, "
            "or take an `out` to fill"
        )

    def release(self) -> None:
        if self._was_large:
            self._was_large = False
            gc.collect()
            self._framework.give_memory_back()
