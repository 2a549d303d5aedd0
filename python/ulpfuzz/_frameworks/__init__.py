"""How each framework takes and gives tensors. A module here is imported only when it is needed."""

import functools
import importlib
import importlib.abc
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from ulpfuzz._frameworks import torch_allocators
from ulpfuzz._frameworks.base import Framework
from ulpfuzz._setting import Setting


@functools.cache
def get(name: str, setting: Setting) -> Framework:
    """Raises ImportError if the framework is not installed."""
    if name == "dlpack":
        return Framework(setting)
    framework: Framework = importlib.import_module(f"{__name__}.{name}").Binding(setting)
    return framework


def beside(framework: Framework) -> list[Framework]:
    """Those that a target may use too. They share the default stream, and so must share ours."""
    if framework.setting.kind != "cuda":
        return []
    return _others(framework, "torch" in sys.modules, "cupy" in sys.modules)


@functools.cache
def _others(framework: Framework, has_torch: bool, has_cupy: bool) -> list[Framework]:
    loaded = [get(name, framework.setting) for name in ["torch"] * has_torch + ["cupy"] * has_cupy]
    return [one for one in loaded if one is not framework]


class _AfterImport(importlib.abc.MetaPathFinder):
    """Acts as soon as a module has been imported, before its importer goes on."""

    def __init__(self, name: str, act: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._act = act

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        specs = (one.find_spec(name, path, target) for one in sys.meta_path if one is not self)
        spec = next(filter(None, specs), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                self._act(module)

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


def _take_over_torch(torch: ModuleType, setting: Setting) -> None:
    if not torch.cuda.is_available():
        return
    if setting.fenced:
        torch_allocators.switch = torch_allocators.Switch(torch)
    torch.cuda.set_device(setting.ordinal)


def prepare_imports(setting: Setting) -> None:
    """Sees to what cannot be changed once a plugin has used its framework."""
    # JAX's usual allocator keeps most of the GPU.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if setting.fenced:  # This one is too slow for a benchmark, and waits for the device.
        os.environ.setdefault("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")
    if setting.kind == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    else:
        sys.meta_path.insert(0, _AfterImport("torch", lambda it: _take_over_torch(it, setting)))
