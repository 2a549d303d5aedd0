"""Runs that are stopped, killed or out of room, and `run --resume`."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import jsonschema
import pytest
from conftest import PROGRAM, ROOT
from test_reports import SCHEMA, closed

SABOTEUR = f"--plugin {ROOT}/harness/tests/plugins/saboteur.py --jobs 1"
SOUND = "run exp/vector --dtype f32 --cases 4 --jobs 1"


def essence(report):
    """All but the times."""
    assert report["run"]["complete"]
    results = [result | {"timings": None} for result in report["results"]]
    return results, sorted(report["findings"], key=lambda finding: finding["id"])


def journal_of(cpu, out="ulpfuzz-out"):
    return (cpu.folder / out / "journal.jsonl").read_text().splitlines(keepends=True)


def files_of(cpu):
    files = (cpu.folder / "ulpfuzz-out").rglob("*")
    return {file: file.read_bytes() for file in files if file.is_file()}


def broken_off(cpu, words, moment, **environment):
    done = subprocess.run(
        cpu.command(words),
        cwd=cpu.folder,
        env=os.environ | {"SIGNAL_AT": moment} | environment,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # In case of nohup.
    )
    assert not cpu.report()["run"]["complete"], done.stdout + done.stderr
    return done


def resumed_after(output):
    cases, seconds = re.search(r"Resumed after ([\d,]+) case\(s\) and ([\d.]+) s", output).groups()
    return int(cases.replace(",", "")), float(seconds)


@pytest.mark.parametrize("shard", ["", "--shard 1/2"])
def test_from_any_part_of_its_journal_a_run_ends_as_if_unbroken(cpu, shard):
    stored = "".join(f"maximum/drops_nan maximum f32 {size}\n" for size in (1, 2, 3, 4))
    cpu.write("corpus/a.cases", "format 1\n" + stored)
    targets = "maximum/drops_nan maximum/one_ulp_high maximum/declines"
    words = f"run {targets} {cpu.plugin('misbehaving')} --cases 40 --seed 1 --jobs 1 {shard}"
    cpu(f"{words} --corpus corpus --out whole", 1)
    lines = journal_of(cpu, "whole")
    kinds = [list(json.loads(line))[1] for line in lines]
    findings = [i for i, kind in enumerate(kinds) if kind == "finding"]
    checkpoints = [i for i, kind in enumerate(kinds) if kind == "checkpoint"]
    for cut in {checkpoints[0], findings[0], checkpoints[-1], len(lines) - 2}:
        cpu.write("ulpfuzz-out/journal.jsonl", "".join(lines[: cut + 1]) + lines[cut + 1][:40])
        # By now the corpus has the findings' cases too, which were no part of the run.
        assert resumed_after(cpu("run --resume", 1))[0] > 0
        assert essence(cpu.report()) == essence(cpu.report("whole")), kinds[: cut + 1]
    jsonschema.validate(cpu.report(), closed(SCHEMA))


def test_kills_in_a_row_and_within_a_diagnosis_change_nothing(cpu):
    words = f"run sqrt/sound sqrt/tail {SABOTEUR} --cases 80 --seed 1"
    log = cpu(f"{words} --out whole", 1)
    printed, moved = (
        set(re.findall(id_in, log)) for id_in in (r"Finding (\w+)", r"(\w+) is \w+ sq")
    )
    assert printed - moved <= {finding["id"] for finding in cpu.report("whole")["findings"]}
    assert "tail" in [finding["cause"] for finding in cpu.report("whole")["findings"]]

    first = broken_off(cpu, f"{words} --resume", "KILL 20")
    assert "starts afresh" in first.stdout
    assert "Finding" in first.stdout
    assert "from tail" not in first.stdout
    assert broken_off(cpu, f"{words} --resume", "TERM 25").returncode == 1
    broken_off(cpu, "run --resume", "KILL 1")
    assert "from tail" in broken_off(cpu, "run --resume", "KILL 300", DELAY="0.001").stdout
    assert resumed_after(cpu("run --resume", 1))[0] > 2
    assert essence(cpu.report()) == essence(cpu.report("whole"))


@pytest.mark.parametrize("stop", ["TERM", "HUP"])
def test_a_signal_to_the_whole_job_is_no_crash(cpu, stop):
    done = broken_off(cpu, f"run sqrt/sound {SABOTEUR} --cases 20", f"{stop} 9")
    assert (done.returncode, cpu.report()["findings"]) == (3, [])
    cpu.shell(re.search("To go on: (.*)", done.stdout)[1], 0)
    assert cpu.result()["cases"] == 20


def test_under_nohup_a_hangup_stops_nothing(cpu):
    command = shlex.join(cpu.command(f"run sqrt/sound {SABOTEUR} --cases 20"))
    cpu.shell(f"nohup {command}", 0, SIGNAL_AT="HUP 9")
    assert (cpu.report()["run"]["complete"], cpu.result()["cases"]) == (True, 20)


def test_a_finding_that_does_not_come_again_stays(cpu):
    words = f"run sqrt/moody {SABOTEUR} --cases 40 --seed 1"
    printed = re.findall(r"Finding (\w+)", broken_off(cpu, words, "KILL 12", MOOD="9").stdout)
    broken_off(cpu, "run --resume", "KILL 60")
    cpu("run --resume", 1)
    assert [cpu.finding()["id"]] == printed
    result = cpu.result()
    assert (result["verdict"], result["cases"], result["failed_cases"]) == ("fail", 40, 1)


def test_a_timed_run_gets_the_time_that_is_left_and_goes_on_diagnosing(cpu):
    words = f"run sqrt/tail {SABOTEUR} --cases 6 --time 1h --seed 1"
    broken_off(cpu, words, "KILL 16", DELAY="0.03")
    lines = [json.loads(line) for line in journal_of(cpu)]
    last = [line["checkpoint"] for line in lines if "checkpoint" in line][-1]
    assert last["triage"]["waiting"]
    shutil.copytree(cpu.folder / "ulpfuzz-out", cpu.folder / "late")

    cpu("run --resume", 1)
    assert cpu.finding()["cause"] == "tail"
    assert cpu.finding()["count"] == cpu.result()["failed_cases"]

    last["seconds"] = 3600
    cpu.write("late/journal.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert resumed_after(cpu("run --resume --out late", 1))[1] == 3600
    late = cpu.report("late")
    assert late["run"]["seconds"] >= 3600
    assert [finding["cause"] for finding in late["findings"]] == ["unknown"]


def test_a_complete_run_gives_its_report_again_even_after_a_replay(cpu):
    cpu(f"run maximum/drops_nan {cpu.plugin('misbehaving')} --cases 30 --seed 1", 1)
    report = cpu.report()
    (cpu.folder / "ulpfuzz-out/report.json").unlink()
    assert "is complete already" in cpu("run --resume", 1)
    assert cpu.report() == report
    cpu.shell(report["findings"][0]["replay"], 1)
    cpu.shell(f"{PROGRAM} run --resume --out=ulpfuzz-out", 1)
    assert cpu.report() == report


def test_another_run_is_not_resumed_and_nothing_is_touched(cpu):
    cpu.write("corpus/a.cases", "format 1\nexp/vector exp f32 7\n")
    words = f"{SOUND} --corpus corpus --seed 1"
    cpu(words, 0)
    cpu.write("ulpfuzz-out/journal.jsonl", "".join(journal_of(cpu)[:-1]))
    before = files_of(cpu)
    cpu.write("corpus/a.cases", "format 1\nexp/vector exp f32 8\n")
    known = '[[known]]\ntarget = "exp/vector"\nsymptom = "hang"\nreason = "r"\n'
    cpu.configure('[[budget]]\ntarget = "*"\nulps = 9\n' + known)
    others = "--seed 2 --cases 5 --time 9s --shard 0/2 --dtype f16 --wave 64 --timeout 1s"
    output = cpu(f"{words} --resume {others}", 2)
    for difference in [
        "--seed: was 1, and is 2",
        "--cases: was 4, and is 5",
        "--time: was none, and is 9s",
        "--shard: was none, and is 0/2",
        "--wave: was 32, and is 64",
        "--timeout: was 30s, and is 1s",
        "the build of plugin builtin",
        "the [[known]] entries",
        "the corpus: 1 of its cases are gone",
        "exp/vector f32: has another budget",
        "exp/vector f16: is selected, and was not",
    ]:
        assert difference in output
    assert files_of(cpu) == before


def test_a_run_that_moves_to_another_machine_says_so(cpu):
    cpu(SOUND, 0)
    lines = [json.loads(line) for line in journal_of(cpu)]
    lines[-1]["run"] |= {"complete": False, "device_name": "an abacus"}
    cpu.write("ulpfuzz-out/journal.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert "an abacus" in cpu("run --resume", 0)
    assert [notice["kind"] for notice in cpu.report()["notices"]] == ["resumed_device"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("checkpoints", "", "", "--seed: was 1, and is 2"),
        ("checkpoints", 'of ulpfuzz":"', 'of ulpfuzz":"0', "the version of ulpfuzz: was 0"),
        ("checkpoints", '"--device":"cpu"', '"--device":"cuda"', "was cuda, and is cpu"),
        ("checkpoints", '"followed_index":', '"followed_index":-1', "checkpoint is damaged"),
        ("checkpoints", '"hangs":0', '"hangs":"no"', "position.hangs: expected a whole number"),
        ("checkpoints", '"mode":"run"', '"mode":"gate"', "is of a gate"),
        ("journal", "", "", "kept no checkpoints"),
    ],
)
def test_a_stored_journal_is_read_or_refused_by_name(cpu, name, old, new, message):
    text = (ROOT / f"reports/tests/format-1/{name}.jsonl").read_text()
    cpu.write("ulpfuzz-out/journal.jsonl", text.replace(old, new))
    output = cpu(f"{SOUND} --seed 2 --resume", 2)
    assert "journal.jsonl" in output
    assert message in output


def test_a_new_run_sets_a_killed_one_aside(cpu):
    broken_off(cpu, f"run sqrt/sound {SABOTEUR} --cases 20", "KILL 9")
    killed = journal_of(cpu)
    assert "last-run" in cpu(SOUND, 0)
    assert journal_of(cpu, "ulpfuzz-out/last-run") == killed
    cpu("run --resume --out ulpfuzz-out/last-run", 0)


def test_a_second_run_cannot_resume_one_that_is_running(cpu):
    command = cpu.command("run exp/vector --time 5m --jobs 1")
    with subprocess.Popen(command, cwd=cpu.folder, stdout=subprocess.PIPE, text=True) as run:
        try:
            next(line for line in run.stdout if line.startswith("Fuzzing"))
            assert "another ulpfuzz is writing" in cpu("run --resume", 2)
        finally:
            run.kill()


def test_a_folder_that_cannot_be_written_keeps_its_files(cpu):
    cpu(SOUND, 0)
    before = files_of(cpu)
    (cpu.folder / "ulpfuzz-out").chmod(0o555)
    as_a_user = "setpriv --bounding-set -dac_override " if os.geteuid() == 0 else ""
    output = cpu.shell(as_a_user + " ".join(cpu.command(SOUND)), 2)
    assert "choose a folder that can be written" in output
    assert files_of(cpu) == before


@pytest.mark.parametrize(("target", "code", "in_the_end"), [("tail", 1, 1), ("sound", 3, 0)])
def test_a_full_disk_ends_the_run_with_its_findings_and_it_goes_on(cpu, target, code, in_the_end):
    words = f"run sqrt/{target} {SABOTEUR} --cases 200 --seed 1"
    done = broken_off(cpu, words, "FULL 1", DELAY="0.01")
    output = done.stdout + done.stderr
    assert done.returncode == code, output
    assert "journal.jsonl: File too large; make room" in output
    assert (f"replay sqrt/{target}" in output) == (code == 1)
    assert "Report:" not in output
    assert not list((cpu.folder / "ulpfuzz-out").glob("*.part"))
    cpu("run --resume", in_the_end)
    assert cpu.result()["cases"] == 200


def test_a_disk_that_is_full_from_the_start_harms_no_earlier_run(cpu):
    cpu(SOUND, 0)
    before = files_of(cpu)
    limited = "prlimit --fsize=8192 " + " ".join(cpu.command("run exp --cases 1"))
    assert "make room" in cpu.shell(limited, 3)
    after = files_of(cpu)
    assert all(after[file.parent / "last-run" / file.name] == old for file, old in before.items())
    assert not any(b"PASSED" in after.get(file, b"") for file in before)


def test_a_shard_that_slurm_requeues_goes_on(cpu):
    arguments = f"sqrt/sound {SABOTEUR} --device cpu --cases 40 --seed 1"
    job = f"bash {ROOT}/ci/slurm/shard.sbatch {PROGRAM} . 2 {arguments}"
    slurm = {"SLURM_ARRAY_TASK_ID": "1", "SLURM_CPUS_PER_TASK": "1"}
    cpu.shell(job, 3, SIGNAL_AT="TERM 20", **slurm)
    assert resumed_after(cpu.shell(job, 0, **slurm))[0] > 0
    assert cpu.report("1")["results"][0]["cases"] == 20
    assert (cpu.folder / "1.exit").read_text() == "0\n"


def test_memory_is_flat_while_a_target_fails_every_case(cpu):
    soak = f"{sys.executable} {ROOT}/tools/soak.py {PROGRAM} sqrt/wrong {cpu.plugin('tiny')}"
    output = cpu.shell(f"{soak} --device cpu --jobs 1 --cases 15000 --seed 1", 0)
    assert "15,000 cases, 15,000 of them failed" in output
    assert int(re.search(r"grew by (-?\d+) KiB", output)[1]) < 128
