"""The framework `dlpack`, which the others refine."""

import contextlib
import ctypes
import functools
import gc
import importlib.util
from typing import Any, NamedTuple

from ulpfuzz import _bridge, _setting
from ulpfuzz._bridge import Operand
from ulpfuzz._setting import Setting

# Something that speaks DLPack, and its true dtype if only its bits cross.
Exported = tuple[object, str | None]

# The dtypes that NumPy and CuPy take from ml_dtypes. PyTorch has the same names.
NARROW_FLOATS = {
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
}


_is_timing = ctypes.CDLL(_bridge.__file__).ulpfuzz_is_timing
_is_timing.restype = ctypes.c_bool


def is_timing() -> bool:
    """Whether a benchmark is calling the same targets over and over."""
    return bool(_is_timing())


@functools.cache
def spare_the_collector(modules: int) -> None:
    """It runs after each large call, and going over a framework's modules takes it 0.1 s.

    Call it before a call, with the number of modules, so that it acts again after an import.
    """
    gc.freeze()


def ml_dtype(dtype: str) -> Any:
    import ml_dtypes

    return getattr(ml_dtypes, NARROW_FLOATS[dtype])


def why_no_ml_dtype(dtype: str) -> str:
    is_missing = dtype in NARROW_FLOATS and importlib.util.find_spec("ml_dtypes") is None
    return f"{dtype} needs the package ml_dtypes; pip install it" if is_missing else ""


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


class Call(NamedTuple):
    target: str
    inputs: list[Operand]
    outputs: list[Operand]
    stream: int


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

    def why_unavailable(self, dtype: str) -> str:
        """Empty if the installed version has tensors of the dtype."""
        return ""

    def calling(self, call: Call) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def recovers_from(self, error: BaseException, call: Call) -> bool:
        """Whether ulpfuzz's own setup caused the error, and has changed so that a retry works."""
        return False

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
        # PyTorch and Paddle export no tensor that needs gradients.
        result = result.detach() if hasattr(result, "detach") else result
        # Told the stream, a library that runs lazily has to start its work. 1 is the default one.
        on_gpu = self.setting.kind == "cuda" and result.__dlpack_device__()[0] != 1
        stream = {"stream": _setting.call_stream or 1} if on_gpu else {}
        try:  # Only DLPack 1.0 and later can carry a read-only array.
            return result.__dlpack__(**stream, max_version=(1, 0)), None
        except TypeError:  # The standard's way to tell an older library.
            return result.__dlpack__(**stream), None

    def give_memory_back(self) -> None:
        """After a large case. Between a benchmark's calls, the next would be timed allocating."""
        if not is_timing():
            self.empty_caches()

    def empty_caches(self) -> None:
        """Of its allocator."""
