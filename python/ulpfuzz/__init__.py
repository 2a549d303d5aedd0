"""A differential precision and correctness fuzzer for GPU kernels.

@ulpfuzz.target("softmax", framework="torch", dtypes=["f16", "f32"])
def mine(x, axis):
    return my_extension.softmax(x, axis)

`ulpfuzz run --plugin FILE.py` fuzzes the targets in a file, and `ulpfuzz.check` one in a test.
`@ulpfuzz.reference` defines an op by a PyTorch function, and `@ulpfuzz.op` by a formula.
"""

from ulpfuzz import formula
from ulpfuzz._check import CheckFailed, NoVerdict, UsageError, check
from ulpfuzz._declare import Declined, target
from ulpfuzz._op import op
from ulpfuzz._reference import reference
from ulpfuzz._setting import stream
from ulpfuzz._trace import FormulaError

__all__ = [
    "CheckFailed",
    "Declined",
    "FormulaError",
    "NoVerdict",
    "UsageError",
    "check",
    "formula",
    "op",
    "reference",
    "stream",
    "target",
]
