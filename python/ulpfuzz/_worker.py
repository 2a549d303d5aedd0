"""The worker process, when a plugin needs Python."""

import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ulpfuzz import _declare, _loaded_files, _setting
from ulpfuzz._importing import import_plugin, names_a_problem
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
from ulpfuzz._caller import Caller
from ulpfuzz._catalogue import Catalogue

_ADAPTERS = Path(__file__).parent / "adapters"


@dataclass
class Plugin:
    callers: list[Caller]
    versions: str


class Loader:
    """Each target belongs to the first plugin whose import declares it."""

    def __init__(self) -> None:
        self._by_file: dict[Path, Plugin] = {}
        self._folder = Path.cwd()  # A plugin may change it.
        self._catalogue = Catalogue()

    def __call__(self, name: str, device: str, fenced: bool) -> Plugin | str:
        if _setting.current is None:
            _setting.current = _setting.Setting(device, fenced)
            _frameworks.prepare_imports(_setting.current)
        is_file = names_a_problem(name) or name.endswith(".py")
        path = (self._folder / name if is_file else _ADAPTERS / f"{name}.py").resolve()
        if path in self._by_file:
            return self._by_file[path]
        first = len(_declare.declared)
        try:
            import_plugin(name, self._folder)
        except FormulaError as error:
            return str(error)
        except BaseException as error:
            return f"importing it in {sys.executable} fails with {traceback_of(error)}"
        declarations = _declare.declared[first:]
        if not declarations and not _declare.defined and not _declare.references:
            return "importing it declares no target; put @ulpfuzz.target on a top-level function"
        plugin = _plugin_of(declarations, self._catalogue, _setting.current)
        if isinstance(plugin, Plugin):
            for file in (path, *(one.module_file or path for one in declarations)):
                self._by_file.setdefault(file, plugin)
        return plugin


def _plugin_of(
    declarations: list[_declare.Declaration],
    catalogue: Catalogue,
    setting: _setting.Setting,
) -> Plugin | str:
    callers = []
    libraries = {"triton", *["torch"] * bool(_declare.references)}
    try:
        catalogue.define_new_ops()
        catalogue.define_gradient_ops(declarations)
    except FormulaError as error:
        return str(error)
    for declaration in declarations:
        try:
            framework = _frameworks.get(declaration.framework, setting)
            for own in catalogue.targets_of(declaration):
                callers.append(Caller(own, catalogue.ops[own.op], framework))
        except FormulaError as error:
            return str(error)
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
