"""Ties verdicts to the files that the plugins load or read, as those files are now."""

import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

_PACKAGE = os.path.dirname(__file__) + os.sep

# Follows the path of a file that is written. workers/loaded_code.cpp of the supervisor reads it.
_WRITTEN = b"/(written)"
# O_RDWR alone counts as reading, since numpy.memmap opens a table that way by default.
_WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def report_to(note: Callable[[bytes], None]) -> None:
    """From now on, calls `note` with each module that runs and each file that is read or written.

    A file that the plugins write is their cache or log, so no verdict is tied to its contents.
    """
    package = os.fsencode(_PACKAGE)

    def report(name: str | bytes, ending: bytes = b"") -> None:
        path = os.path.abspath(os.fsencode(name))
        if not path.startswith(package):
            note(path + ending)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            name = getattr(arguments[0], "co_filename", "<string>")
            if not name.startswith("<"):
                report(name)
        elif event == "open" and not isinstance(arguments[0], int):
            report(arguments[0], _WRITTEN if arguments[2] & _WRITE_FLAGS else b"")
        elif event == "os.rename":
            report(arguments[1], _WRITTEN)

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
