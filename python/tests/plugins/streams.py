"""Square roots on each kind of stream. The names say which are sound."""

import cupy
import torch

import ulpfuzz

SIDE = torch.cuda.Stream()


def sqrt_target(function, name=None, framework="torch", **settings):
    name = name or function.__name__
    return ulpfuzz.target("sqrt", framework=framework, name=name, **settings)(function)


def on(stream, x):
    with torch.cuda.stream(stream):
        return torch.sqrt(x)


@sqrt_target
def own_stream(x):
    return on(SIDE, x)


@sqrt_target
def own_stream_awaited(x):
    result = on(SIDE, x)
    SIDE.synchronize()
    return result


@sqrt_target
def never_joined(x, out):
    SIDE.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(SIDE):
        torch.cuda._sleep(1 << 20)
        torch.sqrt(x, out=out)


@sqrt_target
def after_many_temporaries(x):
    for _ in range(40):
        torch.empty_like(x)
    return on(SIDE, x)


@sqrt_target
def default_stream(x):
    """As an extension's `<<<>>>` between two of PyTorch's own kernels."""
    torch.cuda._sleep(1 << 18)
    return on(torch.cuda.default_stream(), x.clone()).clone()


@sqrt_target
def default_stream_and_wrong(x):
    return default_stream(x) * 1.01


@sqrt_target
def sound_fork_and_join(x):
    SIDE.wait_stream(torch.cuda.current_stream())
    result = on(SIDE, x)
    torch.cuda.current_stream().wait_stream(SIDE)
    return result


@sqrt_target
def sound_synchronising(x):
    torch.cuda.synchronize()
    result = on(SIDE, x)
    torch.cuda.synchronize()
    return result


def by_dlpack(x):
    """As a library that has a stream of its own, and hands back a bare capsule."""
    return torch.to_dlpack(on(SIDE, torch.from_dlpack(x.__dlpack__())))


def own_cupy_stream(x):
    with cupy.cuda.Stream(non_blocking=True):
        return cupy.sqrt(x)


FLUSHES = {"subnormals": "flush"}
sqrt_target(default_stream, "sound_declared", default_stream=True)
sqrt_target(default_stream_and_wrong, "declared_and_wrong", default_stream=True)
sqrt_target(own_stream, "declared_but_own_stream", default_stream=True)
sqrt_target(by_dlpack, "sound_by_dlpack", "dlpack")
sqrt_target(own_cupy_stream, framework="cupy", budget=FLUSHES)
sqrt_target(
    lambda x: cupy.sqrt(x), "sound_declared_cupy", "cupy", budget=FLUSHES, default_stream=True
)
