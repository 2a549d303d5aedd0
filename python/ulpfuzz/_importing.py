"""Imports a plugin by its name or its path."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def names_a_problem(plugin: str) -> bool:
    return plugin.startswith("--problem ")


def import_plugin(name: str, folder: Path) -> None:
    """A file, an adapter or a problem with its options. Paths start from `folder`."""
    if names_a_problem(name):
        importlib.import_module("ulpfuzz._reference.problem").declare(name, folder)
    elif name.endswith(".py"):
        import_file((folder / name).resolve())
    else:
        importlib.import_module(f"ulpfuzz.adapters.{name}")


def import_file(path: Path) -> ModuleType:
    """As `import` would from the folder of the file, or of its outermost package."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    name = ".".join(parts).removesuffix(".__init__")
    sys.path.insert(0, str(root))
    module = importlib.import_module(name) if len(parts) > 1 else sys.modules.get(name)
    if module is not None and _file_of(module) == path:
        return module
    while name in sys.modules:  # Another file has the name.
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _file_of(module: object) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file).resolve() if file else None
