"""What an exception of a target means for its case."""

import re
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ulpfuzz._declare import Declined

_PACKAGE = str(Path(__file__).parent)
_LONGEST_TRACEBACK = 3000

# Not every framework has a type for it, and none has one for a library's own allocations.
_NO_MEMORY = re.compile(
    r"out of memory|can't allocate memory|failed to allocate|STATUS_ALLOC_FAILED"
    r"|cudaErrorMemoryAllocation|std::bad_alloc",
    re.IGNORECASE,
)


class WrongResult(Exception):
    """A target returned something that cannot be judged."""


@dataclass(frozen=True)
class Trouble:
    kind: Literal["declined", "memory", "again", "failed"]
    reason: str


def _as_utf8(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _summary_of(error: BaseException) -> str:
    lines = traceback.format_exception_only(error)
    return _as_utf8(next(line for line in lines if not line.startswith(" ")).split("\n")[0][:500])


def traceback_of(error: BaseException) -> str:
    """The error in a line, and then its traceback, from the first frame that is not ulpfuzz's."""
    entry = error.__traceback__
    while entry is not None:
        file = entry.tb_frame.f_code.co_filename
        if not file.startswith((_PACKAGE + "/_", "<frozen importlib")):
            break
        entry = entry.tb_next
    text = _as_utf8("".join(traceback.format_exception(type(error), error, entry)).rstrip())
    if len(text) > _LONGEST_TRACEBACK:
        half = _LONGEST_TRACEBACK // 2
        text = f"{text[:half]}\n[...]\n{text[-half:]}"
    summary = _summary_of(error)
    return summary if text == summary else f"{summary}\n{text}"


def with_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):  # A chain can be a cycle.
        if error is not None:
            yield error
            error = error.__cause__


def _is_out_of_memory(error: BaseException) -> bool:
    return (
        isinstance(error, MemoryError)
        or "OutOfMemory" in type(error).__name__
        or (isinstance(error, RuntimeError) and bool(_NO_MEMORY.search(str(error))))
    )


def trouble_of(error: BaseException) -> Trouble:
    if isinstance(error, Declined):
        return Trouble("declined", _as_utf8(str(error)))
    if isinstance(error, WrongResult):
        return Trouble("failed", str(error))
    for cause in with_causes(error):
        if _is_out_of_memory(cause):
            return Trouble("memory", _summary_of(cause))
    return Trouble("failed", traceback_of(error))
