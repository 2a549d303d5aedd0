"""The framework `dlpack`, which the others refine."""

import contextlib
import ctypes
import functools
import gc
from typing import Any

from ulpfuzz import _bridge
from ulpfuzz._bridge import Operand
from ulpfuzz._declare import Declined
from ulpfuzz._setting import Setting

# Something that speaks DLPack, and its true dtype if only its bits cross.
Exported = tuple[object, str | None]

# The dtypes that NumPy and CuPy take from ml_dtypes. PyTorch has the same names.
NARROW_FLOATS = {"bf16": "bfloat16", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2"}


_is_timing = ctypes.CDLL(_bridge.__file__).ulpfuzz_is_timing
_is_timing.restype = ctypes.c_bool


def is_timing() -> bool:
    """Whether a benchmark is calling the same targets over and over."""
    return bool(_is_timing())


@functools.cache
def _spare_the_collector() -> None:
    """It runs after each large call, and going over a framework's modules takes it 0.1 s."""
    gc.freeze()


def ml_dtype(dtype: str) -> Any:
    try:
        import ml_dtypes
    except ImportError:
        raise Declined(f"{dtype} needs the package ml_dtypes; pip install it") from None
    return getattr(ml_dtypes, NARROW_FLOATS[dtype])


def numpy_dtype(dtype: str) -> Any:
    import numpy as np

    if dtype in NARROW_FLOATS:
        return np.dtype(ml_dtype(dtype))
    return np.dtype(f"{dtype[0]}{int(dtype[1:]) // 8}")


def exported_as_bits(array: Any) -> Exported:
    """Of NumPy or CuPy, whose DLPack lacks some of the dtypes."""
    if array.dtype.name in NARROW_FLOATS.values():
        return array.view(f"u{array.itemsize}"), array.dtype.name
    return array, None


class Framework:
    lacks: tuple[str, ...] = ()  # Flags of a domain that its tensors cannot honour.
    only_device: str | None = None
    compiles = False
    is_immutable = False

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def device_for(self, declared: str | None) -> str:
        """Where a target runs. If that is not the worker's device, it is skipped."""
        if self.only_device and declared not in (None, self.only_device):
            raise ValueError(f"its framework runs only on {self.only_device}; leave device= out")
        return self.only_device or declared or self.setting.kind

    def calling(self, operands: list[Operand]) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def wrap(self, operand: Operand) -> Any:
        return operand

    def dtype(self, name: str) -> Any:
        """Its own form of a dtype."""
        return name

    def is_tensor(self, result: object) -> bool:
        return hasattr(result, "__dlpack__") or type(result).__name__ == "PyCapsule"

    def export(self, result: Any) -> Exported:
        if not hasattr(result, "__dlpack__"):
            return result, None
        # Told the stream, a library that runs lazily has to start its work.
        on_gpu = self.setting.kind == "cuda" and result.__dlpack_device__()[0] != 1
        return result.__dlpack__(**({"stream": self.setting.stream} if on_gpu else {})), None

    def give_memory_back(self) -> None:
        """After a large case. Between a benchmark's calls, the next would be timed allocating."""
        if is_timing():
            _spare_the_collector()
        else:
            self.empty_caches()

    def empty_caches(self) -> None:
        """Of its allocator."""
