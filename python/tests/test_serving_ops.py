"""Ops with indices, integer results, quantised formats and random numbers."""

import re

import pytest
from conftest import ROOT

PLUGINS = ROOT / "python/tests/plugins"
BRIEFLY = "--seed 1 --large off --max-memory 256K"
HEAD = "import torch\nimport ulpfuzz\n"


def failed(ulpfuzz):
    return {one["target"] for one in ulpfuzz.report()["findings"]}


def test_each_family_of_references_passes_itself_and_fails_a_changed_element(cpu):
    cpu(f"run --plugin {PLUGINS}/serving_ops.py --cases 12 {BRIEFLY}", 1)
    targets = {one["target"] for one in cpu.report()["results"]}
    assert len(targets) > 50
    assert failed(cpu) == {name for name in targets if name.endswith("/off")}


def test_numpy_passes_formulas_of_indices_and_integers(cpu):
    cpu(f"run --plugin {PLUGINS}/integer_formulas.py --cases 30 {BRIEFLY}", 0)
    assert all(one["cases"] >= 20 for one in cpu.report()["results"])


def test_conversions_agree_with_ml_dtypes_on_every_bit_pattern(cpu):
    lines = [
        "from_f4 u8 256 values=bits(0)",
        "from_e8m0 u8 256 values=bits(0)",
        *(f"to_{to} {of} 65536 values=bits(0)" for to in ("f4", "e8m0") for of in ("f16", "bf16")),
    ]
    cpu.write("all.cases", "\n".join(lines))
    cpu(
        f"run --plugin {PLUGINS}/integer_formulas.py --cases-from all.cases",
        0,
    )
    results = [one for one in cpu.report()["results"] if one["cases"]]
    assert sorted(one["elements_checked"] for one in results) == [
        256,
        512,
        32768,
        32768,
        65536,
        65536,
    ]


def test_random_outputs_and_stochastic_rounding_are_judged_by_their_means(cpu):
    cpu(f"run --plugin {PLUGINS}/random_ops.py --cases 40 --seed 1 --large off --max-memory 4M", 1)
    targets = {one["target"] for one in cpu.report()["results"]}
    assert targets - failed(cpu) == {"dropout/sound", "dropout/native", "noisy/sound", "cast/sound"}


TOP = """
@ulpfuzz.reference(x="rows n")
def best(x):
    return x.topk(3).indices

declare = ulpfuzz.target(best, framework="torch", values="ordinary", dims={"n": range(4, 300)})

@declare
def last_of_ties(x):
    return x.shape[1] - 1 - x.flip(1).sort(descending=True, stable=True).indices[:, :3]

@declare
def first_of_ties(x):
    return x.sort(descending=True, stable=True).indices[:, :3]

@declare
def repeats_a_tie(x):
    return (x[:, None] == x.topk(3).values[..., None]).int().argmax(-1)

@declare
def compares_halves(x):
    return x.bfloat16().topk(3).indices
"""


def test_any_right_top_k_passes(cpu):
    cpu.write("mine.py", HEAD + TOP)
    cpu(f"run --plugin mine.py --cases 60 {BRIEFLY}", 1)
    assert failed(cpu) == {"best/repeats_a_tie", "best/compares_halves"}


def test_a_top_k_is_checked_in_whatever_form_an_output_has_it(cpu):
    cpu(f"run --plugin {PLUGINS}/routers.py --cases 30 {BRIEFLY}", 1)
    targets = {one["target"] for one in cpu.report()["results"]}
    assert failed(cpu) == {name for name in targets if name.endswith("/repeats_a_tie")}


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (False, "in the reference of best: an output depends"),
        (True, "mine.py:5: with sorted=False"),
    ],
)
def test_an_order_that_nothing_shows_is_refused(cpu, backward, message):
    cpu.write(
        "mine.py",
        f"{HEAD}@ulpfuzz.reference(x='rows 8')\ndef best(x):\n"
        "    return x.topk(3, sorted=False).values * 2\n"
        f"ulpfuzz.target(best, framework='torch', backward={backward})(best)\n",
    )
    assert message in cpu("run --plugin mine.py --cases 5", 2)


INTEGERS = """
@ulpfuzz.reference(ids="t: i32")
def blocks(ids):
    return ids // 48, ids % 48

ulpfuzz.target(blocks, framework="torch")(blocks)

@ulpfuzz.target(blocks, framework="torch")
def in_floats(ids):
    return (ids / 48).floor().int(), ids % 48

@ulpfuzz.reference(key="t d", cache="s d", slots="t: distinct(s) or -1")
def store(key, cache, slots):
    cache[slots[slots >= 0]] = key[slots >= 0]

ulpfuzz.target(store, framework="torch")(store)

@ulpfuzz.target(store, framework="torch")
def stores_padding(key, cache, slots):
    cache[slots] = key
"""


def test_integer_quotients_are_exact_and_slots_may_be_padding(cpu):
    cpu.write("mine.py", HEAD + INTEGERS)
    cpu(f"run --plugin mine.py --cases 30 {BRIEFLY}", 1)
    assert failed(cpu) == {"blocks/in_floats", "store/stores_padding"}
    replay = "replay blocks/in_floats 'blocks i32 1 values=[{}]' --plugin mine.py"
    cpu(replay.format(96), 0)
    assert "should be 44739242" in cpu(replay.format(2**31 - 1), 1)


ROUNDED = """
@ulpfuzz.reference(x="rows n")
def quantised(x):
    return (x * 4).round().clamp(-128, 127).to(torch.int8)

declare = ulpfuzz.target(quantised, framework="torch", values="ordinary")
declare(quantised)

@declare
def ties_away(x):
    return (x.sign() * (x.double().abs() * 4 + 0.5).floor()).clamp(-128, 127).to(torch.int8)

@ulpfuzz.reference(x="rows n", scale="1: positive")
def scaled(x, scale):
    return (x / scale).round().clamp(-128, 127).to(torch.int8)

declare = ulpfuzz.target(scaled, framework="torch", values="ordinary")
declare(scaled)

@declare
def ties_up(x, scale):
    return ((x / scale).double() + 0.5).floor().clamp(-128, 127).to(torch.int8)
"""


def test_values_land_on_the_ties_of_a_rounding(cpu):
    cpu.write("mine.py", HEAD + ROUNDED)
    cpu(f"run --plugin mine.py --cases 60 {BRIEFLY}", 1)
    assert failed(cpu) == {"quantised/ties_away", "scaled/ties_up"}


RAGGED = """
@ulpfuzz.reference(x="b t", lengths="b: length(t)")
def total(x, lengths):
    return torch.stack([row[:n].sum() for row, n in zip(x, lengths.tolist())])

def masked(x, lengths):
    return (x * (torch.arange(x.shape[1], device=x.device) < lengths[:, None])).sum(1)

ulpfuzz.target(total, framework="torch", name="sliced", values="ordinary")(total)
ulpfuzz.target(total, framework="torch", name="masked", values="ordinary")(masked)
padded = {"x": "ordinary", "unused": "finite"}
ulpfuzz.target(total, framework="torch", name="padded", values=padded)(masked)
"""


def test_memory_that_the_op_does_not_use_holds_nan(either):
    either.write("mine.py", HEAD + RAGGED)
    either(f"run --plugin mine.py --cases 60 --seed 1 {either.quickly}", 1)
    finding = either.finding()
    assert finding["target"] == "total/masked"
    assert "unused=nan" in finding["case"]
    assert (
        "got nan" in either.shell(finding["replay"] + " --emit bug.py", 1).split("It fails too")[1]
    )


@pytest.mark.parametrize(
    ("indices", "contract", "message"),
    [
        ("t: index(m)", "", "mine.py:3: .* the length of no input's axis; give a number"),
        ("t: indx(n)", "", r"mine.py:3: .* cannot read 'indx\(n\)'; write index"),
        ("t: f4e2m1 index(n)", "", "mine.py:3: .* the indices i are i64 or i32"),
        ("t: index(n)", "values=(-2, -1)", "'picked/own': values: the op takes x only from 0"),
        (
            "t: distinct(n)",
            "dims={'n': [4], 't': [8]}",
            "'picked/own': dims: i would hold at least 8",
        ),
    ],
)
def test_a_malformed_operand_or_impossible_contract_is_refused(cpu, indices, contract, message):
    cpu.write(
        "mine.py",
        f"{HEAD}op = ulpfuzz.reference('picked', x='n: positive', i='{indices}')"
        "(lambda x, i: x[i])\n"
        f"ulpfuzz.target(op, name='own', framework='torch', {contract})(op)\n",
    )
    assert re.search(message, cpu("list --plugin mine.py", 2))
