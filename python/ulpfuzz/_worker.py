"""The worker process, when a plugin needs Python."""

import importlib
import importlib.util
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ulpfuzz import _declare, _loaded_files, _setting
from ulpfuzz._trace import FormulaError
from ulpfuzz._trouble import traceback_of

try:
    from ulpfuzz import _bridge
except ImportError as missing:
    sys.exit(
        f"this ulpfuzz was not built for Python {platform.python_version()} ({missing}); "
        "pip install it there, or set ULPFUZZ_PYTHON to the interpreter that it was built with"
    )

from ulpfuzz import _frameworks
from ulpfuzz._caller import Caller, Op

_ADAPTERS = Path(__file__).parent / "adapters"

Define = Callable[[list[str]], dict[str, Any] | str]


@dataclass
class Plugin:
    callers: list[Caller]
    versions: str


def import_file(path: Path) -> None:
    """As `import` would from the folder of the file, or of its outermost package."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    name = ".".join(parts).removesuffix(".__init__")
    sys.path.insert(0, str(root))
    module = importlib.import_module(name) if len(parts) > 1 else sys.modules.get(name)
    if _file_of(module) == path:
        return
    while name in sys.modules:  # Another file has the name.
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _file_of(module: object) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file).resolve() if file else None


class Loader:
    """Each target belongs to the first plugin whose import declares it."""

    def __init__(self) -> None:
        self._by_file: dict[Path, Plugin] = {}
        self._folder = Path.cwd()  # A plugin may change it.

    def __call__(self, name: str, device: str, fenced: bool, define: Define) -> Plugin | str:
        if _setting.current is None:
            _setting.current = _setting.Setting(device, fenced)
            _frameworks.prepare_imports(_setting.current)
        is_file = name.endswith(".py")
        path = (self._folder / name if is_file else _ADAPTERS / f"{name}.py").resolve()
        if path in self._by_file:
            return self._by_file[path]
        first = len(_declare.declared)
        try:
            if is_file:
                import_file(path)
            else:
                importlib.import_module(f"ulpfuzz.adapters.{name}")
        except FormulaError as error:
            return str(error)
        except BaseException as error:
            return f"importing it in {sys.executable} fails with {traceback_of(error)}"
        declarations = _declare.declared[first:]
        if not declarations and not _declare.defined:
            return "importing it declares no target; put @ulpfuzz.target on a top-level function"
        ops = define([op.text for op in _declare.defined])
        if isinstance(ops, str):
            return ops
        plugin = _plugin_of(declarations, ops, _setting.current)
        if isinstance(plugin, Plugin):
            for file in (path, *(one.module_file or path for one in declarations)):
                self._by_file.setdefault(file, plugin)
        return plugin


def _plugin_of(
    declarations: list[_declare.Declaration], ops: dict[str, Any], setting: _setting.Setting
) -> Plugin | str:
    callers = []
    libraries = {"triton"}
    for declaration in declarations:
        try:
            op = Op(*ops[_declare.one_of("op", declaration.op, ops)])
            callers.append(Caller(declaration, op, _frameworks.get(declaration.framework, setting)))
        except (ValueError, ImportError) as error:
            return f"{declaration.origin}: {declaration.name}: {error}"
        libraries.add(declaration.framework)
    versions = [
        f"{name} {sys.modules[name].__version__}"
        for name in sorted(libraries)
        if hasattr(sys.modules.get(name), "__version__")
    ]
    return Plugin(callers, ", ".join([*versions, f"Python {platform.python_version()}"]))


def main() -> NoReturn:
    _loaded_files.bypass_bytecode_cache()
    _loaded_files.report_to(_bridge.note_loaded_file)
    _bridge.serve(Loader())
