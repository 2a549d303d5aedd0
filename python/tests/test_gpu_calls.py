"""Streams and allocators, as a Python target meets them on a GPU."""

from pathlib import Path

import pytest

PLUGINS = Path(__file__).parent / "plugins"

pytestmark = pytest.mark.gpu


def symptoms_by_name(gpu):
    report = gpu.report()
    symptoms = {result["target"].split("/")[1]: set() for result in report["results"]}
    assert all(result["cases"] > 0 for result in report["results"])
    for finding in report["findings"]:
        symptoms[finding["target"].split("/")[1]].add(finding["symptom"])
    return symptoms


def test_work_on_another_stream_is_found_and_values_are_judged_either_way(gpu):
    gpu(f"run --plugin {PLUGINS}/streams.py --cases 60 --seed 1 --large off", 1)
    found = symptoms_by_name(gpu)
    assert {name: symptoms for name, symptoms in found.items() if symptoms} == {
        "own_stream": {"wrong_stream"},
        "own_stream_awaited": {"wrong_stream"},
        "own_cupy_stream": {"wrong_stream"},
        "never_joined": {"wrong_stream"},
        "after_many_temporaries": {"wrong_stream"},
        "declared_but_own_stream": {"wrong_stream"},
        "default_stream": {"default_stream"},
        "default_stream_and_wrong": found["default_stream_and_wrong"] | {"inaccurate"},
        "declared_and_wrong": found["declared_and_wrong"] | {"inaccurate"},
    }
    findings = [one for one in gpu.report()["findings"] if one["symptom"].endswith("_stream")]
    assert {finding["cause"] for finding in findings} == {"race"}
    gpu("replay --report ulpfuzz-out/report.json --out again", 1)
    again = {one["target"] for one in gpu.report("again")["findings"]}
    assert again == {one["target"] for one in gpu.report()["findings"]}


def test_a_declared_default_stream_is_timed_there(gpu):
    gpu(f"bench sqrt/sound_declared --case 'sqrt f32 4096' --plugin {PLUGINS}/streams.py", 0)
    (benchmark,) = gpu.report()["benchmarks"]
    assert "other_streams" not in benchmark["caveats"]


def test_no_limit_of_the_fenced_allocator_is_a_finding_and_other_targets_keep_it(gpu):
    gpu(f"run --plugin {PLUGINS}/own_allocator.py --cases 20 --seed 1 --large off", 1)
    assert (gpu.finding()["target"], gpu.finding()["symptom"]) == ("sqrt/unwritten", "unwritten")
    results = gpu.report()["results"]
    assert [result["cases"] for result in results] == [20] * 6
    unfenced = {result["target"] for result in results if result["unfenced_cases"] > 0}
    assert unfenced == {result["target"] for result in results} - {"sqrt/unwritten"}
