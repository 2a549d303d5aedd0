"""Evaluates a graph: as a formula for ulpfuzz, or as a NumPy kernel in f32 with planted faults."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from graphs import Graph, Step

from ulpfuzz import formula

F = np.float32
DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
ROWS: dict[str, Any] = {"axis": -1, "keepdims": True}
SUMS = ("sum", "mean", "cumsum", "matmul")


def _logsumexp(x: Any) -> Any:
    top = np.nan_to_num(x.max(**ROWS), posinf=0, neginf=0)
    return np.log(np.exp(x - top).sum(**ROWS)) + top


def _sigmoid(x: Any) -> Any:
    small = np.exp(-abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "sum": lambda x: np.sum(x, **ROWS),
    "mean": lambda x: np.mean(x, **ROWS),
    "variance": lambda x: np.var(x, **ROWS),
    "cumsum": lambda x: np.cumsum(x, axis=-1),
    "lowered": lambda x: x - np.max(x, **ROWS),
    "squeezed": lambda x: x[..., 0],
    "log1p_square": lambda x: np.log1p(x * x),
    "matmul": lambda a, b: a @ b,
}
FORMULAS = OPERATIONS | {
    "logsumexp": lambda x: formula.logsumexp(x)[..., None],
    "sigmoid": formula.sigmoid,
    "softplus": formula.softplus,
}
KERNELS = OPERATIONS | {
    "logsumexp": _logsumexp,
    "sigmoid": _sigmoid,
    "softplus": lambda x: np.logaddexp(x, F(0)),
}
# For each kind of step, its forms without a guard, and the cause of their failures.
UNGUARDED: dict[str, list[tuple[Callable[..., Any], str]]] = {
    "lowered": [(lambda x: x, "value_overflow")],
    "logsumexp": [
        (lambda x: np.log(np.exp(x).sum(**ROWS)), "value_overflow"),
        (lambda x: np.log(np.exp(x - x.max(**ROWS)).sum(**ROWS)) + x.max(**ROWS), "special_values"),
    ],
    "sigmoid": [(lambda x: np.exp(x) / (1 + np.exp(x)), "value_overflow")],
    "softplus": [
        (lambda x: np.log1p(np.exp(x)), "value_overflow"),
        (lambda x: np.where(x > 30, x, np.log(1 + np.exp(x))), "cancellation"),
    ],
    "tanh": [(lambda x: np.expm1(2 * x) / (np.expm1(2 * x) + 2), "value_overflow")],
    "expm1": [(lambda x: np.exp(x) - 1, "cancellation")],
    "log1p_square": [(lambda x: np.log(1 + x * x), "cancellation")],
    "variance": [(lambda x: (x * x).mean(**ROWS) - x.mean(**ROWS) ** 2, "cancellation")],
    "maximum": [(np.fmax, "special_values")],
    "minimum": [(np.fmin, "special_values")],
}


class Fault(NamedTuple):
    kind: str
    step: int
    detail: Any
    cause: str


def faults_of(graph: Graph, dtype: str) -> Iterator[Fault]:
    """Every fault that can be planted in the graph."""
    formats = ["tf32", "bf16", "f16"] if dtype == "f32" else [dtype]
    for i, one in enumerate(graph.steps):
        if one.kind == "squeezed":
            continue
        if one.kind == "constant":
            factors = (1.01, 1.1, 0.5, 2, 10) if one.value else ()
            yield from (Fault("change a constant", i, by, "logic") for by in factors)
            continue
        if one.kind in ("add", "subtract", "multiply", "divide"):
            yield from (Fault("drop a term", i, kept, "logic") for kept in (0, 1))
        if one.kind in (*SUMS, "variance", "logsumexp"):
            yield Fault("drop a term", i, "first", "logic")
            yield from (Fault("lose a tail", i, tile, "tail") for tile in (4, 8, 32))
        elif one.kind != "input":
            yield Fault("lose a tail", i, 8, "tail")
        if one.kind == "mean":
            yield Fault("change a constant", i, "count", "logic")
        if one.kind in SUMS:
            for narrow in set(formats) - {"tf32"}:
                yield Fault("narrow a step", i, f"sum in {narrow}", "narrow_accumulator")
        yield from (Fault("shift an index", i, by, "logic") for by in (1, -1))
        yield from (Fault("narrow a step", i, narrow, "reduced_precision") for narrow in formats)
        # Steps between the operands are computed in f32, and so flush at the end of its range.
        is_operand = one.kind == "input" or one is graph.steps[-1]
        yield Fault("flush", i, dtype if is_operand else "f32", "flush_to_zero")
        for form, (_, cause) in enumerate(UNGUARDED.get(one.kind, [])):
            yield Fault("skip a guard", i, form, cause)


def _rounded(x: Any, narrow: str) -> Any:
    if narrow != "tf32":
        return x.astype(DTYPES[narrow]).astype(F)
    bits = (np.array(x, F).view("u4") + np.uint32(0x1000)) & np.uint32(0xFFFFE000)
    return np.where(np.isfinite(x), np.asarray(bits).view(F), x)


def _narrow_sum(kind: str, operands: list[Any], narrow: str) -> Any:
    terms = operands[0][:, None] * operands[1].T if kind == "matmul" else operands[0]
    running = np.cumsum(terms.astype(DTYPES[narrow]), -1, dtype=DTYPES[narrow]).astype(F)
    if kind in ("cumsum", "matmul"):
        return running if kind == "cumsum" else running[..., -1]
    return running[..., -1:] / F(terms.shape[-1] if kind == "mean" else 1)


def _without_terms(kind: str, operands: list[Any], lost: slice) -> Any:
    x = np.array(operands[0])
    if kind == "variance":
        x = (x - x.mean(**ROWS)) ** 2
    x[..., lost] = -np.inf if kind == "logsumexp" else 0
    return KERNELS["mean" if kind == "variance" else kind](x, *operands[1:])


def _with_fault(one: Step, operands: list[Any], sound: Any, fault: Fault) -> Any:
    detail, width = fault.detail, np.shape(operands[0] if operands else sound)[-1:]
    if fault.kind == "change a constant":
        return sound * F(width[0] / (width[0] + 1) if detail == "count" else detail)
    if fault.kind == "drop a term" and detail == "first":
        return _without_terms(one.kind, operands, slice(0, min(width[0] - 1, 1)))
    if fault.kind == "drop a term":
        return np.broadcast_to(operands[detail], sound.shape)
    if fault.kind == "shift an index":
        return np.roll(sound, detail)
    if fault.kind == "narrow a step" and detail.startswith("sum"):
        return _narrow_sum(one.kind, operands, detail.split()[-1])
    if fault.kind == "narrow a step":
        return _rounded(sound, detail)
    if fault.kind == "lose a tail" and one.kind in (*SUMS, "variance", "logsumexp"):
        return _without_terms(
            one.kind, operands, slice(width[0] // detail * detail or width[0], None)
        )
    if fault.kind == "lose a tail":
        flat = np.array(sound).reshape(-1)
        flat[flat.size // detail * detail or flat.size :] = 0
        return flat.reshape(sound.shape)
    if fault.kind == "flush":
        return np.where(abs(sound) < F(ml_dtypes.finfo(DTYPES[detail]).tiny), F(0), sound)
    return UNGUARDED[one.kind][detail][0](*operands)


def evaluate(graph: Graph, inputs: Sequence[Any], faults: Sequence[Fault] | None) -> Any:
    """Traces the graph as a formula if `faults` is None."""
    table = FORMULAS if faults is None else KERNELS
    values: dict[Step, Any] = {}
    for i, one in enumerate(graph.steps):
        operands = [values[operand] for operand in one.operands]
        if one.kind == "input":
            value = inputs[graph.inputs.index(str(one.value))]
        elif one.kind == "constant":
            value = one.value if faults is None else F(one.value)
        else:
            value = (table.get(one.kind) or getattr(np, one.kind))(*operands)
        for fault in faults or ():
            value = _with_fault(one, operands, value, fault) if fault.step == i else value
        values[one] = value
    return value


def run_kernel(graph: Graph, inputs: Sequence[Any], faults: Sequence[Fault]) -> Any:
    with np.errstate(all="ignore"):
        result = evaluate(graph, [one.astype(F) for one in inputs], faults)
        return np.array(result, inputs[0].dtype)
