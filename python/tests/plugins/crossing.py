"""Targets that show how tensors reach the framework that FRAMEWORK names, and come back."""

import importlib
import os

import ulpfuzz
from ulpfuzz import _frameworks, _setting

NAME = os.environ["FRAMEWORK"]
library = importlib.import_module("jax.numpy" if NAME == "jax" else NAME)
DTYPES = "f64,f32,f16,bf16,i8,u8,i32,i64" + ("" if NAME == "cupy" else ",f8e4m3,f8e5m2")
WIDEST = {"strides": True, "negative_strides": True, "offsets": True, "empty": True}

binding = _frameworks.get(NAME, _setting.current)
addresses = []


def address_of(tensor):
    if NAME == "torch":
        return tensor.data_ptr()
    if NAME == "jax":
        return tensor.unsafe_buffer_pointer()
    return tensor.data.ptr if NAME == "cupy" else tensor.ctypes.data


def wrap(operand, wrap=binding.wrap):
    addresses.append(operand.address)
    return wrap(operand)


binding.wrap = wrap


@ulpfuzz.target(
    "cumsum",
    framework=NAME,
    dtypes=DTYPES,
    accepts=lambda x, axis: x.shape[axis] < 2,
    overwrites=[] if NAME == "jax" else ["x"],
    **WIDEST,
)
def itself(x, axis):
    """A scan of one term. The result counts as fenced only if it was not copied either way."""
    assert 0 in x.shape or address_of(x) == addresses[-1]
    return x


@ulpfuzz.target("add", framework="dlpack", dtypes="i32", same_shapes_only=True)
def by_dlpack(a, b):
    return library.from_dlpack(a) + library.from_dlpack(b)
