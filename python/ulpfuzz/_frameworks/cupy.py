import contextlib
import functools
import warnings
from typing import Any

import cupy

from ulpfuzz import _bridge
from ulpfuzz._bridge import Operand
from ulpfuzz._frameworks.base import (
    NARROW_FLOATS,
    Call,
    Exported,
    Framework,
    exported_as_bits,
    ml_dtype,
    numpy_dtype,
    why_no_ml_dtype,
)
from ulpfuzz._setting import Setting


@functools.cache
def _stream_at(address: int, ordinal: int) -> Any:
    if address == 0:
        return cupy.cuda.Stream.null
    with warnings.catch_warnings():  # Its successor is missing before CuPy 14.
        warnings.simplefilter("ignore", DeprecationWarning)
        return cupy.cuda.ExternalStream(address, ordinal)


def _fence_allocations() -> None:
    fenced = cupy.cuda.PythonFunctionAllocator(
        lambda size, _device: _bridge.allocate(size),
        lambda address, _device: _bridge.release(address),
    )
    pool = cupy.get_default_memory_pool()
    ordinal = cupy.cuda.Device().id

    def allocate(size: int) -> Any:
        # A graph goes on using memory that was freed during its capture, which only a pool allows.
        is_capturing = cupy.cuda.get_current_stream().is_capturing()
        is_ours = not is_capturing and cupy.cuda.runtime.getDevice() == ordinal
        return (fenced if is_ours else pool).malloc(size)

    cupy.cuda.set_allocator(allocate)


class Binding(Framework):
    only_device = "cuda"
    compiles = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        if setting.kind == "cuda":
            cupy.cuda.Device(setting.ordinal).use()
        if setting.kind == "cuda" and setting.fenced:
            _fence_allocations()

    def why_unavailable(self, dtype: str) -> str:
        reason = why_no_ml_dtype(dtype)
        if reason or dtype not in NARROW_FLOATS or self.setting.kind != "cuda":
            return reason
        try:
            cupy.empty(0, "u2").view(ml_dtype(dtype))
        except (TypeError, ValueError):
            return f"this CuPy has no {dtype}"
        return ""

    def calling(self, call: Call) -> contextlib.AbstractContextManager[object]:
        stream: contextlib.AbstractContextManager[object]
        stream = _stream_at(call.stream, self.setting.ordinal)
        return stream

    def wrap(self, operand: Operand) -> Any:
        if operand.dtype not in NARROW_FLOATS:
            return cupy.from_dlpack(operand)
        return cupy.from_dlpack(operand.bits()).view(ml_dtype(operand.dtype))

    def dtype(self, name: str) -> Any:
        return numpy_dtype(name)

    def is_tensor(self, result: object) -> bool:
        return isinstance(result, cupy.ndarray)

    def export(self, result: Any) -> Exported:
        array, dtype = exported_as_bits(result)
        return super().export(array)[0], dtype

    def empty_caches(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()
