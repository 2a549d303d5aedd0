"""Times the way from a case that faults to the next verdict of a built-in target.

Each figure includes the faulting case and the case after it. The build needs its test plugins.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL_SECONDS = 1
FAULT = ("maximum/wraps_index", "maximum f32 11")
WORK = ("exp/vector", "exp f32 4096")


def steps_of(rest_seconds: float) -> list[tuple[str, str, str]]:
    """A name for each step that ends a recovery, and its target and case."""
    # The target sleeps for 0.1 us an element in each of two calls, while a spare starts.
    rest = ("", "maximum/slow", f"maximum f32 {round(rest_seconds * 5e6)} seed=1")
    steps = [("", *WORK), ("", *FAULT), ("first fault", *WORK)]
    for _ in range(2):
        steps += [rest, ("", *FAULT), ("spare ready", *WORK)]
    return steps + [("", *FAULT), ("back to back", *WORK)] * 2


def measure(program: Path, device: str, rest_seconds: float) -> list[tuple[str, float]]:
    plugin = program.parent / "lib" / "tests" / f"misbehaving.{device}.so"
    replay = [str(program), "replay", "--device", device]
    replay += ["--plugin", "builtin", "--plugin", str(plugin)]
    steps = steps_of(rest_seconds)
    with tempfile.TemporaryDirectory() as folder:
        # A replay of a report takes the cases of several targets in turn, in one supervisor.
        subprocess.run([*replay, *FAULT], cwd=folder, stdout=subprocess.DEVNULL, check=False)
        report = json.loads(Path(folder, "ulpfuzz-out", "report.json").read_text())
        (finding,) = report["findings"]
        report["findings"] = [
            finding | {"id": f"{number:010x}", "target": target, "case": case}
            for number, (_, target, case) in enumerate(steps)
        ]
        Path(folder, "steps.json").write_text(json.dumps(report))
        with subprocess.Popen(
            [*replay, "--report", "steps.json"], cwd=folder, stdout=subprocess.PIPE, text=True
        ) as run:
            assert run.stdout is not None
            verdicts = [
                (time.monotonic(), line)
                for line in run.stdout
                if line.startswith(("Passes", "Fails", "Skipped"))
            ]
    for (_, target, _), (_, line) in zip(steps, verdicts, strict=True):
        if not line.startswith("Fails" if target == FAULT[0] else "Passes"):
            sys.exit(f"{target}: {line}")
    return [
        (name, verdicts[number][0] - verdicts[number - 2][0])
        for number, (name, _, _) in enumerate(steps)
        if name
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("--rest", type=float, default=1.5, help="seconds for a spare to start")
    arguments = parser.parse_args()
    times = measure(arguments.program.resolve(), arguments.device, arguments.rest)
    for name, seconds in times:
        print(f"{name:14}{seconds:6.3f} s{'' if seconds < GOAL_SECONDS else '  (over the goal)'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
