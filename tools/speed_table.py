"""Times the tuned kernels beside PyTorch's on a GPU, in one run, and holds each to its goals.

It prints the table as Markdown, and then the misses. Exit 1 means that there is one.
"""

import argparse
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Benchmark = dict[str, Any]

DTYPES = ("f32", "f16")
ELEMENTS = 1 << 28
UNARY = "exp expm1 log log1p sqrt rsqrt sin cos tanh erf sigmoid silu softplus gelu gelu_tanh"
BINARY = "add sub mul div pow maximum swiglu"
ROW_OPS = "softmax log_softmax layer_norm rms_norm cross_entropy"
WIDTHS = (128, 256, 512, 1024, 2048, 4096)
SCAN_LENGTH = 1700971

MOST_OF_TORCH = 1.05
MOST_SCAN_ULP = 1.0
ALARMS = {"too_fast", "other_streams", "waits"}


@dataclass(frozen=True)
class Row:
    target: str
    shape: tuple[int, ...]
    axis: int | None = None
    least_share: float = 0  # Of the copy bandwidth.
    least_speed_up: float = 1.5  # Of f16 over f32.
    scan_values: str = ""  # Of one sign, with sums that fit in f16.

    @property
    def op(self) -> str:
        return self.target.split("/")[0]

    def case(self, dtype: str = "") -> str:
        axis = "" if self.axis is None else f"axis={self.axis}"
        return " ".join(filter(None, [self.op, dtype, "x".join(map(str, self.shape)), axis]))

    def line(self) -> str:
        return self.case(DTYPES[0]) + (f" values={self.scan_values}" if self.scan_values else "")


def every_row() -> list[Row]:
    rows = [Row(f"{op}/vector", (ELEMENTS,), None, 0.85) for op in f"{UNARY} {BINARY}".split()]
    rows += [Row("sum/tuned", (65536, 4096), axis, 0.85) for axis in (1, 0)]
    for op in ROW_OPS.split():
        rows += [Row(f"{op}/tuned", (ELEMENTS // width, width), None, 0.8) for width in WIDTHS]
    rows.append(Row("cumsum/tuned", (65536, 4096), 1, 0.6, 1.5, "uniform(0,1)"))
    rows.append(Row("cumsum/tuned", (ELEMENTS,), 0, 0.6, 1.5, "uniform(0,0.0004)"))
    scans = [("cumsum", 0.6, 1.5, "uniform(0,0.06)"), ("logcumsumexp", 0.3, 1.0, "uniform(0,1)")]
    for op, share, speed_up, values in scans:
        # One column is too little work for a goal of bandwidth.
        rows.append(Row(f"{op}/tuned", (SCAN_LENGTH, 1), 0, 0, 0, values))
        for width in (100, 1100):
            rows.append(Row(f"{op}/tuned", (SCAN_LENGTH, width), 0, share, speed_up, values))
    return rows


def run_bench(rows: list[Row], options: argparse.Namespace) -> None:
    loading = ["--plugin", "builtin", "--plugin", "torch", "--device", options.device]
    listed = subprocess.run(
        [options.program, "list", "--json", "--device", options.device],
        stdout=subprocess.PIPE,
        check=True,
    )
    loaded = {target["name"] for target in json.loads(listed.stdout)["targets"]}
    ours = sorted({row.target for row in rows} & loaded)  # A missing kernel costs only its rows.
    if not ours:
        sys.exit(f"{options.program} has none of the targets of these rows; build the kernels")
    theirs = sorted({f"{row.op}/torch" for row in rows} & loaded)
    command = [options.program, "bench", *ours, *theirs, *loading, "--dtype", ",".join(DTYPES)]
    command += ["--sample-time", options.sample_time, "--time", options.time, "--out", options.out]
    for row in rows:
        command += ["--case", row.line()] if row.target in ours else []
    for target in [] if options.judge_torch else ours:
        command += ["--judge", target]
    Path(options.out, "report.json").unlink(missing_ok=True)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)


def find(report: dict[str, Any], row: Row, target: str, dtype: str) -> Benchmark | None:
    start = row.case(dtype) + " "
    benchmarks: list[Benchmark] = report["benchmarks"]
    same = (one for one in benchmarks if one["target"] == target and one["case"].startswith(start))
    return next((one for one in same if one["samples"]), None)


def misses_of(row: Row, dtype: str, ours: Benchmark | None, torch: Benchmark | None) -> list[str]:
    if ours is None:
        return [f"{row.target} was not timed"]
    misses = [f"marked {caveat}" for caveat in ours["caveats"] if caveat in ALARMS]
    if ours["verdict"] != "pass":
        misses.append(f"its verdict is {ours['verdict']}")
    if ours["copy_share"] < row.least_share:
        misses.append(
            f"{ours['copy_share']:.1%} of the copy bandwidth, under {row.least_share:.0%}"
        )
    if torch and (ratio := ours["median_seconds"] / torch["median_seconds"]) > MOST_OF_TORCH:
        misses.append(f"{ratio:.3f} times PyTorch's time")
    if row.scan_values and dtype == "f16" and not float(ours["max_ulp"]) <= MOST_SCAN_ULP:
        misses.append(f"{float(ours['max_ulp']):.3g} ULP off")
    return misses


def cells_of(ours: Benchmark | None, torch: Benchmark | None) -> list[str]:
    own, theirs = (f"{one['median_seconds'] * 1e3:.4g}" if one else "-" for one in (ours, torch))
    return [own, f"{ours['copy_share']:.0%}" if ours else "-", theirs]


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |")


def print_table(report: dict[str, Any], rows: list[Row]) -> list[str]:
    """Gives the misses."""
    columns = [f"{dtype} {what}" for dtype in DTYPES for what in ("ms", "of copy", "PyTorch ms")]
    print_row(["Case", "Goal", *columns, "f16 speed-up", "f16 max ULP"])
    print("|---|" + "---:|" * (len(columns) + 3))
    rivals = {result["target"] for result in report["results"]}
    misses = []
    for row in rows:
        cells = [row.case(), f"{row.least_share:.0%}" if row.least_share else "-"]
        timed = []
        for dtype in DTYPES:
            ours, torch = (
                find(report, row, name, dtype) for name in (row.target, f"{row.op}/torch")
            )
            cells += cells_of(ours, torch)
            misses += [f"{row.case(dtype)}: {miss}" for miss in misses_of(row, dtype, ours, torch)]
            if ours and torch is None and f"{row.op}/torch" in rivals:
                misses.append(f"{row.case(dtype)}: PyTorch was not timed")
            timed.append(ours)
        wide, half = timed
        if wide and half:
            speed_up = wide["median_seconds"] / half["median_seconds"]
            cells += [f"{speed_up:.2f}", f"{float(half['max_ulp']):.4g}"]
            if speed_up < row.least_speed_up:
                misses.append(
                    f"{row.case()}: f16 is {speed_up:.2f} times as fast, under {row.least_speed_up}"
                )
        print_row(cells + ["-"] * (len(columns) + 4 - len(cells)))
    return misses


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/ulpfuzz")
    parser.add_argument(
        "patterns",
        nargs="*",
        help="regular expressions; only rows such as 'sum 65536x4096 axis=0' that one is found in",
    )
    parser.add_argument("--out", default="ulpfuzz-out", help="where the reports go")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--sample-time", default="0.15s", help="for each target, case and dtype")
    parser.add_argument("--time", default="10m", help="rows that it does not reach are misses")
    parser.add_argument("--judge-torch", action="store_true", help="which takes twice as long")
    parser.add_argument("--again", action="store_true", help="only read the report in --out")
    return parser.parse_intermixed_args()


def main() -> int:
    options = parse_options()
    patterns = options.patterns or [""]
    rows = [row for row in every_row() if any(re.search(one, row.case()) for one in patterns)]
    if not rows:
        sys.exit(f"no row matches {patterns}; they look like '{every_row()[-1].case()}'")
    if not options.again:
        run_bench(rows, options)
    path = Path(options.out, "report.json")
    if not path.exists():
        sys.exit(f"there is no {path}")
    report = json.loads(path.read_text())
    misses = print_table(report, rows)

    run = report["run"]
    copy = (run.get("calibration") or {}).get("copy_bytes_per_second", 0)
    print(f"\n{run['device_name']}; copy {copy / 1e9:.0f} GB/s; {run['seconds']:.0f} s;", end=" ")
    print(", ".join(f"{name} {version}" for name, version in run["versions"].items()))
    if run["device"] == "cpu":
        misses.append("these are CPU timings, and the goals are for a GPU")
    for finding in report["findings"]:
        print(f"Finding: {finding['target']} {finding['case']}: {finding['evidence']}")
    print(f"\n{len(misses)} goal(s) missed", *misses, sep="\n  ")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
