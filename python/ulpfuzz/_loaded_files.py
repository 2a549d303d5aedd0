"""Ties verdicts to the files of code that the plugins load, as those files are now."""

import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

_PACKAGE = os.path.dirname(__file__) + os.sep

# Kernels that are compiled at run time, by CuPy or PyTorch, are read from such files.
_KERNEL_SOURCES = (".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", ".ptx", ".cubin", ".fatbin")


def report_to(note: Callable[[bytes], None]) -> None:
    """From now on, calls `note` with each module that runs and each kernel source that is read."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            path = getattr(arguments[0], "co_filename", "<string>")
            if not path.startswith(("<", _PACKAGE)):
                note(os.fsencode(path))
        elif event == "open" and not isinstance(arguments[0], int):
            path, is_read = os.fsdecode(arguments[0]), arguments[2] & os.O_ACCMODE == os.O_RDONLY
            if (
                is_read
                and path.endswith((".py", *_KERNEL_SOURCES))
                and not path.startswith(_PACKAGE)
            ):
                note(os.fsencode(path))

    sys.addaudithook(audit)


def bypass_bytecode_cache() -> None:
    """Compiles the user's own modules from their source.

    Python's cache misses an edit that keeps a file's size and comes within the same second.
    """
    get_cached_code = SourceFileLoader.get_code
    installed = (os.path.dirname(os.__file__) + os.sep, _PACKAGE)

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = loader.get_filename(name)
        if path.startswith(installed) or "-packages/" in path:
            return get_cached_code(loader, name)
        return loader.source_to_code(loader.get_data(path), path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
