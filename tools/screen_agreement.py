"""Runs the same cases with the screen on the host and on the device, and compares the verdicts.

Each target gets one gate with `--oracle cpu` and one with `--oracle device`. The two have to agree
on which cases pass, on each case's largest error, on the maxima and on the findings. Exit 1 means
that they do not. Words that this script does not know, such as targets and `--plugin`, go to
ulpfuzz.
"""

import argparse
import math
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from measure import run

# Two elements whose errors differ by less than this may be ranked either way by the two screens.
TOLERANCE = 1e-3
MAXIMA = ("max_ulp", "max_rel", "max_abs", "max_budget_used", "max_units_used")
COUNTS = ("verdict", "cases", "failed_cases", "elements")

Json = dict[str, Any]


def is_close(first: Any, second: Any) -> bool:
    return math.isclose(float(first), float(second), rel_tol=TOLERANCE, abs_tol=1e-6)


def cases_of(result: Json) -> dict[str, tuple[str, Any]]:
    suite = result["suite"]
    return {
        case["case"]: (verdict, case["units_used"])
        for verdict in ("passed", "failed")
        for case in suite.get(verdict, [])
    }


def differences_in(host: Json, device: Json) -> Iterator[str]:
    for key in COUNTS:
        if host[key] != device[key]:
            yield f"{key} is {host[key]} and {device[key]}"
    for key in MAXIMA:
        if not is_close(host[key], device[key]):
            yield f"{key} is {host[key]} and {device[key]}"
    theirs = cases_of(device)
    for line, own in cases_of(host).items():
        other = theirs.get(line, ("skipped", 0))
        if own[0] != other[0] or not is_close(own[1], other[1]):
            yield f"'{line}' {own[0]} with {own[1]} units, and {other[0]} with {other[1]}"


def differences(host: Json, device: Json) -> Iterator[str]:
    for first, second in zip(host["results"], device["results"], strict=True):
        for text in differences_in(first, second):
            yield f"{first['target']} {first['dtype']}: {text}"
    for notice in device["notices"]:
        if notice["kind"] == "host_screen":
            yield notice["text"]
    findings = [
        {(one["target"], one["dtype"], one["severity"], one["cause"]) for one in it["findings"]}
        for it in (host, device)
    ]
    for finding in sorted(findings[0] ^ findings[1]):
        yield f"only one screen has the finding {' '.join(finding)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="such as build/ulpfuzz")
    options, words = parser.parse_known_args()

    def report_of(oracle: str) -> Json:
        return run([options.program, "gate", *words, "--oracle", oracle, "--batch", "off"]).report

    with ThreadPoolExecutor(2) as pool:
        host, device = pool.map(report_of, ("cpu", "device"))
    found = list(differences(host, device))
    cases = sum(result["cases"] for result in host["results"])
    print(*found, f"{cases} cases, {len(found)} difference(s)", sep="\n")
    return 1 if found or cases == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
