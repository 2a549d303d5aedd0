"""JAX, outside any `jit` of the caller's."""

import jax
import jax.numpy as jnp

from ulpfuzz.adapters import Functions, declare, shared_functions

ABSENT = ("swiglu", "cross_entropy", "prob_cross_entropy", "cross_entropy_grad")

FUNCTIONS: Functions = {
    **shared_functions(jnp),
    "rsqrt": jax.lax.rsqrt,
    "erf": jax.lax.erf,
    "sigmoid": jax.nn.sigmoid,
    "silu": jax.nn.silu,
    "softplus": jax.nn.softplus,
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "gelu_tanh": jax.nn.gelu,
    "logcumsumexp": jax.lax.cumlogsumexp,
    "softmax": jax.nn.softmax,
    "log_softmax": jax.nn.log_softmax,
}

# It compiles for each shape, which takes far longer than a case.
declare("jax", FUNCTIONS, ["f64", "f32", "f16", "bf16"], max_shapes=1024)
