"""`--problem` and `--cases-from`, on files in the forms of flashinfer-bench and SOL-ExecBench."""

import copy
import json

import pytest

REFERENCE = """
import torch

@torch.no_grad()
def run(cache, indptr, indices, scale):
    out = torch.zeros(len(indptr) - 1, cache.shape[1])
    for row in range(len(out)):
        start, end = int(indptr[row].item()), int(indptr[row + 1].item())
        if start < end:
            out[row] = cache[indices[start:end].long()].float().sum(0) * scale
    return out
"""
DEFINITION = {
    "name": "Pooled-Pages.d8",
    "axes": {
        **{name: {"type": "var"} for name in ("batch_size", "len_indptr", "used", "pages")},
        "half": {"type": "const", "value": 4},
        "width": {"type": "expr", "expression": "2 * half"},
    },
    "constraints": ["len_indptr == batch_size + 1", "used == indptr[-1].item()"],
    "inputs": {
        "cache": {"shape": ["pages", "width"], "dtype": "bfloat16"},
        "indptr": {"shape": ["len_indptr"], "dtype": "int32"},
        "indices": {"shape": ["used"], "dtype": "int32"},
        "scale": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"pooled": {"shape": ["batch_size", "width"], "dtype": "float32"}},
    "reference": REFERENCE,
}
SOLUTION = """
import torch

def run(cache, indptr, indices, scale, pooled):
    rows = torch.repeat_interleave(indptr.diff())
    pooled.zero_().index_add_(0, rows, cache[indices].float() * scale)
"""
BRIEFLY = "--problem pooled.json --cases 40 --seed 1 --large off"


@pytest.fixture
def problem(cpu):
    cpu.write("pooled.json", json.dumps(DEFINITION))
    return cpu


def solution_of(path, content):
    sources = [{"path": path, "content": content}]
    return json.dumps({"spec": {"entry_point": f"{path}::run"}, "sources": sources})


def test_what_the_integers_mean_is_inferred_and_solutions_are_judged(problem):
    listed = problem("list --problem pooled.json", 0)
    assert "offsets(used)" in listed
    assert "distinct(pages)" in listed

    problem.write("sound.json", solution_of("kernels/pool.py", SOLUTION))
    problem(f"run {BRIEFLY} --solution sound.json", 0)
    assert problem.result()["target"] == "problem_pooled_pages_d8/solution"

    problem.write("stale.py", SOLUTION.replace(".zero_()", ".index_fill_(0, rows.long(), 0)"))
    problem(f"run {BRIEFLY} --solution stale.py", 1)
    assert {one["element"]["output"] for one in problem.report()["findings"]} == {"pooled"}


def test_workloads_give_the_extents_and_scalars_of_cases(problem):
    axes = {"batch_size": 3, "len_indptr": 4, "used": 17, "pages": 40}
    own = {"axes": axes, "inputs": {"scale": {"type": "scalar", "value": 0.75}}}
    lines = [
        {"definition": "Pooled-Pages.d8", "workload": own},
        {"definition": "another", "workload": own},
        {"axes": axes | {"pages": 50}, "inputs": {"cache": {"type": "random"}}},
    ]
    problem.write("loads.jsonl", "\r\n".join(map(json.dumps, lines)))
    problem.write("zeros.py", SOLUTION.replace("* scale", "* 0"))
    assert "Not mapped, loads.jsonl:2" in problem(
        "run --problem pooled.json --cases-from loads.jsonl --solution zeros.py", 1
    )
    assert problem.result()["failed_cases"] == 2
    original = problem.report()["findings"][0]["first_case"]
    assert "40x8,4,17" in original
    assert "scale=0.75" in original

    problem.write("loads.jsonl", json.dumps(lines[0]) + '\n{"axes": {"pages": -1}}\n')
    message = problem("run --problem pooled.json --cases-from loads.jsonl", 2)
    assert "loads.jsonl:2: the axis pages needs a whole number" in message


def test_mistakes_are_named(problem):
    assert "did you mean 'pages'" in problem(f"run {BRIEFLY} --set page=4", 2)
    problem.write("outside.json", solution_of("../pool.py", SOLUTION))
    assert "lies outside the solution" in problem(f"run {BRIEFLY} --solution outside.json", 2)

    unknown = copy.deepcopy(DEFINITION)
    unknown["reference"] = REFERENCE.replace("cache[indices[start:end].long()]", "cache[:1]")
    problem.write("pooled.json", json.dumps(unknown))
    assert "--set 'indices=index(" in problem(f"run {BRIEFLY}", 2)

    problem.write("pooled.json", '{"name": "a"}')
    assert 'pooled.json: it has no "axes"' in problem(f"run {BRIEFLY}", 2)
