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
CONFIG = {"ulpfuzz.toml": 'plugins = ["mine.py"]\n[gate]\ncases = 60\ntimings = false\n'}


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


def open_pull_request(cpu, on_base, on_branch):
    """Checks out GitHub's merge as gate.yml asks. The base has moved since the branch left it."""

    def git(words):
        cpu.shell(f"git -C repo -c user.name=a -c user.email=a@example.com {words}", 0)

    def commit(files):
        for name, text in files.items():
            cpu.write(f"repo/{name}", text or "")
            if text is None:
                (cpu.folder / "repo" / name).unlink()
        git("add --all")
        git("commit --allow-empty --message change")

    cpu.shell("git init --initial-branch main repo", 0)
    commit(on_base)
    git("checkout -b branch")
    commit(on_branch)
    git("checkout main")
    commit({"later": "what the base branch gained meanwhile"})
    git("merge --no-ff --no-edit branch")
    for step in (ROOT / "ci/github/gate.yml").read_text().split("\n      - "):
        if "actions/checkout" in step:
            inputs = {"fetch-depth": "1"} | dict(re.findall(r"([\w-]+): (.*)", step))
            assert "ref" not in inputs
            clone = f"git clone --depth {inputs['fetch-depth']} file://{cpu.folder}/repo"
            cpu.shell(f"{clone} {inputs['path']}", 0)


@pytest.mark.parametrize("workflow", ["gate.yml", "nightly.yml"])
def test_a_workflow_uses_no_repository_variable_since_forks_get_none(workflow):
    assert "vars." not in (ROOT / "ci/github" / workflow).read_text()


def test_the_gate_does_not_pass_if_the_corpus_was_removed(cpu):
    corpus = {"corpus/a.cases": "format 1\nsqrt/mine sqrt f32 3\n"}
    open_pull_request(cpu, corpus, {"mine.py": SOUND, **CONFIG, "corpus/a.cases": None})
    run_job(cpu, "gate.yml", [0, 0, 3, 0])


def test_a_base_with_no_verdict_is_still_compared_where_it_passed(cpu):
    # The gate must run every case of its corpus, and no plugin has this target.
    base = {"mine.py": SOUND, **CONFIG, "corpus/a.cases": "format 1\nexp/lost exp f32 3\n"}
    open_pull_request(cpu, base, {"corpus/a.cases": "format 1\nsqrt/mine sqrt f32 3\n"})
    run_job(cpu, "gate.yml", [0, 0, 0, 0])
    assert "NO VERDICT" in (cpu.folder / "temp/baseline/summary.md").read_text().upper()
    assert cpu.report("temp/gate")["comparison"]["results"]


@pytest.mark.parametrize("has_base", [True, False])
def test_the_gate_fails_a_slip_and_shows_why(cpu, has_base):
    base = {"mine.py": SOUND, **CONFIG} if has_base else {}
    open_pull_request(cpu, base, {"mine.py": SLIPPED, **CONFIG})
    summary = run_job(cpu, "gate.yml", [0, 0, 1, 0])
    assert (cpu.folder / "base/later").exists()
    assert "sqrt/mine" in summary
    assert ("nothing is compared" in summary) != has_base
    assert bool(cpu.report("temp/gate").get("comparison")) == has_base
    assert (cpu.folder / "temp/gate/junit.xml").exists()


def test_the_nightly_keeps_what_it_found(cpu):
    cpu.write("mine.py", SLIPPED)
    cpu.configure(CONFIG["ulpfuzz.toml"])
    (cpu.folder / "ci").mkdir()
    shutil.copy(ROOT / "ci/nightly", cpu.folder / "ci")
    assert "sqrt/mine" in run_job(cpu, "nightly.yml", [1, 0], TIME="1s", SEED="7")
    assert cpu.report("temp/nightly")["run"]["seed"] == 7
    assert (cpu.folder / "corpus/sqrt.mine.cases").exists()
