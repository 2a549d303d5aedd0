"""A differential precision and correctness fuzzer for GPU kernels.

@ulpfuzz.target("softmax", framework="torch", dtypes=["f16", "f32"])
def mine(x, axis):
    return my_extension.softmax(x, axis)

`ulpfuzz run --plugin FILE.py` fuzzes the targets in a file, and `ulpfuzz.check` one in a test.
"""

from ulpfuzz._check import CheckFailed, NoVerdict, UsageError, check
from ulpfuzz._declare import Declined, target
from ulpfuzz._setting import stream

__all__ = ["CheckFailed", "Declined", "NoVerdict", "UsageError", "check", "stream", "target"]
