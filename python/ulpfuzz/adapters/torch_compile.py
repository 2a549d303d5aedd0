"""PyTorch's functions, each compiled by `torch.compile` with its default backend."""

import functools
import types
from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.exc import Unsupported

from ulpfuzz._declare import Declined
from ulpfuzz.adapters._torch_built_in import declare_built_in_ops
from ulpfuzz.adapters._torch_ops import declare_own_ops

# The last two read a tensor's value or call autograd, which no graph can hold.
ABSENT = ("swiglu", "prob_cross_entropy", "cross_entropy_grad", "arange", "logcumsumexp_grad")

# A compilation takes seconds. The first shape gets a static kernel, and the others mostly share
# dynamic ones.
_MAX_SHAPES = 4


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*inputs: Any, **attributes: Any) -> Any:
        return function(*inputs, **attributes)

    @functools.cache
    def compiled() -> Any:
        # Dynamo keeps its graphs, and which extents it has seen vary, with a function's code and
        # name. So each op gets its own.
        code = call.__code__.replace(co_name=f"call_{id(function)}")
        own = types.FunctionType(code, call.__globals__, closure=call.__closure__)
        return torch.compile(own, fullgraph=True)

    def run(*inputs: Any, **attributes: Any) -> Any:
        try:
            return compiled()(*inputs, **attributes)
        except Unsupported as error:  # Without fullgraph, eager code would run instead.
            reason = str(error).strip().partition("\n")[0]
            raise Declined(f"torch.compile cannot capture it: {reason}") from None

    return run


declare_built_in_ops("torch_compile", _compiled, ABSENT, max_shapes=_MAX_SHAPES)
declare_own_ops("torch_compile", _compiled, max_shapes=_MAX_SHAPES)
