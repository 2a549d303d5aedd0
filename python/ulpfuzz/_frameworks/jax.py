import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import jax

from ulpfuzz._bridge import Operand
from ulpfuzz._frameworks.base import Call, Exported, Framework, is_timing, numpy_dtype


class Binding(Framework):
    """It works on streams of its own, so the call waits for its result, unless it is timed."""

    # It takes only compact strides, and would copy what is not aligned.
    lacks = ("strides", "negative_strides", "offsets", "in_place")
    compiles = True
    is_immutable = True

    def device_for(self, declared: str | None) -> str:
        has_gpu = self.setting.kind == "cuda" and jax.default_backend() != "cpu"
        if declared == "cuda" == self.setting.kind and not has_gpu:
            raise ValueError("it needs the GPU, which this JAX cannot use; install its CUDA plugin")
        return declared or ("cuda" if has_gpu else "cpu")

    @functools.cached_property
    def _device(self) -> Any:
        return jax.local_devices(backend=self.setting.kind)[self.setting.ordinal]

    @contextlib.contextmanager
    def calling(self, call: Call) -> Iterator[None]:
        """Without x64 it narrows 64-bit inputs, and with it ordinary f32 code gives f64."""
        operands = (*call.inputs, *call.outputs)
        before = jax.config.jax_enable_x64
        jax.config.update("jax_enable_x64", before or any(one.itemsize == 8 for one in operands))
        try:
            with jax.default_device(self._device):  # For results that are made from no array.
                yield
        finally:
            jax.config.update("jax_enable_x64", before)

    def wrap(self, operand: Operand) -> Any:
        return jax.dlpack.from_dlpack(operand)

    def dtype(self, name: str) -> Any:
        return numpy_dtype(name)

    def is_tensor(self, result: object) -> bool:
        return isinstance(result, jax.Array)

    def export(self, result: Any) -> Exported:
        if is_timing() and self.setting.kind == "cuda":
            return super().export(result)  # The call's stream waits, and the host need not.
        return result.block_until_ready().__dlpack__(), None
