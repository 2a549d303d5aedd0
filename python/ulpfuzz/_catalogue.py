"""The ops of a worker. It hands new ones over, and gives references and gradients their targets."""

import contextlib
import dataclasses
import functools
import importlib
import importlib.util
from typing import Any

from ulpfuzz import _bridge, _declare
from ulpfuzz._caller import Op
from ulpfuzz._declare import Declaration
from ulpfuzz._reference_run import reference_runs_for
from ulpfuzz._trace import FormulaError


@functools.cache
def _references() -> Any:
    """PyTorch is imported only for plugins that need it."""
    if importlib.util.find_spec("torch") is None:
        raise FormulaError("references and backward=True need PyTorch; pip install torch")
    return importlib.import_module("ulpfuzz._reference.targets")


class Catalogue:
    def __init__(self) -> None:
        self.ops: dict[str, Op] = {}
        self._traced = 0  # How many of the references have been handed over.
        self._forwards: dict[str, Any] = {}  # By op, what `targets.py` knows of it.
        self._gradient_ops: dict[str, str] = {}

    def _define(self, definitions: list[tuple[str, Any]]) -> None:
        ops = _bridge.define_ops(definitions)
        if isinstance(ops, str):
            raise FormulaError(ops)
        self.ops = {name: Op(*fields) for name, fields in ops.items()}

    def define_new_ops(self) -> None:
        """Raises FormulaError."""
        definitions: list[tuple[str, Any]] = [(op.text, None) for op in _declare.defined]
        for reference in _declare.references[self._traced :]:
            self._forwards[reference.name], definition = _references().of_reference(reference)
            definitions.append(definition)
        self._traced = len(_declare.references)
        self._define(definitions)

    def define_gradient_ops(self, declarations: list[Declaration]) -> None:
        """All at once, since the worker answers each definition with every op that it has.
        `targets_of` defines any that are left, and reports what is wrong with a declaration."""
        definitions = []
        for declaration in declarations:
            if declaration.backward and declaration.op in self._forwards:
                with contextlib.suppress(ValueError):
                    definitions += self._new_gradient_op(self._differentiated(declaration))
        self._define(definitions)

    def _differentiated(self, declaration: Declaration) -> Any:
        """The op of a declaration, with the gradients that it asks for. Raises ValueError."""
        name, forward = declaration.op, self._forwards.get(declaration.op)
        if forward is None:
            formula = next((op for op in _declare.defined if op.name == name), None)
            forward = _references().of_other_op(name, self.ops[name], formula)
        if isinstance(declaration.backward, list):
            return forward.with_gradients_by(declaration.backward)
        return forward

    def _new_gradient_op(self, forward: Any) -> list[tuple[str, Any]]:
        """Returns its definition, unless it has been returned before. Raises ValueError."""
        name = forward.name
        if name in self._gradient_ops:
            return []
        gradient_op = f"{name}_vjp" if f"{name}_grad" in self.ops else f"{name}_grad"
        definition = forward.gradient_definition(gradient_op)
        self._gradient_ops[name] = gradient_op
        return [definition]

    def targets_of(self, declaration: Declaration) -> list[Declaration]:
        """Each target that a declaration stands for. Raises ValueError."""
        targets = self._adapted(declaration)
        with contextlib.suppress(ValueError):  # Findings then go without the reference's run.
            for twin in reference_runs_for(declaration):
                targets += self._adapted(twin)
        return targets

    def _adapted(self, declaration: Declaration) -> list[Declaration]:
        """The target as a caller takes it, and then that of its gradients. Raises ValueError."""
        name = _declare.one_of("op", declaration.op, self.ops)
        op = self.ops[name]
        declaration = dataclasses.replace(
            declaration,
            typings=declaration.typings or [(op.own_dtype or "f32", {})],
            scales=[key for key, coding in op.codings.items() if coding == "f8e8m0"],
        )
        forward = self._forwards.get(name)
        own = _references().adapt(declaration, forward, name) if forward else declaration
        if not declaration.backward:
            return [own]
        forward = self._differentiated(declaration)
        if definitions := self._new_gradient_op(forward):
            self._define(definitions)
        if self.ops[self._gradient_ops[name]].outputs != forward.gradient_names()[1]:
            raise ValueError("an earlier target has other gradients; give both the same backward=")
        cotangents = forward.gradient_names()[0]
        forward_only = dataclasses.replace(
            own,
            overwrites=[one for one in own.overwrites if one not in cotangents],
            values={key: word for key, word in own.values.items() if key not in cotangents},
        )
        return [forward_only, _references().adapt(declaration, forward, self._gradient_ops[name])]
