from collections.abc import Callable
from typing import Any, NoReturn

class Operand:
    """A tensor of the case. Any library's `from_dlpack` takes it without a copy."""

    @property
    def dtype(self) -> str: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""

    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def address(self) -> int:
        """Of the element at index 0. It is 0 if there is none, and for a predicate."""

    def bits(self) -> Any:
        """The same memory as unsigned integers, for a library whose DLPack lacks the dtype."""

    def __dlpack__(self, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def serve(load: Callable[[str, str, int, bool, Any], object]) -> NoReturn:
    """Serves the supervisor. `load` gives a `Plugin`, or the text of a usage error.

    Its last argument defines ops from their texts, and gives all the ops or a usage error's text.
    """

def allocate(size: int) -> int:
    """Device memory that is poisoned and fenced during a call. Raises MemoryError."""

def release(address: int) -> None: ...
