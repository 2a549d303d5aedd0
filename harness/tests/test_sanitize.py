"""`ci/sanitize kernels`, with a script in the place of compute-sanitizer."""

import os
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "ci" / "sanitize"
REPORT = "echo '========= Deadlock detected'; echo '========= ERROR SUMMARY: 1 error'"
CLEAN = "echo '========= ERROR SUMMARY: 0 errors'"


@pytest.mark.parametrize(
    ("on_specimen", "on_builtin", "code", "message"),
    [
        (REPORT, f'"$@"; {CLEAN}', 0, "cases of 1 targets passed"),
        (REPORT, REPORT, 1, "1 error(s)"),
        (REPORT, CLEAN, 3, "none of exp/vector"),
        (REPORT, "true", 3, "it could not check the kernels"),
        (CLEAN, f'"$@"; {CLEAN}', 3, "it missed the fault of sum/missing_barrier"),
    ],
)
def test_it_passes_only_if_the_tools_saw_the_kernels(cpu, on_specimen, on_builtin, code, message):
    tool = f"""\
        #!/bin/sh
        while [ "${{1##*/}}" != ulpfuzz ]; do shift; done
        if [ "$2" = replay ]; then {on_specimen}; else {on_builtin}; fi
        """
    cpu.write("compute-sanitizer", tool)
    (cpu.folder / "compute-sanitizer").chmod(0o755)
    command = f"{SCRIPT} kernels exp/vector --device cpu --seconds 0.5"
    assert message in cpu.shell(command, code, PATH=f"{cpu.folder}:{os.environ['PATH']}")
