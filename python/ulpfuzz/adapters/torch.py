"""PyTorch in eager mode."""

from ulpfuzz.adapters._torch_built_in import declare_built_in_ops
from ulpfuzz.adapters._torch_ops import declare_own_ops

ABSENT = ("swiglu", "prob_cross_entropy", "cross_entropy_grad")

declare_built_in_ops("torch", lambda function: function, ABSENT)
declare_own_ops("torch", None)
