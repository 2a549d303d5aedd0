import contextlib
import functools
import sys
from typing import Any

import torch

from ulpfuzz._bridge import Operand
from ulpfuzz._frameworks import torch_allocators
from ulpfuzz._frameworks.base import NARROW_FLOATS, Call, Exported, Framework
from ulpfuzz._setting import Setting

_MANY = 1 << 30

# These cross as bytes, since only recent versions have them in DLPack.
_FP8 = {dtype: getattr(torch, NARROW_FLOATS[dtype], None) for dtype in ("f8e4m3", "f8e5m2")}
_NAMES_OF_FP8 = {dtype: name for name, dtype in _FP8.items()}


def _keep_compiling() -> None:
    """After eight forms torch.compile would fall back to eager code, which is not under test."""
    if (config := sys.modules.get("torch._dynamo.config")) is None:
        return
    for limit in ("cache_size_limit", "accumulated_cache_size_limit"):  # Every version has these.
        if getattr(config, limit, _MANY) < _MANY:
            setattr(config, limit, _MANY)


@functools.cache
def _stream_at(address: int, device: str) -> Any:
    if address == 0:
        return torch.cuda.default_stream(device)
    return torch.cuda.ExternalStream(address, device)


@functools.cache
def _stream_between_calls(device: str) -> Any:
    return torch.cuda.current_stream(device)


class _GpuCall:
    """Switches the stream and the allocator. `torch.cuda.stream` takes longer than a small op."""

    def __init__(self, call: Call, device: str) -> None:
        self._target = call.target
        self._before = _stream_between_calls(device)
        self._stream = _stream_at(call.stream, device)

    def __enter__(self) -> None:
        torch.cuda.set_stream(self._stream)
        if torch_allocators.switch is not None:
            torch_allocators.switch.begin_call(self._target)

    def __exit__(self, *error: object) -> None:
        if torch_allocators.switch is not None:
            torch_allocators.switch.end_call()
        torch.cuda.set_stream(self._before)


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

    def calling(self, call: Call) -> contextlib.AbstractContextManager[object]:
        _keep_compiling()
        if not self._has_gpu:
            return contextlib.nullcontext()
        return _GpuCall(call, self.setting.device)

    def recovers_from(self, error: BaseException, call: Call) -> bool:
        switch = torch_allocators.switch
        return switch is not None and switch.exempts_for(error, call.target)

    def wrap(self, operand: Operand) -> Any:
        """The call's stream is the current one, so the inputs need no further ordering."""
        if operand.dtype not in _FP8:
            return torch.from_dlpack(operand.capsule())
        return torch.from_dlpack(operand.bits().__dlpack__()).view(_FP8[operand.dtype])

    def dtype(self, name: str) -> Any:
        kind = {"f": "float", "i": "int", "u": "uint"}.get(name[0], "")
        return getattr(torch, NARROW_FLOATS.get(name, kind + name[1:]))

    def is_tensor(self, result: object) -> bool:
        return isinstance(result, torch.Tensor)

    def export(self, result: Any) -> Exported:
        if result.requires_grad or result.is_neg():
            result = result.detach().resolve_neg()
        name = _NAMES_OF_FP8.get(result.dtype)
        return torch.to_dlpack(result.view(torch.uint8) if name else result), name

    def empty_caches(self) -> None:
        if self._has_gpu:
            torch.cuda.empty_cache()
