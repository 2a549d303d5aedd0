"""tools/speed_table.py, on a report that is made up."""

import json
import sys

from conftest import ROOT

SCRIPT = f"{sys.executable} {ROOT}/tools/speed_table.py"


def benchmark(target, dtype, milliseconds, share, ulp=0.5):
    return {
        "target": target,
        "case": f"cumsum {dtype} 1700971x100 axis=0 values=uniform(0,0.06) seed=0",
        "verdict": "pass",
        "median_seconds": milliseconds / 1e3,
        "samples": [milliseconds / 1e3],
        "copy_share": share,
        "max_ulp": ulp,
        "caveats": [],
    }


def write_report(cpu, half):
    benchmarks = [benchmark("cumsum/torch", dtype, 1, 0.5) for dtype in ("f32", "f16")]
    benchmarks += [benchmark("cumsum/tuned", "f32", 1.04, 0.6), half]
    run = {"device": "cuda:0", "device_name": "a GPU", "seconds": 1, "versions": {}}
    report = {"run": run, "results": [], "findings": [], "benchmarks": benchmarks}
    cpu.write("ulpfuzz-out/report.json", json.dumps(report))


def test_each_goal_is_checked_and_a_missing_row_is_a_miss(cpu):
    words = f"{SCRIPT} ulpfuzz --again '^cumsum 1700971x100 '"
    write_report(cpu, benchmark("cumsum/tuned", "f16", 0.6, 0.6))
    assert "0 goal(s) missed" in cpu.shell(words, 0)
    assert "sum/tuned was not timed" in cpu.shell(f"{words} ^sum", 1)

    write_report(cpu, benchmark("cumsum/tuned", "f16", 1.06, 0.59, "inf"))
    output = cpu.shell(words, 1)
    for miss in ("59.0% of the copy", "1.060 times PyTorch's", "inf ULP off", "0.98 times as fast"):
        assert miss in output
