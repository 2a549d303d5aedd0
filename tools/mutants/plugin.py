"""Declares the mutants that the file named by ULPFUZZ_MUTANTS lists. score.py writes that file."""

import inspect
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from graphs import GRAPHS, Graph
from kernels import Fault, evaluate, run_kernel

import ulpfuzz

# Small cases keep a thousand mutants to minutes. None of the faults needs a large one.
MOST_ELEMENTS = 2048


def function_of(graph: Graph, call: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    def function(*inputs: Any, **named: Any) -> Any:
        return call([*inputs, *(named[name] for name in graph.inputs[len(inputs) :])])

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(name, kind) for name in graph.inputs]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__name__ = graph.name
    return function


def define(graph: Graph) -> None:
    ulpfuzz.op(**graph.axes)(function_of(graph, lambda inputs: evaluate(graph, inputs, None)))


def declare(graph: Graph, name: str, dtype: str, faults: list[Fault]) -> None:
    domain: dict[str, Any] = {"min_rank": 1, "last_axis_only": True, "same_shapes_only": True}
    ulpfuzz.target(
        graph.name,
        name=name,
        framework="numpy",
        dtypes=[dtype],
        max_elements=MOST_ELEMENTS,
        **({} if graph.axes else domain | ({"max_rank": 2} if graph.name == "matmul" else {})),
    )(function_of(graph, lambda inputs: run_kernel(graph, inputs, faults)))


listed = json.loads(Path(os.environ["ULPFUZZ_MUTANTS"]).read_text())
for op in sorted({mutant[0] for mutant in listed}):
    if GRAPHS[op].axes:
        define(GRAPHS[op])
for op, own_name, own_dtype, planted in listed:
    declare(GRAPHS[op], own_name, own_dtype, [Fault(*one) for one in planted])
