"""Shows whether memory and the journal grow with the cases of a run. Exits 1 if they do.

Usage: python3 tools/soak.py PROGRAM ARGUMENT...

The arguments go to `ulpfuzz run`. The first quarter of the run is its warm-up.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
MOST_GROWTH = 2 * MIB  # The allocator's slack: under a byte a case, over ten million.


class Sample(NamedTuple):
    seconds: float
    supervisor: int
    workers: int
    journal: int


def resident_bytes(process: str) -> int:
    """Without the pages of files, which come and go with the machine's load."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))


def watch(run: "subprocess.Popen[bytes]", journal: Path) -> list[Sample]:
    samples = []
    start = time.monotonic()
    while run.poll() is None:
        seconds = time.monotonic() - start
        try:
            workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            sizes = resident_bytes(str(run.pid)), sum(map(resident_bytes, workers))
            samples.append(Sample(seconds, *sizes, journal.stat().st_size))
        except OSError:
            pass  # It has no journal yet, or a process has just ended.
        time.sleep(max(0.02, seconds / 1000))
    return samples


def current_bytes(journal: Path) -> int:
    """Of the lines that no later one supersedes."""
    sizes = {}
    for line in journal.read_bytes().splitlines(keepends=True):
        _, (kind, record) = json.loads(line).items()
        about = record.get("result", record)
        sizes[kind, about.get("id"), about.get("target"), about.get("dtype")] = len(line)
    return sum(sizes.values())


def main(program: str, *arguments: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder) / "journal.jsonl"
        with subprocess.Popen([program, "run", *arguments, "--out", folder]) as run:
            samples = watch(run, journal)
        if run.returncode not in (0, 1):
            return run.returncode
        results = json.loads(journal.with_name("report.json").read_text())["results"]
        current = current_bytes(journal)
    if len(samples) < 20:
        print("The run was too short to tell; give it more cases")
        return 3

    cases, failed = (sum(result[key] for result in results) for key in ("cases", "failed_cases"))
    end = samples[-1].seconds
    print(f"\n{cases:,} cases, {failed:,} of them failed, in {end:.0f} s. In MiB:\n")
    print("| Quarter | Supervisor, median | Workers, median | Journal, most |\n|---|---|---|---|")
    medians = []
    for number in range(4):
        part = [one for one in samples if number <= 4 * one.seconds / end <= number + 1] or samples
        own = sorted(one.supervisor for one in part)[len(part) // 2]
        workers = sorted(one.workers for one in part)[len(part) // 2]
        largest = max(one.journal for one in part)
        medians.append(own)
        print(f"| {number + 1} | {own / MIB:.2f} | {workers / MIB:.1f} | {largest / MIB:.2f} |")
    growth = medians[3] - medians[1]
    # Failures that wait for their diagnosis make the current lines longer for a while.
    bound = 2 * max(MIB, 4 * current)
    largest = max(one.journal for one in samples)
    print(f"\nFrom the second quarter to the last, the supervisor grew by {growth // 1024} KiB.")
    print(f"The journal reached {largest / MIB:.2f} MiB, with {current / MIB:.2f} MiB current.")
    return int(growth > MOST_GROWTH or largest > bound)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
