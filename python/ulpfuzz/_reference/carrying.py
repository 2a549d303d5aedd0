"""Carries the functions of `check(kernel, reference=...)` to the worker, which is another process.

They are pickled. A function that cannot be imported by its name, such as a lambda or one that a
test defines, goes as its code and its closure, and finds its globals by importing its file.
"""

from __future__ import annotations

import dataclasses
import hashlib
import importlib
import io
import marshal
import os
import pickle
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ulpfuzz import _declare
from ulpfuzz._importing import import_file
from ulpfuzz._reference import cache_folder, name_of

_PLUGIN = """\
# ulpfuzz.check wrote this, for the call at {place}.
from ulpfuzz._reference import carrying

carrying.declare(__file__)
"""


def _function(file: str, code: bytes, cells: int) -> types.FunctionType:
    closure = tuple(types.CellType() for _ in range(cells))
    return types.FunctionType(marshal.loads(code), vars(import_file(Path(file))), closure=closure)


def _fill_function(function: types.FunctionType, state: tuple[Any, Any, list[Any]]) -> None:
    function.__defaults__, function.__kwdefaults__, contents = state
    for cell, value in zip(function.__closure__ or (), contents, strict=True):
        cell.cell_contents = value


def _global(file: str, name: str) -> Any:
    return getattr(import_file(Path(file)), name)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return importlib.import_module, (value.__name__,)
        if not isinstance(value, types.FunctionType | type):
            return NotImplemented
        module = sys.modules.get(value.__module__)
        is_global = getattr(module, value.__qualname__, None) is value
        if is_global and value.__module__ == "__main__":
            return _global, (
                os.path.abspath(str(getattr(module, "__file__", ""))),
                value.__qualname__,
            )
        is_local = "<" in value.__qualname__
        if not isinstance(value, types.FunctionType) or not is_local:
            return NotImplemented
        contents = [cell.cell_contents for cell in value.__closure__ or ()]
        arguments = (
            os.path.abspath(value.__globals__["__file__"]),
            marshal.dumps(value.__code__),
            len(contents),
        )
        return (
            _function,
            arguments,
            (value.__defaults__, value.__kwdefaults__, contents),
            None,
            None,
            _fill_function,
        )


def _without_values(value: Any) -> Any:
    """Only the shapes of an example's floats matter."""
    if not hasattr(value, "is_floating_point"):
        return value
    bare = value.detach().to("meta" if value.is_floating_point() else "cpu")
    return (
        type(value)(bare, value.requires_grad)
        if type(value).__name__ == "Parameter"
        else bare.requires_grad_(value.requires_grad)
    )


def write_plugin(
    kernel: Any, reference: Any, example: Sequence[Any], settings: dict[str, Any], place: str
) -> Path:
    """The plugin stays in the cache, so that the replay commands of its findings work."""
    stream = io.BytesIO()
    _Pickler(stream).dump(
        (kernel, reference, [_without_values(one) for one in example], settings, place)
    )
    folder = cache_folder("checks")
    shapes = [getattr(one, "shape", one) for one in example]
    identity = f"{place} {os.environ.get('PYTEST_CURRENT_TEST', '')} {shapes}"
    plugin = folder / f"check_{hashlib.sha256(identity.encode()).hexdigest()[:16]}.py"
    plugin.with_suffix(".pickle").write_bytes(stream.getvalue())
    plugin.write_text(_PLUGIN.format(place=ascii(place)))
    return plugin


def declare(plugin: str) -> None:
    count = len(_declare.declared)
    kernel, function, example, settings, place = pickle.loads(
        Path(plugin).with_suffix(".pickle").read_bytes()
    )
    del _declare.declared[count:]  # The files of these functions may declare other targets.
    # The name of a built-in op, such as softmax, is taken.
    name = f"{name_of(function)}_reference".removeprefix("reference_").removeprefix("lambda_")
    _declare.references.append(_declare.Reference(name, function, function, {}, example, place))
    _declare.target(name, framework="torch", name=name_of(kernel), **settings)(kernel)
    _declare.declared[-1] = dataclasses.replace(_declare.declared[-1], origin=place, is_own=True)
