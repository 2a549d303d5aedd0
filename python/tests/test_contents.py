"""Declared contents hold in every case that ulpfuzz makes up."""

from pathlib import Path

import numpy as np

CONTENTS = f"--plugin {Path(__file__).parent / 'plugins/contents.py'}"


def test_contents_hold_in_planned_and_hunted_cases(cpu):
    cpu(f"run weighs/sound {CONTENTS} --cases 100 --time 10m --seed 1 --large off", 0)
    assert any(result["hunted_cases"] for result in cpu.report()["results"])


def test_contents_hold_while_a_fault_is_shrunk_and_diagnosed(cpu):
    cpu(f"run weighs/narrow {CONTENTS} --cases 20 --seed 1 --large off", 1)
    assert {finding["cause"] for finding in cpu.report()["findings"]} - {"unknown"}
    assert not (cpu.folder / "broken.npz").exists()


def test_a_sweep_takes_every_positive_value_and_no_other(cpu):
    assert "all 31,744 inputs judged" in cpu(f"sweep roots/swept {CONTENTS}", 0)


def test_a_case_line_runs_as_written_and_is_diagnosed(cpu):
    line = "weighs f32 3 v.values=constant(-0.1) p.values=constant(1) keep.values=constant(1)"
    cpu(f"replay weighs/narrow '{line}' {CONTENTS} --dump arrays", 1)
    assert (np.load(cpu.folder / "arrays/v.npy") == np.float32(-0.1)).all()
    cpu(f"replay weighs/narrow '{line}' {CONTENTS} --diagnose", 1)
    assert cpu.finding()["cause"] != "unknown"
