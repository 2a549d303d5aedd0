"""The steps of each ATen op. Importing this fills the tables in table.py."""

from ulpfuzz._reference.rules import (
    adaptive,
    angles,
    bits,
    draws,
    folds,
    indexing,
    moves,
    norms,
    pointwise,
    sorting,
    windows,
)

__all__ = [
    "adaptive",
    "angles",
    "bits",
    "draws",
    "folds",
    "indexing",
    "moves",
    "norms",
    "pointwise",
    "sorting",
    "windows",
]
