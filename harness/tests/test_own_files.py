"""No file of the user's is lost, earlier results are kept, and no old pass is left behind."""

import json
import shutil

import numpy as np
import pytest
from conftest import PROGRAM, ROOT

SOUND = "exp/thrust --dtype f32 --cases 2"
RELEASE_1 = ROOT / "harness/tests/release-1"


def faulty(cpu):
    return f"maximum/one_ulp_high {cpu.plugin('misbehaving')}"


def says_passed(cpu):
    files = (cpu.folder / "ulpfuzz-out" / name for name in ("junit.xml", "summary.md"))
    return any(file.exists() and "PASSED" in file.read_text() for file in files)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("summary.md", "## PASSED: my own notes\n"),
        ("junit.xml", '<testsuites name="pytest tests"/>'),
        ("junit.xml", '<testsuites name="ulpfuzz kernels"/>'),
        ("report.json", '{"format": 1, "coverage": 93}'),
        ("report.html", "<title>Mine</title>"),
        ("journal.jsonl", '{"day": 1}\n'),
    ],
)
def test_a_file_of_the_users_in_the_out_folder_is_kept(cpu, name, text):
    cpu(f"run {SOUND} --out other", 0)
    cpu.write(f"ulpfuzz-out/{name}", text)
    commands = [" ".join(cpu.command(f"run {SOUND}")), f"{PROGRAM} merge other"]
    for command in [*commands, f"{PROGRAM} report other --out ulpfuzz-out"]:
        assert f"{name} was not written by ulpfuzz" in cpu.shell(command, 2)
        assert [file.read_text() for file in (cpu.folder / "ulpfuzz-out").iterdir()] == [text]


def test_rendering_beside_a_report_keeps_a_file_of_the_users(cpu):
    shutil.copy(RELEASE_1 / "run/report.json", cpu.folder)
    cpu.write("summary.md", "Mine")
    cpu.shell(f"{PROGRAM} report report.json", 2)
    assert (cpu.folder / "summary.md").read_text() == "Mine"


def test_emit_replaces_only_a_reproducer_that_is_unchanged(cpu):
    shutil.copy(RELEASE_1 / "kernels.py", cpu.folder)
    words = "replay maximum/drops_nan 'maximum f32 1 a.values=[nan]' --plugin kernels.py --emit"
    cpu.write("ext.py", "# Mine\n")
    cpu(f"{words} bug.py", 1)
    cpu(f"{words} bug.py", 1)
    script = cpu.folder / "bug.py"
    script.write_text(script.read_text().replace("fmax", "maximum"))
    for name in ("ext.py", "kernels.py", "bug.py"):
        before = (cpu.folder / name).read_text()
        assert "would be lost" in cpu(f"{words} {name}", 2)
        assert (cpu.folder / name).read_text() == before


@pytest.mark.parametrize("name", ["x", "out", "out_exact"])
def test_a_dump_replaces_only_a_dump(cpu, name):
    words = "replay exp/thrust 'exp f32 3' --dump ."
    cpu(words, 0)
    cpu(words, 0)
    np.save(cpu.folder / name, np.arange(3, dtype=np.float32))
    assert f"{name}.npy was not written by ulpfuzz" in cpu(words, 2)
    assert np.load(cpu.folder / f"{name}.npy").tolist() == [0, 1, 2]


def test_earlier_results_are_set_aside(cpu):
    def modes():
        reports = (cpu.folder / "ulpfuzz-out").rglob("report.json")
        return {file.parent.name: json.loads(file.read_text())["run"]["mode"] for file in reports}

    replay = "replay exp/thrust 'exp f32 3'"
    cpu(f"run {faulty(cpu)} --cases 3", 1)
    findings = cpu.report()["findings"]
    cpu(f"run {SOUND}", 0)
    assert cpu.report("ulpfuzz-out/last-run")["findings"] == findings
    cpu("sweep exp/vector --dtype f8e4m3", 0)
    cpu(replay, 0)
    cpu(replay, 0)
    assert modes() == {
        "ulpfuzz-out": "replay",
        "last-run": "sweep",
        "run": "run",
        "replay": "replay",
    }
    assert "is complete already" in cpu("run --resume", 0)


@pytest.mark.parametrize(
    "words",
    [
        "run --plugin broken.py",
        "run --resume --plugin broken.py",
        "sweep exp --plugin broken.py",
        "bench exp --plugin broken.py",
        "replay exp/mine 'exp f32 1' --plugin broken.py",
        "run --dtype f17",
        "gate --seed",
        "gate --dtype f17 --baseline ulpfuzz-out",
        "gate --baseline nowhere",
        "gate --baseline ulpfuzz-out --plugin broken.py",
    ],
)
def test_a_command_that_cannot_start_leaves_no_old_pass(cpu, words):
    cpu(f"run {SOUND}", 0)
    report = cpu.report()
    cpu.write("broken.py", "import nothing_of_the_kind")
    cpu(words, 2)
    assert not says_passed(cpu)
    assert cpu.report("ulpfuzz-out" + ("" if "ulpfuzz-out" in words else "/last-run")) == report


def test_a_gate_beside_its_baseline_leaves_its_own_verdict_there(cpu):
    tight = '[[budget]]\ntarget = "*"\nmax_ulp = 0\n'
    cpu.configure("[gate]\ntimings = false\n")
    cpu(f"gate {SOUND}", 0)
    baseline = cpu.report()
    cpu.configure(f"[gate]\ntimings = false\n{tight}")
    cpu(f"gate {SOUND} --baseline ulpfuzz-out", 1)
    assert not says_passed(cpu)
    assert "FAILED" in (cpu.folder / "ulpfuzz-out/junit.xml").read_text()
    assert cpu.report() == baseline


def test_a_gate_whose_baseline_was_set_aside_replaces_the_old_pass(cpu):
    cpu.configure("[gate]\ntimings = false\n")
    cpu(f"gate {SOUND}", 0)
    baseline = cpu.report()
    cpu(f"gate {SOUND} --seed 2", 0)
    second = cpu.report()
    cpu.configure('[gate]\ntimings = false\n[[budget]]\ntarget = "*"\nmax_ulp = 0\n')
    cpu(f"gate {SOUND} --baseline ulpfuzz-out/last-run", 1)
    assert cpu.report()["findings"]
    assert cpu.report("ulpfuzz-out/last-run") == baseline
    assert cpu.report("ulpfuzz-out/older/before-gate") == second


def test_every_command_reads_the_journal_of_a_killed_run(cpu):
    shutil.copytree(RELEASE_1, cpu.folder, dirs_exist_ok=True)
    assert cpu.report("killed")["findings"] == []
    assert "Fails again" in cpu("replay --report killed", 1)
    assert "FAILED: 1 finding" in cpu.shell(f"{PROGRAM} report killed", 0)
    assert "maximum/drops_nan" in cpu.shell(f"{PROGRAM} compare bench killed", 1)
    assert "cut short" in cpu.shell(f"{PROGRAM} compare run killed", 3)


def test_output_that_cannot_be_written_is_an_error(cpu):
    output = cpu.shell(f"{PROGRAM} budgets {RELEASE_1}/baseline >/dev/full", 3)
    assert "No space left on device" in output
