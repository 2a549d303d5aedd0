"""`ulpfuzz bench`. No test here depends on how fast anything is."""

import statistics

import pytest

BRIEF = "--sample-time 20ms"

NUMPY_TARGETS = """
    import itertools
    import numpy as np
    import ulpfuzz

    calls = {name: itertools.count() for name in ("late", "noisy", "once")}
    kept = {}

    def sqrt(function, **more):
        return ulpfuzz.target("sqrt", framework="numpy", **more)(function)

    @sqrt
    def kept_by_address(x):
        return kept.setdefault(x.ctypes.data, np.sqrt(x)).copy()

    @sqrt
    def kept_late(x, out):
        if next(calls["late"]) < 5:
            kept["late"] = np.sqrt(x)
        out[...] = kept["late"]

    @sqrt
    def written_once(x):
        if "once" not in kept or kept["once"][0] != x[0]:
            kept["once"] = (x[0], np.sqrt(x))
        return kept["once"][1]

    @sqrt
    def noisy(x):
        result, place = np.sqrt(x), next(calls["noisy"])
        result[place] = np.nextafter(result[place], np.float32(2))
        return result

    sqrt(lambda x, block: np.sqrt(x), name="blocked", variants={"block": [1, 2]})
    sqrt(lambda x: np.sqrt(x.astype("f4")), name="widening", mixes=[("f16", {"out": "f32"})])
"""


def by_name(ulpfuzz):
    return {one["target"].split("/")[1]: one for one in ulpfuzz.report()["benchmarks"]}


def test_targets_and_dtypes_are_shown_side_by_side(either):
    output = either(
        f"bench cumsum/wave cumsum/thrust --case 'cumsum f64 8x500' --dtype f32,f16 {BRIEF}", 0
    )
    report = either.report()
    benchmarks = report["benchmarks"]
    assert [(one["dtype"], one["bytes"]) for one in benchmarks] == 2 * [("f32", 32000)] + 2 * [
        ("f16", 16000)
    ]
    copy = report["run"]["calibration"]["copy_bytes_per_second"]
    for one in benchmarks:
        assert one["verdict"] == "pass"
        assert one["max_abs"] > 0
        assert one["judged_samples"] > 0
        assert one["median_seconds"] == pytest.approx(statistics.median(one["samples"]))
        assert one["copy_share"] == pytest.approx(one["bytes"] / one["median_seconds"] / copy)
    assert max(one["relative_speed"] for one in benchmarks[:2]) == 1

    unit = "CPU ms" if either.device == "cpu" else "ms"
    markdown = (either.folder / "ulpfuzz-out/bench.md").read_text()
    assert f"| f32 {unit} | f16 {unit} | f16 speed-up | f32 max abs | f32 max rel |" in markdown
    page = (either.folder / "ulpfuzz-out/report.html").read_text()
    for text in (output, markdown, page):
        assert f"Median {unit}" in text
        assert ("These are CPU timings" in text) == (either.device == "cpu")


def test_default_cases_have_several_sizes_and_both_axes(cpu):
    cpu("bench sum/wave --sample-time 1ms", 0)
    benchmarks = cpu.report()["benchmarks"]
    assert {one["dtype"] for one in benchmarks} == {"f32", "f16"}
    assert len({tuple(one["shape"]) for one in benchmarks}) == 2
    assert {"axis=0" in one["case"] for one in benchmarks} == {True, False}


def test_a_failing_target_is_timed_and_one_that_dies_spares_the_rest(either):
    symptoms = {
        "aborts": "crash",
        "changes_input": "input_modified",
        "hangs": "hang",
        "one_ulp_high": "inaccurate",
        "overruns_workspace": "out_of_bounds",
        "skips_last": "unwritten",
        "throws": "error",
        "wraps_index": "out_of_bounds",
    }
    targets = " ".join(f"maximum/{name}" for name in [*symptoms, "sound", "declines"])
    options = f"{either.plugin('misbehaving')} --timeout 1s {BRIEF}"
    output = either(f"bench {targets} --case 'maximum f32 1003' {options}", 1)
    findings = {one["target"].split("/")[1]: one for one in either.report()["findings"]}
    assert {name: one["symptom"] for name, one in findings.items()} == symptoms
    benchmarks = by_name(either)
    assert {name for name, one in benchmarks.items() if one["verdict"] == "fail"} == set(symptoms)
    untimed = {name for name, one in benchmarks.items() if not one["samples"]}
    assert untimed == {"aborts", "hangs", "throws", "wraps_index"}
    assert benchmarks["sound"]["relative_speed"] == 1
    assert "FAILS" in output
    assert "not this remainder" in output
    either.shell(f"{findings['one_ulp_high']['replay']} {BRIEF}", 1)


def test_a_kept_result_fails_and_varying_bits_are_judged_in_part(cpu):
    cpu.write("mine.py", NUMPY_TARGETS)
    cpu("bench --case 'sqrt f32 2000' --plugin mine.py --sample-time 5s", 1)
    findings = {one["target"]: one for one in cpu.report()["findings"]}
    assert set(findings) == {"sqrt/kept_by_address", "sqrt/kept_late", "sqrt/written_once"}
    assert "repeated its result" in findings["sqrt/kept_by_address"]["evidence"]
    assert "repeated its result" in findings["sqrt/kept_late"]["evidence"]
    assert findings["sqrt/written_once"]["symptom"] == "unwritten"
    noisy = by_name(cpu)["noisy"]
    assert noisy["judged_samples"] == 3
    assert "partly_judged" in noisy["caveats"]


def test_each_variant_is_timed_and_a_mix_gets_its_own_cases(cpu):
    cpu.write("mine.py", NUMPY_TARGETS)
    cpu("bench sqrt/blocked sqrt/widening --plugin mine.py --sample-time 1ms", 0)
    benchmarks = cpu.report()["benchmarks"]
    assert {one["variant"] for one in benchmarks} == {"", "block:1", "block:2"}
    assert {"out.dtype=f32" in one["case"] for one in benchmarks if one["dtype"] == "f16"} == {True}


def test_forward_and_backward_are_summed(cpu):
    cpu.write(
        "mine.py",
        """
        import ulpfuzz
        def declare(op, function):
            ulpfuzz.target(op, framework="numpy", name="mine")(function)
        declare("cross_entropy", lambda x, labels: x[..., 0])
        declare("cross_entropy_grad", lambda probabilities, labels, dy: probabilities)
        """,
    )
    cpu("bench '*/mine' --plugin mine.py --sample-time 1ms", 1)
    markdown = (cpu.folder / "ulpfuzz-out/bench.md").read_text()
    rows = [line.split(" | ") for line in markdown.splitlines() if "mine + cross" in line]
    assert len(rows) == 2
    for _, _, forward, backward, total, remarks in rows:
        assert float(total) == pytest.approx(float(forward) + float(backward), rel=0.01)
        assert "backward: FAILS" in remarks


def test_each_target_gets_its_own_optional_outputs_and_products_get_flops(cpu):
    cpu.write(
        "mine.py",
        """
        import numpy as np
        import ulpfuzz

        @ulpfuzz.target("cummax", framework="numpy")
        def plain(x, axis, out):
            np.maximum.accumulate(x, axis, out=out)

        @ulpfuzz.target("cummax", framework="numpy", optional_outputs=["indices"])
        def indexed(x, axis, out, indices):
            np.maximum.accumulate(x, axis, out=out)
            np.maximum.accumulate(np.where(x == out, np.arange(x.size), 0), out=indices)

        ulpfuzz.target("matmul", framework="numpy", name="product")(lambda a, b: a @ b)
        """,
    )
    cases = "--case 'cummax f32 100' --case 'matmul f32 2x3,3x5'"
    assert "TFLOP/s" in cpu(f"bench {cases} --plugin mine.py {BRIEF}", 0)
    work = {name: (one["bytes"], one["flops"]) for name, one in by_name(cpu).items()}
    assert work == {"plain": (800, 0), "indexed": (1600, 0), "product": (124, 60)}


def test_what_was_not_judged_or_reached_is_no_pass(cpu):
    words = f"bench maximum/sound maximum/one_ulp_high {cpu.plugin('misbehaving')} {BRIEF}"
    output = cpu(f"{words} --case 'maximum f32 99' --judge '*/sound'", 0)
    assert "1 of 2 targets were judged on none" in output
    unjudged = by_name(cpu)["one_ulp_high"]
    assert (unjudged["verdict"], unjudged["judged_samples"]) == ("skipped", 0)
    assert "not judged" in (cpu.folder / "ulpfuzz-out/bench.md").read_text()
    assert "the time ran out" in cpu(f"{words} --time 1ms", 3)
    assert "does not fit" in cpu(f"{words} --case 'maximum f32 65536' --max-memory 64K", 3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "bench needs targets"),
        ("exp --case 'sin f32 8'", "no selected target is of sin"),
        ("--case 'exp f32 8 axes=0'", "--case 'exp f32 8 axes=0': "),
        ("exp --dtype i8", "no selected target takes a dtype"),
        ("exp --judge exp/nobody", "unknown target"),
    ],
)
def test_bad_usage_is_explained(cpu, words, message):
    assert message in cpu(f"bench {words}", 2)


def test_a_run_records_times_by_size(cpu):
    cpu("run exp/vector --dtype f32 --cases 30 --seed 1", 0)
    by_size = cpu.result()["timings"]["by_size"]
    assert sorted(by_size, key=lambda one: one["elements"]) == by_size
    assert 0 < sum(one["cases"] for one in by_size) <= 30
    assert cpu.report()["benchmarks"] == []


@pytest.mark.gpu
def test_workspace_and_frameworks_are_queued_before_the_timer_starts(gpu):
    plugins = "--plugin builtin --plugin torch"
    gpu(f"bench --case 'cumsum f32 1000000' {plugins} --sample-time 0.1s", 0)
    for name in ("thrust", "torch"):
        assert not {"waits", "other_streams", "too_fast"} & set(by_name(gpu)[name]["caveats"]), name
