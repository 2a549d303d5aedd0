"""Attributes, optional outputs and sampling, as a Python target meets them."""

import pytest
from conftest import ROOT
from test_targets import RUN, declare, log, logged

NORM = """
mean = x.mean(-1, dtype="f8")
rstd = (x.var(-1, dtype="f8") + eps) ** -0.5
out = (x - mean[..., None]) * rstd[..., None] * weight + bias
"""


def test_other_sound_methods_pass_the_default_budget(cpu):
    cpu(f"run --plugin {ROOT}/python/tests/plugins/textbook.py --cases 300 --seed 1", 0)
    results = cpu.report()["results"]
    assert {result["cases"] for result in results} == {300}
    for result in results:
        assert result["elements_checked"] > result["elements"] / 2, result["target"]


@pytest.mark.parametrize(
    ("line", "parameters", "given"),
    [
        ("attention f32 1x1x1x4 causal=1", "q, k, v", {"causal": True, "scale": 0.5}),
        ("transpose f32 3", "x", {"perm": (0,)}),
        ("arange i32 5", "start, delta", {"shape": (5,)}),
        (
            "conv2d f32 1x2x3x3,2x1x1x1 groups=2 stride=1,2",
            "x, weight",
            {"stride": (1, 2), "padding": (0, 0), "dilation": (1, 1), "groups": 2},
        ),
    ],
)
def test_attributes_arrive_by_keyword(cpu, line, parameters, given):
    op, dtype = line.split()[:2]
    declare(cpu, log("given"), f"dtypes='{dtype}'", op, f"{parameters}, **given")
    cpu(f"replay {op}/mine '{line}' --plugin mine.py", 1)
    assert repr(logged(cpu)) == repr([given])


def test_a_cast_is_told_its_dtype(cpu):
    mixes = "mixes=[('f32', {'out': 'f16'}), ('f32', {'out': 'i32'}), ('i64', {'out': 'f32'})]"
    declare(cpu, log("str(dtype)") + "return x.astype(dtype)", mixes, "cast", "x, dtype")
    cpu(f"{RUN} --cases 50", 0)
    assert set((cpu.folder / "log").read_text().split()) == {"float16", "int32", "float32"}


def test_fixed_attributes_are_kept_and_need_no_parameter(cpu):
    fixed = "fixed={'kernel': 1, 'stride': (2, 1), 'padding': None, 'dilation': 1}"
    declare(cpu, "return x[:, :, ::2].copy()", fixed, "max_pool2d")
    cpu(f"{RUN} --cases 50", 0)
    assert cpu.result()["cases"] == 50
    refusal = cpu("replay max_pool2d/mine 'max_pool2d f32 1x1x4x4' --plugin mine.py", 3)
    assert "it takes only kernel=1,1" in refusal


@pytest.mark.parametrize(
    ("returned", "code", "said"),
    [
        ("out, rstd, mean", 0, "Checked 18 of 18"),
        ("out, rstd * 1.001, mean", 1, "rstd["),
        ("out, rstd, mean * 1.001", 1, "mean["),
        ("out, rstd", 1, "the numpy tensors (out, rstd, mean)"),
        ("out, rstd[:, None], mean", 1, "rstd has the shape 3x1"),
    ],
)
def test_each_optional_output_is_judged(cpu, returned, code, said):
    body = f"{NORM}return [one.astype('f4') for one in ({returned})]"
    declare(cpu, body, "optional_outputs=['rstd', 'mean']", "layer_norm", "x, weight, bias, eps")
    assert said in cpu("replay layer_norm/mine 'layer_norm f32 3x4' --plugin mine.py", code)


def test_an_optional_output_to_fill_starts_poisoned(cpu):
    body = "np.maximum.accumulate(x, axis, out=out)"
    declare(cpu, body, "optional_outputs=['indices:i32']", "cummax", "x, axis, out, indices")
    cpu("replay cummax/mine 'cummax f32 9' --plugin mine.py", 1)
    assert cpu.finding()["symptom"] == "unwritten"
    assert cpu.finding()["element"]["output"] == "indices"


@pytest.mark.parametrize(
    ("settings", "parameters", "message"),
    [
        ("optional_outputs=['rstdd']", "x, weight, eps", "did you mean 'rstd'"),
        ("optional_outputs=['rstd:i8']", "x, weight, eps", "rstd cannot be i8"),
        ("optional_outputs='rstd'", "x, weight, eps", "a list of names"),
        ("fixed={'esp': 1}", "x, weight, eps", "did you mean 'eps'"),
        ("fixed={'eps': -1}", "x, weight", "eps must be a number"),
        ("", "x, weight", "name it in fixed="),
    ],
)
def test_a_bad_declaration_is_refused(cpu, settings, parameters, message):
    declare(cpu, "pass", settings, "rms_norm", parameters)
    assert message in cpu(RUN, 2)


@pytest.mark.parametrize(("slip", "code"), [("", 0), ("out[-1, -1] += 9", 1)])
def test_a_costly_product_is_sampled_and_says_so(cpu, slip, code):
    declare(cpu, f"out = a @ b\n{slip}\nreturn out", "", "matmul", "a, b")
    cpu("replay matmul/mine 'matmul f32 520x1024,1024x520' --plugin mine.py", code)
    result = cpu.result()
    assert 0 < result["elements_unsampled"] == 520 * 520 - result["elements_checked"]
    assert "outside the sample" in (cpu.folder / "ulpfuzz-out/report.html").read_text()


@pytest.mark.parametrize(
    ("op", "settings", "parameters", "body"),
    [
        ("argmax", "dtypes='i64'", "x, axis", "x.astype('f8').argmax(axis)"),
        ("cast", "mixes=[('i64', {'out': 'f32'})]", "x, dtype", "x.astype('f8').astype(dtype)"),
    ],
)
def test_i64_that_passes_through_a_double_is_found(cpu, op, settings, parameters, body):
    declare(cpu, f"return {body}", settings, op, parameters)
    cpu(f"{RUN} --cases 100", 1)
    assert "nudged(" in cpu.report()["findings"][0]["first_case"]


def test_a_declaration_that_contradicts_itself_runs_nothing(cpu):
    declare(cpu, "return x", "fixed={'perm': (0, 2, 1)}, max_rank=2", "transpose")
    assert "it takes ranks 0 to 2" in cpu(f"{RUN} --cases 20", 3)
