import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

import torch

from ulpfuzz._bridge import Operand
from ulpfuzz._frameworks import torch_allocators
from ulpfuzz._frameworks.base import NARROW_FLOATS, Call, Exported, Framework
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


@functools.cache
def _stream_at(address: int, device: str) -> Any:
    if address == 0:
        return torch.cuda.default_stream(device)
    return torch.cuda.ExternalStream(address, device)


class Binding(Framework):
    lacks = ("negative_strides",)

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._has_gpu = setting.kind == "cuda" and torch.cuda.is_available()

    def device_for(self, declared: str | None) -> str:
        if declared == "cuda" == self.setting.kind and not self._has_gpu:
            raise ValueError("it needs the GPU, which this PyTorch cannot use; install another")
        return declared or ("cuda" if self._has_gpu else "cpu")

    def why_unavailable(self, dtype: str) -> str:
        return f"this PyTorch has no {dtype}" if dtype in _FP8 and _FP8[dtype] is None else ""

    @contextlib.contextmanager
    def calling(self, call: Call) -> Iterator[None]:
        _keep_compiling()
        with contextlib.ExitStack() as contexts:
            if self._has_gpu:
                stream = _stream_at(call.stream, self.setting.device)
                contexts.enter_context(torch.cuda.stream(stream))
            if torch_allocators.switch is not None:
                contexts.enter_context(torch_allocators.switch.fencing(call.target))
            yield

    def recovers_from(self, error: BaseException, call: Call) -> bool:
        switch = torch_allocators.switch
        return switch is not None and switch.exempts_for(error, call.target)

    def wrap(self, operand: Operand) -> Any:
        """The call's stream is the current one, so the inputs need no further ordering."""
        if operand.dtype not in _FP8:
            return torch.from_dlpack(operand.__dlpack__(stream=-1))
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
        if self._has_gpu:
            torch.cuda.empty_cache()
