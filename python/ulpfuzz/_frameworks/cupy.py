import contextlib
import functools
import warnings
from typing import Any

import cupy

from ulpfuzz import _bridge
from ulpfuzz._bridge import Operand
from ulpfuzz._declare import Declined
from ulpfuzz._frameworks.base import (
    NARROW_FLOATS,
    Exported,
    Framework,
    exported_as_bits,
    ml_dtype,
    numpy_dtype,
)
from ulpfuzz._setting import Setting


class Binding(Framework):
    only_device = "cuda"
    compiles = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        if setting.kind == "cuda":
            cupy.cuda.Device(setting.ordinal).use()
        if setting.kind == "cuda" and setting.fenced:
            allocator = cupy.cuda.PythonFunctionAllocator(
                lambda size, _device: _bridge.allocate(size),
                lambda address, _device: _bridge.release(address),
            )
            cupy.cuda.set_allocator(allocator.malloc)

    @functools.cached_property
    def _stream(self) -> Any:
        with warnings.catch_warnings():  # Its successor is missing before CuPy 14.
            warnings.simplefilter("ignore", DeprecationWarning)
            return cupy.cuda.ExternalStream(self.setting.stream, self.setting.ordinal)

    def calling(self, operands: list[Operand]) -> contextlib.AbstractContextManager[object]:
        stream: contextlib.AbstractContextManager[object] = self._stream
        return stream

    def wrap(self, operand: Operand) -> Any:
        if operand.dtype not in NARROW_FLOATS:
            return cupy.from_dlpack(operand)
        dtype = ml_dtype(operand.dtype)
        try:
            return cupy.from_dlpack(operand.bits()).view(dtype)
        except (TypeError, ValueError):
            raise Declined(f"this CuPy has no {operand.dtype}") from None

    def dtype(self, name: str) -> Any:
        return numpy_dtype(name)

    def is_tensor(self, result: object) -> bool:
        return isinstance(result, cupy.ndarray)

    def export(self, result: Any) -> Exported:
        array, dtype = exported_as_bits(result)
        return super().export(array)[0], dtype

    def empty_caches(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()
