"""`ulpfuzz sweep`."""

import json
import math

import jsonschema
import numpy as np
import pytest
from conftest import ROOT

PLUGIN = """
    import numpy as np
    import ulpfuzz

    def exact(x):
        with np.errstate(all="ignore"):
            return np.exp(x.astype(np.float64)).astype(x.dtype)

    @ulpfuzz.target("exp", framework="numpy", dtypes=["f16"], min_rank=2, multiple_of=24)
    def planted(x):
        out = exact(x)
        out.view(np.uint16)[x == 2.5] += 2
        out.view(np.uint16)[x == -15] += 5  # More ULP, but less of the budget below.
        out[x.view(np.uint16) == 0xFD55] = 1  # One of the signalling NaNs.
        return out

    @ulpfuzz.target("exp", framework="numpy", dtypes=["f16"], budget={"max_abs": 16.0})
    def capped(x):
        out = exact(x)
        out.view(np.uint16)[x == 8.5] += 7
        out.view(np.uint16)[x == 11] += 3
        return out

    @ulpfuzz.target("exp", framework="numpy", dtypes=["f16"])
    def choosy(x):
        if (x == 1).any():
            raise ulpfuzz.Declined("not 1")
        return exact(x)
"""


def input_of(element):
    return float.fromhex(element["inputs"][0]["value"]["hex"])


def test_the_maximum_and_its_place_are_those_of_a_plain_loop(cpu):
    output = cpu("sweep exp/numpy --plugin numpy --dtype f16", 0)
    x = np.arange(2**16).astype(np.uint16).view(np.float16)
    x = x[np.isfinite(x) & (x < 11.09)]
    exact = np.exp(x.astype(np.float64))
    spacing = np.ldexp(1.0, np.frexp(np.maximum(exact, 2.0**-14))[1] - 11)
    errors = np.abs(np.exp(x) - exact) / spacing

    result = cpu.result()
    sweep = result["sweep"]
    assert sweep["inputs"] == sweep["inputs_judged"] == result["elements"] == 2**16
    assert result["max_ulp"] == pytest.approx(errors.max(), rel=1e-9)
    assert input_of(sweep["max_ulp_element"]) == x[errors.argmax()]
    assert sweep["max_ulp_element"]["tier"] == "multiprecision"
    assert "all 65,536 inputs judged" in output
    assert "all 65,536 inputs judged" in (cpu.folder / "ulpfuzz-out/report.html").read_text()
    jsonschema.validate(cpu.report(), json.loads((ROOT / "docs/report.schema.json").read_text()))


def test_single_wrong_inputs_are_found_and_replay(cpu):
    cpu.write("mine.py", PLUGIN)
    cpu("sweep exp/planted exp/capped --plugin mine.py --corpus corpus", 1)
    report = cpu.report()
    results = {result["target"]: result for result in report["results"]}
    assert input_of(results["exp/capped"]["sweep"]["max_ulp_element"]) == 8.5
    assert math.isnan(input_of(results["exp/planted"]["sweep"]["max_ulp_element"]))
    planted = {one["symptom"]: one for one in report["findings"] if one["target"] == "exp/planted"}
    assert set(planted) == {"inaccurate", "non_finite"}
    cpu.shell(planted["non_finite"]["replay"], 1)
    assert planted["non_finite"]["case"] in (cpu.folder / "corpus/exp.planted.cases").read_text()


def test_a_sweep_with_a_gap_is_no_pass(cpu):
    cpu.write("mine.py", PLUGIN)
    assert "only 64,512 of 65,536" in cpu("sweep exp/choosy --plugin mine.py", 3)
    assert "did not judge every input" in cpu("sweep exp/vector --dtype f32 --time 100ms", 3)


def test_every_narrow_dtype_is_swept(either):
    either("sweep tanh/vector --dtype f8e4m3,f8e5m2,f16,bf16", 0)
    judged = {one["dtype"]: one["elements_checked"] for one in either.report()["results"]}
    assert judged == {"f8e4m3": 256, "f8e5m2": 256, "f16": 65536, "bf16": 65536}


def test_a_cast_is_swept_for_each_output_dtype(cpu):
    cpu("sweep cast/numpy --plugin numpy --dtype i8", 0)
    assert cpu.result()["sweep"]["inputs_judged"] == 256 * 6


@pytest.mark.gpu
def test_f32_is_swept(gpu):
    gpu("sweep exp/vector --dtype f32", 0)
    assert gpu.result()["elements_checked"] == 2**32
    assert 0.5 < gpu.result()["max_ulp"] <= 2.5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sweep", "TARGET is required"),
        ("sweep softmax", "no target of a unary op"),
        ("sweep exp --dtype f64", "too many values"),
        ("replay exp/vector 'exp f16 4 values=bits(0x10000)'", "below 2^16"),
        ("replay exp/vector 'exp f64 4 values=bits(1)'", "up to 32 bits"),
        ("replay exp/vector 'exp f16 4 values=bits(1) at=0:1'", "neither along nor at"),
    ],
)
def test_bad_usage_names_the_cure(cpu, words, message):
    assert message in cpu(words, 2)
