"""Which of a target's typings can run with this machine's libraries."""

import os
import sys
from pathlib import Path

from ulpfuzz import _bridge
from ulpfuzz._declare import Declaration
from ulpfuzz._frameworks.base import NARROW_FLOATS, Framework

# The first input's dtype, the operands that have another, and why it cannot run, if it cannot.
CheckedTyping = tuple[str, dict[str, str], str]

_ADAPTERS = Path(__file__).resolve().parent / "adapters"


def _may_use_triton_interpreter(declaration: Declaration) -> bool:
    """Which functions a target reaches cannot be told, so every target beside Triton counts."""
    return (
        "triton" in sys.modules
        and os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "yes", "y")
        and declaration.framework not in ("numpy", "jax")
        and (declaration.module_file is None or declaration.module_file.parent != _ADAPTERS)
    )


def typings_of(declaration: Declaration, framework: Framework) -> list[CheckedTyping]:
    declared = {_bridge.dtype_name(key): why for key, why in declaration.unavailable.items()}
    is_interpreted = _may_use_triton_interpreter(declaration)

    def why_unavailable(spelling: str) -> str:
        dtype = _bridge.dtype_name(spelling)
        if is_interpreted and dtype in NARROW_FLOATS:
            return f"Triton's interpreter truncates or misrounds casts to {dtype}; use a GPU"
        return declared.get(dtype) or framework.why_unavailable(dtype)

    optional = [word.partition(":")[2] for word in declaration.optional_outputs if ":" in word]
    typings = []
    for dtype, operands in declaration.typings:
        reasons = map(why_unavailable, [dtype, *operands.values(), *optional])
        typings.append((dtype, operands, next(filter(None, reasons), "")))
    return typings
