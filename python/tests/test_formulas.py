"""Ops that are defined by a formula."""

import sys
import textwrap

import numpy as np
import pytest
from conftest import BUILD, ROOT

FORMULAS = f"--plugin {ROOT}/python/tests/plugins/formulas.py"
HEAD = "import math\nimport numpy as np\nimport ulpfuzz\n"
SCALED = """
@ulpfuzz.op(x="rows 2*half", keep="rows: mask", gain=[2, 0.3])
def scaled(x, keep, gain):
    return {"out": np.where(keep[:, None], x * gain, 0), "total": x.sum(-1)}

@ulpfuzz.target(scaled, framework="numpy")
def mine(x, keep, gain):
    return np.where(keep[:, None], x * np.float32(gain), 0), x[:, :100].sum(-1)
"""


def test_numpy_passes_each_formula_and_a_slight_error_does_not(cpu):
    cpu(f"run */sound {FORMULAS} --cases 15 --seed 1 {cpu.quickly}", 0)
    results = cpu.report()["results"]
    assert len(results) == 22
    assert all(result["elements_checked"] > 0 for result in results)
    cpu(f"run */off {FORMULAS} --dtype f32 --cases 6 --seed 1", 1)
    assert {result["verdict"] for result in cpu.report()["results"]} == {"fail"}


def test_formulas_give_the_verdicts_of_the_built_in_oracles(cpu):
    plugins = f"--plugin specimens {cpu.plugin('twins')}"
    table = cpu.shell(
        f"{BUILD}/formula_verdicts run softmax layer_norm logsumexp {plugins} "
        "--device cpu --dtype f32 --cases 60 --seed 1",
        0,
    )
    rows = {line.split()[0]: line.split()[1:5] for line in table.splitlines()}
    for sound in ("softmax/online", "layer_norm/serial", "logsumexp/serial"):
        assert rows[sound] == ["60", "0", "0", "0"]
    for faulty in ("softmax/no_shift", "layer_norm/one_pass", "logsumexp/no_shift"):
        assert int(rows[faulty][1]) > 0


def test_a_fault_in_a_second_output_is_bisected_stored_and_emitted(cpu):
    cpu.write("mine.py", HEAD + SCALED)
    cpu("run --plugin mine.py --dtype f32 --cases 40 --seed 1 --corpus corpus", 1)
    finding = cpu.report()["findings"][0]
    assert "passes at 1x100, fails at 1x102" in finding["evidence"]
    assert finding["element"]["output"] == "total"
    cpu.shell(finding["replay"] + " --emit bug.py --dump arrays", 1)
    assert "total" in cpu.shell(f"{sys.executable} bug.py", 1)
    assert np.load(cpu.folder / "arrays/keep.npy").dtype == np.uint8

    others = "exp/numpy --plugin numpy --dtype f32 --cases 2 --corpus corpus"
    assert "no loaded plugin defines" in cpu(f"run {others}", 0)
    cpu.configure('plugins = ["numpy"]\n')
    assert "no loaded plugin defines its op" in cpu(f"gate {others}", 3)


def test_a_budget_may_name_the_op_of_a_plugin_that_is_left_out(cpu):
    cpu.write("mine.py", HEAD + SCALED)
    cpu.configure('plugins = ["mine.py"]\n[[budget]]\ntarget = "scaled/*"\nslack = 8\n')
    assert "no loaded target matches" in cpu("run exp/numpy --plugin numpy --cases 1", 0)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("x if x.sum(-1) > 0 else -x", "cannot branch on a value"),
        ("math.exp(x)", "use NumPy's functions in place of math's"),
        ("np.median(x)", "np.median cannot be traced"),
        ("x.reshape(-1, 2)", "use split_last and merge_last"),
        ("x * np.ones(3)", "make it an input of the op"),
        ("x - x.max(-1)", "[..., n] and [...] do not broadcast"),
        ("x[..., : x.shape[-1] // 2]", "declare that axis as 2*part"),
        ("x.var(-1, ddof=1)", "'ddof'; in a formula it takes only a, axis, keepdims"),
        ("np.linalg.norm(x)", "np.linalg.norm cannot be traced"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_its_line(cpu, step, reason):
    formula = f"""
        @ulpfuzz.op(x="... n")
        def mine(x):
            y = {step}
            return y
        """
    cpu.write("mine.py", HEAD + textwrap.dedent(formula))
    message = cpu("list --plugin mine.py", 2)
    assert "mine.py:7: " in message
    assert reason in message
