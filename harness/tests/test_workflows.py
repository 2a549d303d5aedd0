"""The shell steps of `ci/github`, run in order as a runner would. ci/lint checks the rest."""

import os
import re
import shlex
import shutil
import textwrap

import pytest
from conftest import BUILD, ROOT

KERNEL = """
    import ulpfuzz

    @ulpfuzz.target("sqrt", framework="numpy", dtypes=["f32"], max_elements=256)
    def mine(x):
        return {}
    """
SOUND = KERNEL.format("x**0.5")
SLIPPED = KERNEL.format("(x**0.5).astype('float16').astype('float32')")


def check_out(cpu, folder, kernel):
    cpu.write(f"{folder}/mine.py", kernel)
    cpu.write(f"{folder}/ulpfuzz.toml", 'plugins = ["mine.py"]\n')


def run_job(cpu, workflow, codes, **variables):
    """Gives the step summary. `codes` are those expected of the shell steps."""
    cpu.write("temp/variables", "")
    cpu.write("temp/summary", "")
    variables |= {
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "DEVICE": "cpu",
        "CORPUS": "corpus",
        "RUNNER_TEMP": str(cpu.folder / "temp"),
        "GITHUB_ENV": str(cpu.folder / "temp/variables"),
        "GITHUB_STEP_SUMMARY": str(cpu.folder / "temp/summary"),
    }
    steps = (ROOT / "ci/github" / workflow).read_text().split("\n      - ")
    for step, code in zip([step for step in steps if "run: |" in step], codes, strict=True):
        folder = re.search(r"working-directory: (\w+)", step)
        script = textwrap.dedent(step.split("run: |\n")[1].split("\n\n")[0])
        command = f"cd {folder[1] if folder else '.'} && bash -ec {shlex.quote(script)}"
        cpu.shell(command, code, **variables)
        exported = (cpu.folder / "temp/variables").read_text().splitlines()
        variables |= dict(line.split("=", 1) for line in exported)
    return (cpu.folder / "temp/summary").read_text()


@pytest.mark.parametrize("has_base", [True, False])
def test_the_gate_fails_a_slip_and_shows_why(cpu, has_base):
    (cpu.folder / "base").mkdir()
    if has_base:
        check_out(cpu, "base", SOUND)
    check_out(cpu, "head", SLIPPED)
    summary = run_job(cpu, "gate.yml", [0, 1, 0])
    assert "sqrt/mine" in summary
    assert ("nothing is compared" in summary) != has_base
    assert bool(cpu.report("temp/gate").get("comparison")) == has_base
    assert (cpu.folder / "temp/gate/junit.xml").exists()


def test_the_nightly_keeps_what_it_found(cpu):
    check_out(cpu, ".", SLIPPED)
    (cpu.folder / "ci").mkdir()
    shutil.copy(ROOT / "ci/nightly", cpu.folder / "ci")
    assert "sqrt/mine" in run_job(cpu, "nightly.yml", [1, 0], TIME="1s", SEED="7")
    assert cpu.report("temp/nightly")["run"]["seed"] == 7
    assert (cpu.folder / "corpus/sqrt.mine.cases").exists()
