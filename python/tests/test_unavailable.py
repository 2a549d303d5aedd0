"""Dtypes that a target has, but cannot run on this machine."""

from conftest import PROGRAM
from test_targets import RUN, declare

REASON = "the dtype is unavailable here"


def skips_by_dtype(cpu):
    return {
        result["dtype"]: result["skipped"][0]["detail"]
        for result in cpu.report()["results"]
        if [skips["reason"] for skips in result["skipped"]] == [REASON] and result["cases"] == 0
    }


def test_a_declared_one_is_skipped_with_its_reason_and_is_no_pass(cpu):
    settings = "dtypes='f32,f16', unavailable={np.float16: 'it needs Pascal'}"
    declare(cpu, "assert x.itemsize == 4; return np.exp(x)", settings)
    cpu(f"{RUN} --cases 9", 0)
    assert skips_by_dtype(cpu) == {"f16": "it needs Pascal"}
    assert "it needs Pascal" in cpu("replay exp/mine exp f16 3 --plugin mine.py", 3)


def test_a_mix_with_one_leaves_the_other_mixes_to_run(cpu):
    settings = "mixes=[('f32', {'out': 'f16'}), ('f32', {'out': 'f64'})], unavailable={'f16': 'no'}"
    declare(cpu, "return x.astype('f8')", settings, "cast", "x, dtype")
    cpu(f"{RUN} --cases 20", 0)
    assert cpu.result()["cases"] == 20


def test_numpy_has_no_bf16_without_ml_dtypes(cpu):
    declare(cpu, "return np.exp(x)", "dtypes='f32,bf16'", before="sys.modules['ml_dtypes'] = None")
    cpu(f"{RUN} --cases 9", 0)
    assert skips_by_dtype(cpu) == {"bf16": "bf16 needs the package ml_dtypes; pip install it"}


def test_the_triton_starter_runs_in_the_interpreter_but_for_bf16(cpu):
    cpu.shell(f"{PROGRAM} init --kind triton", 0)
    cpu("run --cases 6 --seed 1", 0, TRITON_INTERPRET="1")
    assert "Triton's interpreter truncates" in skips_by_dtype(cpu)["bf16"]
    passed = {one["dtype"] for one in cpu.report()["results"] if one["verdict"] == "pass"}
    assert passed == {"f16", "f32"}
