import contextlib
import importlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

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

_CORE = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
_API = importlib.import_module(f"{_CORE}._multiarray_umath")._ARRAY_API


@contextlib.contextmanager
def _fenced_arrays(output_bytes: int) -> Iterator[None]:
    before = _bridge.set_numpy_handler(_API, _bridge.fenced_numpy_handler(output_bytes))
    try:
        yield
    finally:
        _bridge.set_numpy_handler(_API, before)


class Binding(Framework):
    only_device = "cpu"

    def why_unavailable(self, dtype: str) -> str:
        return why_no_ml_dtype(dtype)

    def calling(self, call: Call) -> contextlib.AbstractContextManager[object]:
        if not self.setting.fenced:
            return contextlib.nullcontext()
        return _fenced_arrays(max(one.size * one.itemsize for one in call.outputs))

    def wrap(self, operand: Operand) -> Any:
        """By the array interface, since some versions import DLPack as read-only."""
        narrow = operand.dtype in NARROW_FLOATS
        stored = f"<{'u' if narrow else operand.dtype[0]}{operand.itemsize}"
        interface = {
            "version": 3,
            "typestr": stored,
            "shape": operand.shape,
            "strides": tuple(stride * operand.itemsize for stride in operand.strides),
            "data": (operand.address, False),
        }
        if operand.size == 0:
            array = np.empty(operand.shape, stored)
        else:
            array = np.asarray(SimpleNamespace(__array_interface__=interface))
        return array.view(ml_dtype(operand.dtype)) if narrow else array

    def dtype(self, name: str) -> Any:
        return numpy_dtype(name)

    def is_tensor(self, result: object) -> bool:
        return isinstance(result, np.ndarray | np.generic)

    def export(self, result: Any) -> Exported:
        return exported_as_bits(np.asarray(result))
