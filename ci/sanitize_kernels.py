"""Fuzzes the built-in kernels under compute-sanitizer's memcheck and racecheck, side by side.

Each tool also gets a faulty kernel, so that one which checks nothing cannot pass. Exit 1 is an
error in a kernel, and exit 3 a tool or a target that did not run.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PREFIX = "========= "
SUMMARY = re.compile(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)")
REFUSALS = ("not supported", "Internal Sanitizer Error", "before first instrumented")
# A worker's probes of the driver fail on purpose, so errors of API calls are left out.
TOOLS = {"memcheck": ["--report-api-errors", "no"], "racecheck": []}
FAULTY = {
    "memcheck": ["sum/misaligned_row", "sum f32 8x1001 axis=1"],
    "racecheck": ["sum/missing_barrier", "sum f32 8x1024 axis=1"],
}
# Their kernels are NVIDIA's, and take long to instrument.
LIBRARIES = ("/cublas", "/cudnn")
GRACE_SECONDS = 15


@dataclass
class Job:
    tool: str
    targets: list[str]  # none for the faulty kernel
    folder: Path
    process: subprocess.Popen[bytes]

    def finish(self, deadline: float) -> None:
        for ending in (signal.SIGINT, signal.SIGKILL):
            try:
                self.process.wait(max(deadline - time.monotonic(), 0))
                return
            except subprocess.TimeoutExpired:
                os.killpg(self.process.pid, ending)
                deadline = time.monotonic() + 3
        self.process.wait()

    def output(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def messages(self) -> list[str]:
        lines = self.output().splitlines()
        return [line.removeprefix(PREFIX) for line in lines if line.startswith(PREFIX)]

    def errors(self) -> int | None:
        """The tool's own count, or None if it did not check the program to its end."""
        messages = self.messages()
        counts = [int(match[1]) for match in map(SUMMARY.match, messages) if match]
        # The tool counts its own failures as errors too.
        refusals = sum(refusal in line for line in messages for refusal in REFUSALS)
        return max(counts) if counts and (refusals == 0 or max(counts) > refusals) else None

    def report(self) -> dict[str, Any]:
        path = self.folder / "ulpfuzz-out" / "report.json"
        return json.loads(path.read_text()) if path.exists() else {"results": [], "findings": []}


def start(tool: str, command: list[str], targets: list[str], root: Path) -> Job:
    folder = Path(tempfile.mkdtemp(dir=root))
    sanitizer = ["compute-sanitizer", "--tool", tool, *TOOLS[tool], "--target-processes", "all"]
    sanitizer += ["--print-limit", "10", "--show-backtrace", "device"]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            sanitizer + command, cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
    return Job(tool, targets, folder, process)


def judge(tool: str, jobs: list[Job]) -> tuple[bool, bool]:
    """Prints what the tool saw. Gives whether a kernel failed, and whether all were checked."""
    failed, checked, cases = False, True, dict.fromkeys((t for j in jobs for t in j.targets), 0)
    for job in jobs:
        report = job.report()
        for result in report["results"] if job.targets else []:
            cases[result["target"]] += result["cases"] - result["failed_cases"]
        # The tools slow some kernels a thousandfold, so a timeout says nothing.
        faults = [one for one in report["findings"] if one["symptom"] != "hang"]
        problem = ""
        if job.targets and (job.errors() or faults):
            failed, problem = True, f"{job.errors() or 0} error(s) and {len(faults)} finding(s)"
        elif job.errors() is None:
            checked, problem = False, "it could not check the kernels"
        elif not job.targets and not job.errors():
            checked, problem = False, f"it missed the fault of {FAULTY[tool][0]}"
        elif job.targets and not any(cases[target] for target in job.targets):
            problem = "nothing ran"
        if problem:
            output = job.output()
            start = max(output.find(PREFIX + "Error"), output.find(PREFIX + "Invalid"), 0)
            print(f"{tool}: {problem}\n{output[start : start + 2000]}")
            print(*(f"  {one['target']}: {one['case']}" for one in faults), sep="\n")
    idle = [target for target, count in cases.items() if count == 0]
    print(f"{tool}: {sum(cases.values())} cases of {len(cases) - len(idle)} targets passed", end="")
    print(f"; none of {', '.join(idle)}" if idle else f", at least {min(cases.values())} each")
    return failed, checked and not idle


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="globs; by default all but the libraries'")
    parser.add_argument("--seconds", type=float, default=40, help="for the fuzzing")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shares", type=int, default=6, help="processes for each tool")
    arguments = parser.parse_args()
    program = str(Path(os.environ.get("ULPFUZZ_BUILD", "build"), "ulpfuzz").resolve())
    device = ["--device", arguments.device]
    if not shutil.which("compute-sanitizer"):
        print("compute-sanitizer is not on the PATH; it comes with the CUDA Toolkit")
        return 3
    listing = subprocess.run(
        [program, "list", *arguments.targets, "--json", *device], stdout=subprocess.PIPE
    )
    if listing.returncode != 0:
        return listing.returncode
    names = [target["name"] for target in json.loads(listing.stdout)["targets"]]
    names = [name for name in names if arguments.targets or not any(x in name for x in LIBRARIES)]
    shares = [names[i :: arguments.shares] for i in range(min(arguments.shares, len(names)))]
    options = ["--seed", "1", "--large", "off", "--max-memory", "256M", "--jobs", "2", *device]
    options += ["--time", f"{arguments.seconds}s", "--timeout", "10s"]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        deadline = time.monotonic() + arguments.seconds + GRACE_SECONDS
        jobs = []
        for tool, faulty in FAULTY.items():
            replay = [program, "replay", *faulty, "--plugin", "specimens", *device]
            jobs.append(start(tool, replay, [], root))
            jobs += [start(tool, [program, "run", *one, *options], one, root) for one in shares]
        for job in jobs:
            job.finish(deadline)
        outcomes = [judge(tool, [job for job in jobs if job.tool == tool]) for tool in TOOLS]
    if any(failed for failed, _ in outcomes):
        return 1
    return 0 if all(checked for _, checked in outcomes) else 3


if __name__ == "__main__":
    sys.exit(main())
