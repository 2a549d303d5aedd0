"""replay, list and doctor; plugins; bad usage."""

import json

import numpy as np
import pytest
from conftest import BUILD, PROGRAM, ROOT

PLAIN_C = f"--plugin {BUILD}/lib/tests/plain_c.so"
HALF_SCAN = (
    "cumsum/f16_accumulator 'cumsum f16 4096x2 axis=0 values=constant(1)' --plugin specimens"
)


def test_replay_shows_the_worst_element_in_decimal_and_hex(cpu):
    output = cpu(f"replay {HALF_SCAN}", 1)
    rows = [line.split() for line in output.splitlines()]
    assert ["got", "2048", "0x1p+11"] in rows
    assert ["exact", "4096", "0x1p+12"] in rows
    assert ["x[4095,0]", "1", "0x1p+0"] in rows
    # The most ULP are at 4095, since at 4096 the spacing doubles.
    result = cpu.result()
    assert (result["max_ulp"], result["max_abs"], result["max_rel"]) == (1023.5, 2048, 0.5)
    assert result["max_relative_diff"] == 0.5


def test_a_dump_is_what_numpy_would_compute(either):
    case = "'softmax bf16 3x5x70 axis=1 x.order=2,0,1 out.step=-1,2,1'"
    either(f"replay softmax/wave {case} --dump arrays", 0)
    x, out, exact = (np.load(either.folder / f"arrays/{n}.npy") for n in ("x", "out", "out_exact"))
    assert (x.shape, x.dtype, exact.dtype) == ((3, 5, 70), np.float32, np.float64)
    weights = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(exact, weights / weights.sum(1, keepdims=True), rtol=1e-13)
    np.testing.assert_allclose(out, exact, rtol=2**-8)
    assert np.abs(out - exact).max() == pytest.approx(either.result()["max_abs"], rel=1e-9)


def test_a_dump_holds_integers_and_scalars_as_they_are(cpu):
    cpu("replay sum/wave 'sum i64 300000' --dump arrays", 0)
    x, out, exact = (np.load(cpu.folder / f"arrays/{n}.npy") for n in ("x", "out", "out_exact"))
    assert out.shape == ()
    assert out == exact == x.sum()
    assert np.abs(x).max() > 2**62


def test_a_dump_has_the_inputs_of_a_crash(cpu):
    cpu(f"replay maximum/aborts 'maximum f32 3' --dump arrays {cpu.plugin('misbehaving')}", 1)
    names = sorted(file.name for file in (cpu.folder / "arrays").iterdir())
    assert names == ["a.npy", "b.npy", "out_exact.npy"]


def test_a_report_replays_without_being_replaced(cpu):
    targets = "maximum/drops_nan maximum/one_ulp_high"
    cpu(f"run {targets} --cases 100 --seed 1 {cpu.plugin('misbehaving')}", 1)
    before = cpu.report()
    ids = [finding["id"] for finding in before["findings"]]
    replay = "replay --report ulpfuzz-out/report.json"
    assert cpu(replay, 1).count("Fails again") == len(ids) > 1
    assert cpu(f"{replay} {ids[0]}", 1).count("Fails again") == 1
    assert f"did you mean '{ids[0]}'" in cpu(f"{replay} {ids[0][:-1]}", 2)
    assert cpu.report() == before

    cpu.configure('[[budget]]\ntarget = "*"\nulps = 3\n')
    (inexact,) = (f["id"] for f in before["findings"] if f["symptom"] == "inaccurate")
    assert "Passes now" in cpu(f"{replay} {inexact}", 0)

    cpu.shell(before["findings"][0]["replay"] + " --config /dev/null", 1)
    assert cpu.report("ulpfuzz-out/last-run") == before


def test_a_replay_that_skips_a_finding_or_checks_nothing_is_no_pass(cpu):
    findings = [{"target": "exp/vector", "case": f"exp f32 {size}"} for size in (3, 2**40)]
    (cpu.folder / "old.json").write_text(json.dumps({"format": 1, "findings": findings}))
    assert "a case to replay was skipped" in cpu("replay --report old.json", 3)
    assert "was excused" in cpu("replay sum/wave 'sum f32 3 values=[3e38,3e38,-3e38]'", 3)


def test_a_case_outside_the_domain_is_never_blamed(cpu):
    output = cpu(f"replay maximum/sound 'maximum f32 9 a.step=2' {cpu.plugin('misbehaving')}", 3)
    assert "it takes only contiguous operands" in output


def test_list_gives_ops_and_targets(cpu):
    assert "cross_entropy_grad(probabilities, labels, dy)" in cpu("list", 0)
    listing = json.loads(cpu("list --json cumsum", 0))
    assert [op["name"] for op in listing["ops"]] == ["cumsum"]
    names = [target["name"] for target in listing["targets"]]
    assert names == ["cumsum/thrust", "cumsum/tuned", "cumsum/wave"]
    assert len(listing["targets"][0]["dtypes"]) == 10


def test_dtypes_are_read_in_any_spelling(cpu):
    cpu("run sum/thrust --cases 1 --dtype 'BFloat16, half,float8_e4m3fn' --dtype int64", 0)
    assert [r["dtype"] for r in cpu.report()["results"]] == ["f16", "bf16", "f8e4m3", "i64"]


def test_the_manual_gives_every_op_as_list_does(cpu):
    manual = (ROOT / "docs/ops.md").read_text()
    for op in json.loads(cpu("list --json", 0))["ops"]:
        assert f"| `{op['name']}` | `{op['formula']}` |" in manual


def test_doctor_tries_the_device(either):
    assert "a built-in case: passed" in either("doctor", 0)


def test_without_a_gpu_auto_says_so_and_cuda_has_no_verdict(cpu):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert "Device: cpu" in cpu("run exp/thrust --cases 1 --device auto", 0, **hidden)
    assert "--device cpu runs without" in cpu("run --device cuda", 3, **hidden)
    assert "not available" in cpu("doctor --device cuda", 3, **hidden)


def test_a_plugin_for_the_other_device_is_skipped(cpu):
    cpu(f"run maximum/sound --plugin {BUILD}/lib/tests/misbehaving.cuda.so", 3)
    assert cpu.result()["skipped"][0]["reason"] == "built for another device"


def test_a_plugin_in_c_runs_beside_others(cpu):
    cpu(f"run add/plain_c add/thrust --cases 50 --seed 1 {PLAIN_C} --plugin builtin", 0)
    assert [result["cases"] for result in cpu.report()["results"]] == [50] * 4
    assert "plain C 1.0" in cpu.report()["run"]["versions"].values()


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"PLAIN_C_NEWER": "1"}, "built for ABI version 2"),
        ({"PLAIN_C_NAME": "ad/mine"}, "did you mean 'add'"),
        ({"PLAIN_C_NAME": "mine"}, "a name like softmax/mine"),
        ({"PLAIN_C_NAME": "exp/mine"}, "exp is not defined for u8"),
        ({"PLAIN_C_NAME": "add/vector"}, "is also in builtin"),
    ],
)
def test_a_bad_plugin_is_refused(cpu, environment, message):
    assert message in cpu(f"list --plugin builtin {PLAIN_C}", 2, **environment)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run sofmax/wave", "did you mean 'softmax/wave'"),
        ("run --dtype f17", "--dtype: unknown dtype 'f17'"),
        ("run --time soon", "write it like 30s"),
        ("run --time 0", "--time"),
        ("run --cases 0", "from 1 to"),
        ("run --seed x", "no seed"),
        ("run --large maybe", "auto, on, off, only"),
        ("run --max-memory lots", "like 512M"),
        ("run --device tpu", "unknown device"),
        ("run --sead 1", "did you mean '--seed'"),
        ("run --plugin specimen", "did you mean 'specimens'"),
        ("run --plugin missing.so", "no such file"),
        ("run --config missing.toml", "cannot read missing.toml"),
        ("run --out /dev/null/out", "cannot make the folder"),
        ("replay exp/vector", "needs a target and a case"),
        ("replay exp 'exp f32 3'", "names 3 targets"),
        ("replay exp/vector 'log f32 3'", "the case is of log"),
        ("replay exp/vector 'exp f32 3 sed=1'", "at 'sed=1'"),
        ("replay --report missing.json", "cannot read missing.json"),
    ],
)
def test_bad_usage_names_the_place_and_writes_nothing(cpu, words, message):
    assert message in cpu(words, 2)
    assert not list(cpu.folder.iterdir())


def test_a_bundled_plugin_that_is_not_built_names_the_cure(cpu):
    needed = f"{BUILD}/lib/ulpfuzz-worker {BUILD}/lib/lib*.so*"
    cpu.shell(f"mkdir lib && cp {PROGRAM} . && cp {needed} lib", 0)
    output = cpu.shell("./ulpfuzz list --plugin specimens --device cpu", 2)
    assert "specimens.cpu.so has not been built yet; run ci/build" in output


def test_help_and_version_are_no_errors(cpu):
    assert "--large" in cpu("run --help", 0)
    assert "ulpfuzz 0." in cpu.shell(f"{PROGRAM} --version", 0)
    assert "did you mean 'replay'" in cpu.shell(f"{PROGRAM} repay", 2)
