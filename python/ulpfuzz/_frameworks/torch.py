import contextlib
import sys
from typing import Any

import torch

from ulpfuzz._bridge import Operand
from ulpfuzz._declare import Declined
from ulpfuzz._frameworks.base import NARROW_FLOATS, Exported, Framework
from ulpfuzz._setting import Setting

_MANY = 1 << 30

# These cross as bytes, since only recent versions have them in DLPack.
_FP8 = {dtype: getattr(torch, NARROW_FLOATS[dtype], None) for dtype in ("f8e4m3", "f8e5m2")}


def _keep_compiling() -> None:
    """After eight forms torch.compile would fall back to eager code, which is not under test."""
    config = sys.modules.get("torch._dynamo.config")
    for limit in ("cache_size_limit", "accumulated_cache_size_limit"):  # Every version has these.
        if getattr(config, limit, _MANY) < _MANY:
            setattr(config, limit, _MANY)


class Binding(Framework):
    """Its allocator was replaced when it was imported."""

    lacks = ("negative_strides",)

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._stream = None
        if setting.kind == "cuda" and torch.cuda.is_available():
            self._stream = torch.cuda.ExternalStream(setting.stream, setting.device)

    def device_for(self, declared: str | None) -> str:
        if declared == "cuda" == self.setting.kind and self._stream is None:
            raise ValueError("it needs the GPU, which this PyTorch cannot use; install another")
        return declared or ("cpu" if self._stream is None else "cuda")

    def calling(self, operands: list[Operand]) -> contextlib.AbstractContextManager[object]:
        _keep_compiling()
        return contextlib.nullcontext() if self._stream is None else torch.cuda.stream(self._stream)

    def wrap(self, operand: Operand) -> Any:
        if operand.dtype not in _FP8:
            return torch.from_dlpack(operand.__dlpack__())
        if _FP8[operand.dtype] is None:
            raise Declined(f"this PyTorch has no {operand.dtype}")
        return torch.from_dlpack(operand.bits().__dlpack__()).view(_FP8[operand.dtype])

    def dtype(self, name: str) -> Any:
        kind = {"f": "float", "i": "int", "u": "uint"}.get(name[0], "")
        return getattr(torch, NARROW_FLOATS.get(name, kind + name[1:]))

    def is_tensor(self, result: object) -> bool:
        return isinstance(result, torch.Tensor)

    def export(self, result: Any) -> Exported:
        result = result.detach().resolve_neg()
        for name, dtype in _FP8.items():
            if result.dtype == dtype:
                return torch.to_dlpack(result.view(torch.uint8)), name
        return torch.to_dlpack(result), None

    def empty_caches(self) -> None:
        if self._stream is not None:
            torch.cuda.empty_cache()
