"""The faults in docs/libraries.md, each shown without ulpfuzz.

Usage: python library_faults.py NAME [cuda|cpu]

Each function gives what a library computed beside the exact value. The exit status is 0 if all of
them are wrong, and 1 if one is right, as it may be in another version.
"""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

# What was computed, in which dtype, the result, and the exact value.
Evidence = Iterator[tuple[str, str, Any, Any]]

FORMATS = {"f16": (10, -14), "bf16": (7, -126), "f32": (23, -126), "f64": (52, -1022)}
ROWS = np.random.default_rng(0).uniform(0, 2, (256, 8))  # Of one sign, so that nothing cancels.


def no_result(error: Exception, expected: str) -> float:
    if expected not in str(error):
        raise error
    print(f"raises {type(error).__name__}: {str(error).splitlines()[0]}")
    return math.nan


def torch_scans(device: str) -> Evidence:
    import torch

    for name, dtype in [("f16", torch.float16), ("bf16", torch.bfloat16)]:
        x = torch.ones(4096, 2, dtype=dtype, device=device)
        yield "cumsum", name, x.cumsum(0)[-1, 0].item(), 4096
        yield "logcumsumexp", name, x.logcumsumexp(0)[-1, 0].item(), 1 + math.log(4096)
    x = torch.tensor([32768, 32768, -16384], dtype=torch.float16, device=device)
    yield "cumsum", "f16", x.cumsum(0)[-1].item(), 49152


def torch_long_softmax(device: str) -> Evidence:
    import torch

    x = torch.full([2**32 + 252], -math.inf, dtype=torch.float16, device=device)
    x[-1] = 0
    yield "softmax", "f16", x.softmax(0)[-1].item(), 1


def torch_many_rows(device: str) -> Evidence:
    import torch

    x = torch.zeros(2**31 + 64456, 2, dtype=torch.float16, device=device)
    labels = torch.zeros(len(x), dtype=torch.int64, device=device)
    try:
        loss = torch.nn.functional.cross_entropy(x, labels, reduction="none")[-1].item()
    except RuntimeError as error:
        loss = no_result(error, "illegal memory access")
    yield "cross_entropy", "f16", loss, math.log(2)


def torch_softplus(device: str) -> Evidence:
    import torch

    x = torch.tensor(20.5, dtype=torch.float64, device=device)
    yield "softplus", "f64", torch.nn.functional.softplus(x).item(), math.log1p(math.exp(20.5))


def torch_halves(device: str) -> Evidence:
    import torch

    labels = torch.zeros(256, dtype=torch.int64, device=device)
    functions: dict[str, Any] = {
        "rsqrt": lambda x: x[0].rsqrt(),
        "erf": lambda x: (x * 2**-13).erf(),
        "softmax": lambda x: x.softmax(0),
        "log_softmax": lambda x: x.log_softmax(1),
        "cross_entropy": lambda x: torch.nn.functional.cross_entropy(x, labels, reduction="none"),
    }
    for name, dtype in [("f16", torch.float16), ("bf16", torch.bfloat16)]:
        x = torch.tensor(ROWS, dtype=dtype, device=device)
        for op, function in functions.items():
            yield op, name, function(x).tolist(), function(x.double()).tolist()
    x = torch.zeros(65536, dtype=torch.float16, device=device)
    yield "log_softmax", "f16", x.log_softmax(0)[0].item(), -math.log(65536)
    x[:2], x[-1] = 32768, -16384
    yield "sum", "f16", x.sum().item(), 49152


def torch_large_layer_norm(device: str) -> Evidence:
    import torch

    row = torch.linspace(-1, 1, 4096, dtype=torch.float16, device=device)
    out = torch.nn.functional.layer_norm(row.repeat(1048584, 1), [4096])
    yield "layer_norm", "f16", out[-1].cpu(), out[0].cpu()


def torch_channels_last(device: str) -> Evidence:
    import torch

    x = torch.ones(1, 2, 4, 4, device=device).contiguous(memory_format=torch.channels_last)
    out = torch.nn.functional.avg_pool2d(x.requires_grad_(), 2, 1, 1)
    yield "avg_pool2d_grad", "f32", torch.autograd.grad(out.sum(), x)[0].cpu(), np.ones(x.shape)


def torch_half_steps(device: str) -> Evidence:
    import torch

    x = torch.ones(2, dtype=torch.bfloat16, device=device)
    yield "logsumexp", "bf16", x.logsumexp(0).item(), 1 + math.log(2)
    y, dy = (torch.tensor(ROWS.T / scale, device=device).bfloat16() for scale in (256, 1))
    wide_y, wide_dy = y.double(), dy.double()
    exact = wide_y * (wide_dy - (wide_y * wide_dy).sum(1, keepdim=True))
    got = torch.ops.aten._softmax_backward_data(dy, y, 1, y.dtype)
    yield "softmax_grad", "bf16", got.double().cpu(), exact.cpu()


def torch_tf32(device: str) -> Evidence:
    import torch

    x = torch.ones(27, 1, 1, 2, device=device)
    weight = torch.full((1, 1, 1, 2), 1 + 2**-12, device=device)
    yield "conv2d", "f32", torch.conv2d(x, weight).flatten()[0].item(), 2 + 2**-11


def torch_casts(device: str) -> Evidence:
    import torch

    x = torch.tensor(1 + 2**-8 + 2**-40, dtype=torch.float64, device=device)
    yield "cast", "bf16", x.bfloat16().item(), 1 + 2**-7


def jax_tf32(device: str) -> Evidence:
    import jax.numpy as jnp

    a = np.random.default_rng(0).normal(size=(256, 256)).astype("f4")
    yield "matmul", "f32", jnp.asarray(a) @ jnp.eye(256, dtype="f4"), a


def numpy_arange(device: str) -> Evidence:
    start, delta = np.float32(1), np.float32(1e-3)
    exact = float(start) + 9999 * float(delta)
    yield "arange", "f32", np.arange(start, 10.9995, delta, dtype="f4")[-1], exact


def cupy_subnormals(device: str) -> Evidence:
    import cupy
    import cupyx
    from cupyx.scipy import special

    tiny = cupy.asarray(np.array([2**-127, 2**-128], "f4"))
    low = cupy.array([-95, 0], "f4")
    yield "mul", "f32", (cupy.array(2**-126, "f4") * cupy.array(0.5, "f4")).item(), 2**-127
    names = ("log", "log1p", "expm1", "sqrt", "sin", "tanh")
    functions: dict[str, Any] = {name: (getattr(cupy, name), tiny) for name in names}
    for name in ("add", "subtract", "divide", "maximum"):
        functions[name] = (lambda x, name=name: getattr(cupy, name)(x[0], x[1]), tiny)
    functions["cumsum"] = (lambda x: x.cumsum(0), tiny)
    functions["max"] = (lambda x: x[::-1].max(), tiny)
    functions |= {"rsqrt": (cupyx.rsqrt, tiny), "erf": (special.erf, tiny)}
    functions |= {"exp": (cupy.exp, low), "softmax": (special.softmax, low)}
    functions |= {
        "power": (lambda x: 2.7**x, low),
        "softplus": (lambda x: cupy.logaddexp(x, 0), low),
    }
    for op, (function, x) in functions.items():
        yield op, "f32", function(x).get(), function(cupy.asarray(x.get().astype("f8"))).get()


def cupy_halves(device: str) -> Evidence:
    import cupy
    from cupyx.scipy import special

    x = cupy.asarray(ROWS.astype("f2"))
    for function in (cupy.sum, cupy.cumsum, special.softmax, special.log_softmax):
        yield function.__name__, "f16", function(x, 1).get(), function(x.astype("f8"), 1).get()
    yield "sum", "f16", cupy.array([32768, 32768, -16384], "f2").sum().item(), 49152


def cupy_large_cumsum(device: str) -> Evidence:
    import cupy

    yield "cumsum", "f16", cupy.ones((10984, 391023), "f2").cumsum(1)[0, :8].get(), range(1, 9)


def cupy_log(device: str) -> Evidence:
    import cupy

    yield "log", "f64", cupy.log(cupy.array(-2.5e-323)).item(), math.nan


def cupy_empty(device: str) -> Evidence:
    import cupy
    from cupyx.scipy import special

    for function in (special.softmax, special.log_softmax):
        try:
            size = function(cupy.empty(0, "f4"), 0).size
        except ValueError as error:
            size = no_result(error, "zero-size array")
        yield function.__name__, "f32", size, 0


def jax_on(device: str) -> Any:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", device)
    return jax


def jax_halves(device: str) -> Evidence:
    jax = jax_on(device)
    nn = jax.nn
    functions = {one.__name__: one for one in (nn.sigmoid, nn.silu, nn.softplus, nn.softmax)}
    functions |= {"log_softmax": nn.log_softmax, "gelu_tanh": nn.gelu}
    functions["gelu"] = lambda x: nn.gelu(x, approximate=False)
    functions["cumsum"] = lambda x: x.cumsum(1)
    functions["logcumsumexp"] = lambda x: jax.lax.cumlogsumexp(x, 1)
    for name, dtype in [("f16", "float16"), ("bf16", "bfloat16")]:
        x = jax.numpy.asarray(ROWS, dtype)
        for op, function in functions.items():
            yield op, name, function(x), function(x.astype("float64"))
    yield "log_softmax", "f16", nn.log_softmax(jax.numpy.zeros(65536, "f2"))[0], -math.log(65536)


def jax_log(device: str) -> Evidence:
    jnp = jax_on(device).numpy
    yield "log", "f16", jnp.log(jnp.float16(1.0107421875)), math.log(1.0107421875)


def jax_f16_arithmetic(device: str) -> Evidence:
    jnp = jax_on(device).numpy
    x = jnp.asarray(ROWS, "f2")
    yield "expm1", "f16", jnp.expm1(x / 16), jnp.expm1((x / 16).astype("f8"))
    yield "div", "f16", x / x[0, :1], x.astype("f8") / x[0, :1].astype("f8")


def jax_subnormals(device: str) -> Evidence:
    jnp = jax_on(device).numpy
    for name, x in [("f32", np.float32(2**-126)), ("f64", np.float64(2**-1022))]:
        yield "mul", name, jnp.multiply(x, x.dtype.type(0.5)), float(x) / 2
        yield "sqrt", name, jnp.sqrt(x / 4), math.sqrt(x / 4)


def jax_max(device: str) -> Evidence:
    jnp = jax_on(device).numpy
    yield "max", "f64", jnp.ones(4096).at[-1].set(math.nan).max(), math.nan


def numpy_halves(device: str) -> Evidence:
    x = np.ones((4096, 2), "f2")
    yield "sum", "f16", x.sum(0)[0], 4096
    yield "cumsum", "f16", x.cumsum(0)[-1, 0], 4096
    yield "logcumsumexp", "f16", np.logaddexp.accumulate(x)[-1, 0], 1 + math.log(4096)


def is_wrong(op: str, dtype: str, result: Any, right: Any) -> bool:
    """Rounding once from f32 gives at most 0.5002 ULP in f16, and library functions 4 in f32."""
    got, exact = (np.asarray(one).astype("f8").ravel() for one in (result, right))
    fraction_bits, least_exponent = FORMATS[dtype]
    with np.errstate(all="ignore"):
        exponents = np.maximum(np.floor(np.log2(abs(exact))), least_exponent)
        ulps = np.nan_to_num(
            abs(got - exact) / 2 ** (exponents - fraction_bits), nan=math.inf, posinf=math.inf
        )
    ulps[np.isnan(got) & np.isnan(exact)] = 0
    i = ulps.argmax()
    print(f"{op} {dtype}: {got[i]} for {exact[i]}, {ulps[i]:.4g} ULP off")
    return bool(ulps[i] > (0.505 if fraction_bits < 23 else 100))


def main(name: str, device: str = "cuda") -> int:
    verdicts = [is_wrong(*evidence) for evidence in globals()[name](device)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
