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

_SETTINGS: dict[str, Any] = {
    # By default the compiler would go dynamic at the second shape, which a replay never reaches.
    "variants": {"dynamic": [True, False]},
    "max_shapes": 4,  # A compilation takes seconds.
}


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*inputs: Any, **attributes: Any) -> Any:
        return function(*inputs, **attributes)

    @functools.cache
    def compiled(dynamic: bool) -> Any:
        # Dynamo keeps its graphs with a function's code, so each op and variant gets its own.
        code = call.__code__.replace(co_name=f"call_{id(function)}_{dynamic}")
        own = types.FunctionType(code, call.__globals__, closure=call.__closure__)
        return torch.compile(own, fullgraph=True, dynamic=dynamic)

    def run(*inputs: Any, dynamic: bool, **attributes: Any) -> Any:
        try:
            return compiled(dynamic)(*inputs, **attributes)
        except Unsupported as error:  # Without fullgraph, eager code would run instead.
            reason = str(error).strip().partition("\n")[0]
            raise Declined(f"torch.compile cannot capture it: {reason}") from None

    return run


declare_built_in_ops("torch_compile", _compiled, ABSENT, **_SETTINGS)
declare_own_ops("torch_compile", _compiled, **_SETTINGS)
