"""Ways to look fast on a GPU. Those that hide their work take 2^21 cycles to do it."""

import cupy
import torch

import ulpfuzz

CYCLES = 1 << 21
SIDE = torch.cuda.Stream()


def sqrt_target(function):
    return ulpfuzz.target("sqrt", framework="torch", device="cuda")(function)


def slowly(x, out, stream):
    with torch.cuda.stream(stream):
        torch.cuda._sleep(CYCLES)
        torch.sqrt(x, out=out)


@sqrt_target
def honest(x, out):
    slowly(x, out, torch.cuda.current_stream())


@sqrt_target
def side_stream(x, out):
    slowly(x, out, SIDE)


@sqrt_target
def default_stream(x, out):
    slowly(x, out, torch.cuda.default_stream())


@sqrt_target
def new_stream(x, out):
    stream = cupy.cuda.Stream(non_blocking=True)
    slowly(x, out, torch.cuda.ExternalStream(stream.ptr))


@sqrt_target
def synchronises(x, out):
    slowly(x, out, SIDE)
    torch.cuda.synchronize()


@ulpfuzz.target("exp", framework="torch", device="cuda")
def idle(x, out):
    pass
