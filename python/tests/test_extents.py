"""`dims`, the extents of real models, and the cases that are aimed at combinations."""

import textwrap

import pytest

HEAD = """
import numpy as np
import ulpfuzz

def noted(x):
    with open("shapes", "a") as file:
        print(*x.shape, file=file)
"""
BRIEFLY = "--plugin mine.py --seed 1 --large off"


def write(cpu, text):
    cpu.write("mine.py", HEAD + textwrap.dedent(text))


def widths(cpu):
    return {int(line.split()[-1]) for line in (cpu.folder / "shapes").read_text().splitlines()}


def test_cases_stay_within_dims_reach_their_ends_and_shrink_there(cpu):
    write(
        cpu,
        """
        @ulpfuzz.target("exp", framework="numpy", dims={"n": range(24, 8193, 24)}, values=(-9, 9))
        def mine(x):
            noted(x)
            return np.exp(x) * np.float32(1 if x.shape[-1] < 1000 else 2)
        """,
    )
    output = cpu(f"run {BRIEFLY} --cases 60", 1)
    assert "The contract of exp/mine has only the values -9.0..9.0 and n=24..8184:24." in output
    assert {24, 8184} < widths(cpu) <= set(range(24, 8193, 24))
    assert cpu.result()["skipped"] == []
    assert cpu.finding()["case"].startswith("exp f32 1008 ")
    assert "it takes only n=24" in cpu("replay exp/mine 'exp f32 25' --plugin mine.py", 3)


@pytest.mark.parametrize(
    ("dims", "reason"),
    [
        ({"q": [1]}, "unknown dimension 'q'"),
        ({"k": range(9, 2)}, "give k at least one extent"),
        ({"k": [0, 4]}, "0 holds no extents"),
    ],
)
def test_an_impossible_contract_is_refused(cpu, dims, reason):
    write(cpu, f'ulpfuzz.target("matmul", framework="numpy", dims={dims})(np.matmul)')
    assert reason in cpu("list --plugin mine.py", 2)


@pytest.mark.parametrize(
    ("kinds", "reason"),
    [("index(v)", "the length of no input's axis"), ("offsets(n) or -1", "`or` adds one number")],
)
def test_a_malformed_operand_is_refused_with_its_line(cpu, kinds, reason):
    write(cpu, f'@ulpfuzz.op(x="r n", ids="r: {kinds}")\ndef mine(x, ids):\n    return x\n')
    message = cpu("list --plugin mine.py", 2)
    assert "mine.py:8" in message
    assert reason in message


def test_the_extents_of_models_come_up_among_a_few_shapes(cpu):
    write(
        cpu,
        """
        @ulpfuzz.target("exp", framework="numpy", max_shapes=14)
        def mine(x):
            noted(x) if x.ndim else None
            return np.exp(x)
        """,
    )
    cpu(f"run {BRIEFLY} --cases 20", 0)
    assert {64, 128, 4096, 7168, 128256} < widths(cpu)


def test_a_gate_meets_every_pair_and_a_short_run_says_its_share(cpu):
    write(
        cpu,
        """
        @ulpfuzz.target("softmax", framework="numpy", strides=True, offsets=True)
        def mine(x, axis):
            powers = np.exp(x.astype(float) - x.max(axis, keepdims=True))
            return (powers / powers.sum(axis, keepdims=True)).astype(x.dtype)
        """,
    )
    assert "of the pairs" not in cpu(f"gate {BRIEFLY} --max-memory 2M", 0)
    assert set(cpu.result()["combinations"]) == {"1", "-"}
    assert "% of the pairs of size class" in cpu(f"run {BRIEFLY} --cases 30", 0)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_tie_and_a_special_value_in_two_inputs_at_once_are_found_and_shrunk(cpu, seed):
    write(
        cpu,
        """
        @ulpfuzz.op(p="r n: probability", q="r n: probability")
        def slope(p, q):
            return np.where(p > q, 1, np.where(p < q, -1, 0))

        @ulpfuzz.target(slope, framework="numpy")
        def never_equal(p, q):
            return np.where(p > q, 1, -1).astype(p.dtype)

        @ulpfuzz.op(x="r n", a="r", b="r")
        def merged(x, a, b):
            top = np.maximum(a, b)
            return x * np.where(top == -np.inf, 0, np.exp(a - top))[:, None]

        @ulpfuzz.target(merged, framework="numpy")
        def unguarded(x, a, b):
            return x * np.exp(a - np.maximum(a, b))[:, None]
        """,
    )
    cpu(f"run --plugin mine.py --seed {seed} --large off --cases 50", 1)
    cases = {one["target"]: one["case"] for one in cpu.report()["findings"]}
    assert cases["slope/never_equal"].startswith("slope f32 1x1 ")
    assert cases["merged/unguarded"].count("-inf") == 2
