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

    def capsule(self) -> object: ...
    def bits(self) -> Any:
        """The same memory as unsigned integers, for a library whose DLPack lacks the dtype."""

    def __dlpack__(self, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def serve(load: Callable[[str, str, bool], object]) -> NoReturn:
    """Serves the supervisor. `load` gives a `Plugin`, or the text of a usage error."""

def define_ops(definitions: list[tuple[str, Any]]) -> dict[str, Any] | str:
    """Takes the text of each op, with its tracer or None. Returns all ops, or a usage error."""

def note_loaded_file(path: bytes) -> None:
    """Tells the supervisor of a file of code that the verdicts depend on."""

def allocate(size: int) -> int:
    """Device memory that is poisoned and fenced during a call. Raises RuntimeError if full."""

def release(address: int) -> None: ...
def dtype_name(spelling: str) -> str:
    """As case lines spell it: `bf16` for `torch.bfloat16`. Raises ValueError."""

def fenced_numpy_handler(output_bytes: int) -> object:
    """NumPy's allocator for one call, whose largest output has that size."""

def set_numpy_handler(api: object, handler: object) -> object:
    """Gives the handler that this thread had before. `api` is NumPy's `_ARRAY_API`."""
