"""Writes the table of PyTorch's ops for the plugins `torch` and `torch_compile`, from `op_db`.

    .venv/bin/python tools/torch_table/write.py [ENTRY...]

ENTRY is a glob over the names in `op_db`. The script adds a row for each new op that ulpfuzz can
trace, and prints why each other entry is left out. A row that exists keeps its call and its
operands, because stored cases depend on them. Only its outline and its dtypes are made again.
"""

import argparse
import dataclasses
import fnmatch
import json
import math
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(Path(os.environ.get("ULPFUZZ_BUILD", ROOT / "build")) / "python"))

import torch  # noqa: E402
from operands import Generaliser  # noqa: E402
from samples import Call, calls_of, read_op_db  # noqa: E402

from ulpfuzz._declare import word_of  # noqa: E402
from ulpfuzz._reference.operands import operands_of  # noqa: E402
from ulpfuzz._reference.outline import outline_of  # noqa: E402
from ulpfuzz._reference.probing import Prober  # noqa: E402
from ulpfuzz._reference.refusals import depends_on_inputs  # noqa: E402
from ulpfuzz._reference.rules.table import DTYPE_NAMES  # noqa: E402
from ulpfuzz._reference.tracing import Gradients, Trace, cause_of  # noqa: E402
from ulpfuzz.adapters._torch_ops import TABLE, Row, read_table  # noqa: E402

_FLOATS = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
_MOST_VALUES = 8  # Of one attribute.
_MOST_SAMPLES_TRIED = 24
_HIGHEST_USEFUL_RANK = 4  # More axes than these make a sample no better.

# The entries that look testable and are not. PyTorch does not check what they require.
_LEFT_OUT = {
    "searchsorted|bucketize": "its edges must be sorted",
    ".*max_unpool.d": "its indices must come from a max pool",
    ".*dropout.*": "it is random, unless it drops nothing or everything",
    "native_.*_norm": "the dtype of its statistics depends on the device",
    r"_.*|torch\..*": "it is an operator, or is not public",
}


def name_of(entry: Any) -> str:
    """The prefix keeps these apart from the built-in ops, and from a user's."""
    words = entry.full_name.removeprefix("nn.functional.").lower()
    return "torch_" + re.sub(r"[^a-z0-9]+", "_", words).strip("_")


def _best_first(calls: Sequence[Call]) -> list[Call]:
    """The best has the most tensors, indices, and no broadcast axes."""

    def merit(call: Call) -> tuple[int, ...]:
        tensors = call.tensors().values()
        shapes = [one.shape for one in tensors]
        ones = sum(shape.count(1) for shape in shapes) if len(shapes) > 1 else 0
        return (
            sum(map(bool, shapes)),
            any(not one.is_floating_point() for one in tensors),
            -ones,
            sum(min(len(shape), _HIGHEST_USEFUL_RANK) for shape in shapes),
            sum(value not in (None, 0, 1) for value in call.literals().values()),
        )

    usable = [one for one in calls if all(map(torch.numel, one.tensors().values()))]
    return sorted(usable, key=merit, reverse=True)[:_MOST_SAMPLES_TRIED]


def _traced(row: Row, backward: bool = False) -> Trace:
    """With the first value of each attribute. Raises if the tracer does not take that."""
    operands = operands_of(row.reference)
    prober = Prober(operands)
    lengths = prober.first_lengths()
    traced = prober.trace(lengths)
    if traced is not None and backward:
        results = traced.outputs[: len(traced.outputs) - len(traced.updated)]
        of = [i for i, one in enumerate(results) if one.dtype.is_floating_point]
        by = [i for i, one in enumerate(operands.inputs) if one.key in row.backward]
        traced = prober.trace(lengths, gradients=Gradients(of, by))
    if traced is None:
        raise prober.error or ValueError
    traced.text()  # Some steps are written only now.
    return traced


def _form_of(row: Row) -> object:
    """What all the cases of an op must share. It is None if the tracer does not take the row."""
    try:
        traced = _traced(row)
        if row.backward:
            _traced(row, backward=True)
    except Exception:
        return None
    return [one.dtype.is_floating_point for one in traced.outputs], traced.updated, traced.views


def _values_of(key: str, call: Call, calls: Sequence[Call]) -> list[Any]:
    """An argument's default and its samples. Whole numbers beside floats become floats."""
    values = [own[key] for own in map(Call.literals, [call, *calls]) if key in own]
    # A word that all samples share, such as mode="bilinear", is what the entry is about.
    if key in call.defaults and not (isinstance(values[0], str) and len(set(values)) == 1):
        values.insert(0, call.defaults[key])
    if all(type(one) in (int, float) and math.isfinite(one) for one in values):
        is_real = any(isinstance(one, float) for one in values)
        values = [float(one) if is_real else one for one in values]
    by_word: dict[str, Any] = {}
    for value in values:
        by_word.setdefault(word_of(value), value)
    return list(by_word.values())


def _row_of(name: str, call: Call, calls: Sequence[Call], notes: list[str]) -> Row:
    own = Generaliser(call)

    def row_with(attributes: dict[str, list[Any]], backward: list[str]) -> Row:
        parameters = {**dict(own.inputs(attributes)), **attributes}
        return Row(name, call.source(own.written_out(attributes)), parameters, backward, {})

    # This comes first, because some of the ops that cannot be traced crash on other shapes.
    traced = _traced(row_with({}, []))
    if not depends_on_inputs(traced.script, traced.outputs):
        raise ValueError("its result does not depend on the values of its inputs")
    own.find_gradients()
    own.find_dimensions()
    own.find_kinds()
    _traced(row_with({}, []))
    backward = own.backward
    try:
        _traced(row_with({}, backward), backward=bool(backward))
    except Exception as error:
        notes.append(f"forward only: {_reason(error)}")
        backward = []
    form = _form_of(row_with({}, backward))
    attributes = {}
    for key in own.literals:
        values = _values_of(key, call, calls)
        taken = [
            one
            for one in (values if len(values) > 1 else [])
            if own.takes_literal(key, one) and _form_of(row_with({key: [one]}, backward)) == form
        ]
        # A negative `eps` would make most results NaN.
        taken = [one for one in taken if own.is_finite_with(key, one)] or taken
        own.literals[key] = taken[0] if taken else own.literals[key]
        if len(taken) > 1:
            attributes[key] = taken[:_MOST_VALUES]
    return row_with(attributes, backward)


def _reason(error: BaseException) -> str:
    return re.split(r"[;\n]", str(cause_of(error)))[0][:120]


def new_row(entry: Any, notes: list[str]) -> Row:
    """Raises an exception that says why the entry is left out."""
    for pattern, reason in _LEFT_OUT.items():
        if re.fullmatch(pattern, entry.name):
            raise ValueError(reason)
    dtypes = [one for one in (torch.float32, torch.int32) if entry.supports_dtype(one, "cpu")]
    calls = list(calls_of(entry, dtypes[0])) if dtypes else []
    first_error: Exception | None = None
    for call in _best_first(calls):
        try:
            return _row_of(name_of(entry), call, calls, notes)
        except Exception as error:
            first_error = first_error or error
    raise first_error or ValueError("no sample has only real tensors and plain values")


def _dtypes_of(entry: Any, row: Row, device: str) -> list[str]:
    first = operands_of(row.reference).inputs[0]
    if not first.is_float:
        return first.kinds[:1]
    has = (
        entry.supported_backward_dtypes(device) if row.backward else entry.supported_dtypes(device)
    )
    return [DTYPE_NAMES[one] for one in _FLOATS if one in has]


def completed(entry: Any, row: Row) -> Row:
    bare = dataclasses.replace(row, outline=None)
    operands = operands_of(bare.reference)
    by = [i for i, one in enumerate(operands.inputs) if one.key in row.backward]
    unused = [by[i] for i in _traced(bare, backward=True).without_gradient] if by else []
    outline = dataclasses.replace(outline_of(bare.reference, operands), unused=unused)
    dtypes = {device: _dtypes_of(entry, bare, device) for device in ("cpu", "cuda")}
    return dataclasses.replace(bare, dtypes=dtypes, outline=dataclasses.asdict(outline))


def _rows(globs: Sequence[str], old: dict[str, Row]) -> Iterator[Row]:
    calls = {(row.call, str(row.parameters)): row.name for row in old.values()}
    for entry in read_op_db():
        if not any(fnmatch.fnmatchcase(entry.full_name, glob) for glob in globs):
            continue
        torch.manual_seed(0)
        notes: list[str] = []
        try:
            row = completed(entry, old.get(name_of(entry)) or new_row(entry, notes))
            if (same := calls.setdefault((row.call, str(row.parameters)), row.name)) != row.name:
                raise ValueError(f"it is the same call as {same}")
            yield row
        except Exception as error:
            if name_of(entry) in old:
                raise
            notes = [f"left out: {_reason(error)}"]
        for note in notes[-1:]:
            print(f"{entry.full_name}: {note}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("entries", nargs="*", default=["*"], metavar="ENTRY")
    parser.add_argument("--table", type=Path, default=TABLE, help="the file to extend or create")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    old = {row.name: row for row in (read_table(options.table) if options.table.exists() else [])}
    rows = old | {row.name: row for row in _rows(options.entries, old)}
    lines = (json.dumps(dataclasses.asdict(rows[name])) + "\n" for name in sorted(rows))
    options.table.write_text("".join(lines))
    print(f"{len(rows)} ops, {sum(bool(row.backward) for row in rows.values())} with gradients")


if __name__ == "__main__":
    main()
