"""Takes the GPU figures in docs/measurements.md, and checks each against its goal.

Usage: python3 ci/measure.py PROGRAM [softmax|specimens|builtin|large]...
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Run:
    code: int
    seconds: float
    peak_mib: float  # of the largest process, which is the worker
    report: dict[str, Any]


def run(command: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as out:
        start = time.monotonic()
        process = subprocess.Popen(
            [*command, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - start
        report = json.loads(Path(out, "report.json").read_text())
    return Run(process.returncode, seconds, usage.ru_maxrss / 1024, report)


def announce(program: str, words: str) -> Run:
    print(f"\n$ ulpfuzz {words}", flush=True)
    done = run([program, *shlex.split(words), "--device", "cuda"])
    results = done.report["results"]
    totals = {key: sum(r[key] for r in results) for key in ("cases", "probes", "elements_checked")}
    print(f"{done.report['run']['device_name']}: exit {done.code}, {done.seconds:.2f} s,", end=" ")
    print(f"{done.peak_mib:.0f} MiB, {totals}, {done.report['run']['versions']}")
    for finding in done.report["findings"]:
        print(f"  {finding['target']} {finding['symptom']}: {finding['case']}")
    return done


def softmax(program: str) -> bool:
    words = "replay softmax/wave 'softmax f16 2098176x1024 axis=1'"
    runs = [announce(program, words) for _ in range(3)]
    return all(done.code == 0 and done.seconds <= 3 and done.peak_mib <= 1024 for done in runs)


def specimens(program: str) -> bool:
    met = [specimens_with(program, seed) for seed in (1, 2, 3)]
    return all(met)


def specimens_with(program: str, seed: int) -> bool:
    done = announce(program, f"run --plugin specimens --seed {seed}")
    findings = done.report["findings"]
    codes = [run(shlex.split(finding["replay"])).code for finding in findings]
    print(f"  {codes.count(1)} of {len(codes)} replay commands fail again")
    missed = {r["target"] for r in done.report["results"]} - {f["target"] for f in findings}
    return not missed and set(codes) == {1} and done.seconds < 120


def builtin(program: str) -> bool:
    done = announce(program, "run --time 1m --seed 1")
    print(f"  largest case: {max(r['largest_case_elements'] for r in done.report['results'])}")
    return done.code == 0


def large(program: str) -> bool:
    done = announce(program, "run --large only --dtype f16 --cases 1 --seed 1")
    results = done.report["results"]
    for result in results:
        shape = result["largest_case"].split(" ")[2:3]
        print(f"  {result['target']} {shape} {result['timings']['total_seconds']:.1f} s")
    judged = all(
        r["largest_case_elements"] > 2**32 and r["elements_checked"] == r["elements"] > 0
        for r in results
    )
    return done.code == 0 and judged and done.seconds <= 480


def main(program: str, names: list[str]) -> int:
    measures = {measure.__name__: measure for measure in (softmax, specimens, builtin, large)}
    met = {name: measures[name](program) for name in names or measures}
    print("\ngoals met:", met)
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2:]))
