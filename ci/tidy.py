"""Runs clang-tidy on every file that the host compiler builds, on all cores.

clang-tidy cannot read CUDA 13, so kernels are linted through their host build.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
# The compile commands are GCC's, and Clang does not know all of their flags.
FOR_GCC_FLAGS = [
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-unused-command-line-argument",
]


def is_ours(source: str) -> bool:
    return not source.endswith(".cu") and "/nanobind/" not in source


def host_sources() -> list[str]:
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    return sorted({entry["file"] for entry in commands if is_ours(entry["file"])})


def is_clean(program: str, source: str) -> bool:
    done = subprocess.run(
        [program, "--quiet", "-p", BUILD, *FOR_GCC_FLAGS, source],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(program: str, sources: list[str]) -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: is_clean(program, source), sources))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:] or host_sources()))
