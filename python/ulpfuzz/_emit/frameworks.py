"""How a reproducer moves tensors to and from each framework, as source text."""

from typing import NamedTuple

from ulpfuzz._frameworks.base import NARROW_FLOATS

_TORCH = """
import torch

def load(bits, dtype):
    return torch.from_numpy(bits.view(f"i{bits.itemsize}")).view(dtype).to("DEVICE")

def view(flat, shape, strides, start):
    return flat.as_strided(shape, strides, start)

def contents(tensor):
    return tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
"""

_CUPY = """
import cupy

def load(bits, dtype):
    return cupy.asarray(bits.view(dtype))

def view(flat, shape, strides, start):
    steps = [stride * flat.itemsize for stride in strides]
    return cupy.lib.stride_tricks.as_strided(flat[start:], shape, steps)

def contents(tensor):
    return cupy.asnumpy(tensor).tobytes()
"""

_JAX = """
import jax

def load(bits, dtype):
    return jax.device_put(bits.view(dtype), jax.devices("DEVICE")[0])

def contents(tensor):
    return np.asarray(tensor).tobytes()
"""

_NUMPY = """
def load(bits, dtype):
    return bits.view(dtype)

def view(flat, shape, strides, start):
    return host_view(flat, shape, strides, start)

def contents(tensor):
    return np.asarray(tensor).tobytes()
"""


class Dialect(NamedTuple):
    library: str
    parts: str
    wait: str  # For the call's work, with `{}` for its first output.

    def dtype(self, name: str) -> str:
        kind = {"f": "float", "i": "int", "u": "uint"}.get(name[0], "")
        spelled = NARROW_FLOATS.get(name, kind + name[1:])
        if self.library == "torch":
            return f"torch.{spelled}"
        return f"ml_dtypes.{spelled}" if name in NARROW_FLOATS else f"np.{spelled}"


def dialect_of(framework: str, device: str) -> Dialect:
    """A target of any other framework gets NumPy's or CuPy's arrays, which speak DLPack."""
    on_gpu = device == "cuda"
    if framework == "torch":
        return Dialect(
            "torch", _TORCH.replace("DEVICE", device), "torch.cuda.synchronize()" * on_gpu
        )
    if framework == "jax":
        return Dialect("jax", _JAX.replace("DEVICE", device), "jax.block_until_ready({})")
    if on_gpu:
        return Dialect("cupy", _CUPY, "cupy.cuda.Device().synchronize()")
    return Dialect("numpy", _NUMPY, "")
