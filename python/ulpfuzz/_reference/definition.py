"""A flashinfer-bench or SOL-ExecBench definition as a reference, and its solution as the target."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import inspect
import json
import linecache
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from ulpfuzz import _declare
from ulpfuzz._importing import import_file
from ulpfuzz._reference import cache_folder, name_of
from ulpfuzz._reference.adapting import results_in
from ulpfuzz._reference.definition_axes import (
    Json,
    constants_of,
    differences_in,
    evaluated,
    parameters_of,
)
from ulpfuzz._reference.tracing import explained
from ulpfuzz._trace import FormulaError

Function = Callable[..., Any]


def _read(path: Path, keys: tuple[str, ...]) -> Json:
    try:
        whole = json.loads(path.read_bytes())
    except OSError as error:
        raise FormulaError(f"{path}: {error.strerror}; check the path") from None
    except ValueError as error:
        raise FormulaError(f"{path}: this is not JSON: {error}") from None
    for key in keys:
        if not isinstance(whole, dict) or key not in whole:
            raise FormulaError(f'{path}: it has no "{key}", as the files of flashinfer-bench do')
    return dict(whole)


def _run_of(definition: Json, path: Path) -> Function:
    file, source = f"{path} (its reference)", definition["reference"]
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    module = types.ModuleType("reference")
    exec(compile(source, file, "exec"), vars(module))
    if not callable(getattr(module, "run", None)):
        raise ValueError("its reference defines no function `run`")
    return module.run  # type: ignore[no-any-return]


def _extents_in(
    definition: Json, constants: Mapping[str, int], arguments: Mapping[str, Any]
) -> dict[str, int]:
    extents = dict(constants)
    for name, spec in definition["inputs"].items():
        extents |= dict(
            zip(spec["shape"] or [], getattr(arguments[name], "shape", ()), strict=True)
        )
    for longer, shorter, difference in differences_in(definition):
        if longer in extents:
            extents.setdefault(shorter, extents[longer] - difference)
        elif shorter in extents:
            extents[longer] = extents[shorter] + difference
    for name, axis in definition["axes"].items():
        if name not in extents and (value := evaluated(axis.get("expression", "?"), extents)):
            extents[name] = int(value)
    return extents


def _by_the_definition(function: Function, definition: Json) -> Function:
    """Gives a function of keywords the definition's parameters."""
    parameters = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        for name in definition["inputs"]
    ]
    signature = inspect.Signature(parameters)

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(signature.bind(*args, **kwargs).arguments)

    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__doc__ = definition.get("description")
    return call


def _call(run: Function, arguments: Mapping[str, Any]) -> Any:
    """By keyword if it can, since some definitions list their inputs in another order."""
    is_named = set(arguments) <= set(inspect.signature(run).parameters)
    return run(**arguments) if is_named else run(*arguments.values())


def _specified(
    run: Function, definition: Json, constants: Mapping[str, int], arguments: Mapping[str, Any]
) -> dict[str, Any]:
    extents = _extents_in(definition, constants, arguments)
    for constraint in definition.get("constraints") or []:
        if evaluated(constraint, extents) is False:
            raise ValueError(f"the definition asks for {constraint}")
    returned = _call(run, arguments)
    if isinstance(returned, Mapping):
        returned = [returned[name] for name in definition["outputs"]]
    return dict(zip(definition["outputs"], results_in(returned), strict=True))


def _with_destinations(
    run: Function, definition: Json, constants: Mapping[str, int], arguments: Mapping[str, Any]
) -> list[Any]:
    extents = _extents_in(definition, constants, arguments)
    device = next(one.device for one in arguments.values() if torch.is_tensor(one))
    outputs = [
        torch.empty(
            [extents[axis] for axis in spec["shape"] or []],
            dtype=getattr(torch, spec["dtype"]),
            device=device,
        )
        for spec in definition["outputs"].values()
    ]
    run(*arguments.values(), *outputs)
    return outputs


def _entry_of(path: Path) -> Function:
    """A Python file with `run`, or a solution's JSON, whose files go to the cache."""
    name = "run"
    if path.suffix == ".json":
        solution = _read(path, ("spec", "sources"))
        file, _, name = solution["spec"]["entry_point"].partition("::")
        if not file.endswith(".py"):
            raise FormulaError(
                f"{path}: its entry point is not in Python; build it, and give a .py file whose "
                "`run` calls it"
            )
        folder = cache_folder("solutions") / hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        for source in solution["sources"]:
            own = (folder / source["path"]).resolve()
            if not own.is_relative_to(folder.resolve()):
                raise FormulaError(
                    f"{path}: the source {source['path']} lies outside the solution; give it a "
                    "relative path"
                )
            if not own.exists():
                own.parent.mkdir(parents=True, exist_ok=True)
                own.write_text(source["content"], encoding="utf-8")
        path = folder / file
    if not path.is_file():
        raise FormulaError(f"{path}: there is no such file; check the path")
    run = getattr(import_file(path.resolve()), name, None)
    if not callable(run):
        raise FormulaError(f"{path}: it defines no function `{name}`")
    return run  # type: ignore[no-any-return]


def declare(path: Path, solution: Path | None, overrides: Mapping[str, Any]) -> None:
    definition = _read(path, ("name", "axes", "inputs", "outputs", "reference"))
    name = name_of(types.SimpleNamespace(__name__=definition["name"].lower()))
    name = f"problem_{name}"[:64]  # The name alone may be that of a built-in op.
    try:
        for key in overrides:
            _declare.one_of(
                "axis or input in --set", key, [*definition["axes"], *definition["inputs"]]
            )
        constants, run = constants_of(definition, overrides), _run_of(definition, path)
        function = _by_the_definition(
            functools.partial(_specified, run, definition, constants), definition
        )
        reference = _declare.Reference(name, function, function, {}, None, str(path))
        parameters = parameters_of(definition, overrides, reference)
    except KeyError as error:
        raise FormulaError(f"{path}: an axis or an operand lacks its {error}") from None
    except Exception as error:
        raise FormulaError(explained(error, str(path))) from error
    _declare.references.append(dataclasses.replace(reference, parameters=parameters))
    entry = _entry_of(solution) if solution else run
    required = [
        one
        for one in inspect.signature(entry).parameters.values()
        if one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]
    fills = len(required) == len(definition["inputs"]) + len(definition["outputs"])
    called = (
        functools.partial(_with_destinations, entry, definition, constants)
        if fills
        else functools.partial(_call, entry)
    )
    _declare.target(
        name, framework="torch", name="solution" if solution else "itself", default_stream=True
    )(_by_the_definition(called, definition))
    _declare.declared[-1] = dataclasses.replace(
        _declare.declared[-1], origin=str(solution or path), is_own=True
    )
