"""tools/harness_speed.py in the form that runs anywhere. Its figures are not held to anything."""

import sys

from conftest import PROGRAM, ROOT

SCRIPT = f"{sys.executable} {ROOT}/tools/harness_speed.py {PROGRAM} --device cpu"


def test_the_table_has_each_large_case_beside_the_practice(cpu):
    rows = [line.split(" | ") for line in cpu.shell(f"{SCRIPT} large --rows 16", 0).split("\n")]
    figures = {row[0].removeprefix("| "): row[1] for row in rows[1:] if len(row) == 3}
    assert len(figures) == 7
    assert "ms; the practice" in figures["cumsum f16 16x1024 axis=0"]


def test_only_a_pass_is_timed(cpu):
    cpu.configure('[[budget]]\ntarget = "softmax/*"\nmax_ulp = 0\n')
    assert "only a pass is timed" in cpu.shell(f"{SCRIPT} small --cases 10", 1)
