"""The steps of each ATen op. Importing this fills the tables in table.py."""

from ulpfuzz._reference.rules import (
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
