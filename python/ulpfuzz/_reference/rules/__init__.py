"""The steps of each ATen op. Importing this fills the tables in table.py."""

from ulpfuzz._reference.rules import folds, indexing, moves, norms, pointwise, windows

__all__ = ["folds", "indexing", "moves", "norms", "pointwise", "windows"]
