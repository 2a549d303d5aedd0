"""Gives PyTorch the fenced allocator during a call, and its own allocator at all other times.

A pluggable allocator has no statistics, cannot tell cuDNN's benchmark how much memory is free, and
has no pools for CUDA graphs. A target that needs one of these keeps PyTorch's own allocator from
then on, and its outputs are reported as unfenced.

PyTorch's public function swaps allocators only before the first use, so this module sets the
variable behind that function. Each tensor remembers which allocator frees it.
"""

import ctypes
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ulpfuzz import _bridge
from ulpfuzz._trouble import with_causes

# c10::cuda::CUDACachingAllocator::allocator, which PyTorch's extensions read too.
_CURRENT_ALLOCATOR = "_ZN3c104cuda20CUDACachingAllocator9allocatorE"

_UNSUPPORTED = re.compile(r"(pluggable|Allocator)( allocator)? does not (yet )?support")


class Switch:
    """Must be made before PyTorch has used the GPU."""

    def __init__(self, torch: Any) -> None:
        library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libc10_cuda.so"))
        self._current = ctypes.c_void_p.in_dll(library, _CURRENT_ALLOCATOR)
        self._native = self._current.value
        memory = torch.cuda.memory
        names = ("ulpfuzz_torch_allocate", "ulpfuzz_torch_release")
        memory.change_current_allocator(memory.CUDAPluggableAllocator(_bridge.__file__, *names))
        self._fenced = self._current.value
        self._current.value = self._native
        self._target: str | None = None  # Whose call is under way.
        self._exempt: set[str] = set()

        # A graph would raise nothing, and then replay on memory that has been given to others.
        graph = torch.cuda.CUDAGraph
        graph.capture_begin = self._with_native_allocator(graph.capture_begin)
        for name in dir(torch._C):  # torch.compile's graphs. The names differ between versions.
            if name.startswith("_cuda_beginAllocate"):
                setattr(torch._C, name, self._with_native_allocator(getattr(torch._C, name)))

    def _with_native_allocator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            if self._target is not None:
                self._exempt.add(self._target)
            self._current.value = self._native
            return function(*arguments, **keywords)

        return wrapper

    def begin_call(self, target: str) -> None:
        self._target = target
        self._current.value = self._native if target in self._exempt else self._fenced

    def end_call(self) -> None:
        self._target = None
        self._current.value = self._native

    def exempts_for(self, error: BaseException, target: str) -> bool:
        """True if the error is a limit of the fenced allocator, which the target now leaves."""
        is_limit = any(_UNSUPPORTED.search(str(cause)) for cause in with_causes(error))
        if not is_limit or target in self._exempt:
            return False
        self._exempt.add(target)
        return True


switch: Switch | None = None
