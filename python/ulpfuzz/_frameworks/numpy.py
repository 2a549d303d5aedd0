from types import SimpleNamespace
from typing import Any

import numpy as np

from ulpfuzz._bridge import Operand
from ulpfuzz._frameworks.base import (
    NARROW_FLOATS,
    Exported,
    Framework,
    exported_as_bits,
    ml_dtype,
    numpy_dtype,
)


class Binding(Framework):
    only_device = "cpu"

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
