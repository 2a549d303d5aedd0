"""`ci/nightly`, copied to a project that has ulpfuzz on its PATH."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from conftest import PROGRAM, ROOT

# Notes what a shard was given, and runs it on the cpu device in place of that GPU.
STAND_IN = f"""\
    #!/bin/sh
    [ "$1" = run ] || exec "{PROGRAM}" "$@"
    echo "${{CUDA_VISIBLE_DEVICES-unset}} $*" >>calls
    [ "${{CUDA_VISIBLE_DEVICES-}}" != "${{BROKEN_GPU-none}}" ] || kill -KILL $$
    exec "{PROGRAM}" "$@" --device cpu
    """


@pytest.fixture
def project(cpu, monkeypatch):
    cpu.write("bin/ulpfuzz", STAND_IN)
    cpu.write("bin/nvidia-smi", "#!/bin/sh\nprintf 'GPU-a\\nGPU-b\\nGPU-c\\n'\n")
    for name in ("ulpfuzz", "nvidia-smi"):
        (cpu.folder / "bin" / name).chmod(0o755)
    (cpu.folder / "ci").mkdir()
    shutil.copy(ROOT / "ci/nightly", cpu.folder / "ci")
    monkeypatch.setenv("PATH", f"{cpu.folder}/bin:{os.environ['PATH']}")
    for name in ("CUDA_VISIBLE_DEVICES", "ULPFUZZ"):
        monkeypatch.delenv(name, raising=False)
    return cpu


def nightly(project, words, code, **environment):
    return project.shell(f"ci/nightly {project.plugin('misbehaving')} {words}", code, **environment)


def calls(project):
    return sorted((project.folder / "calls").read_text().splitlines())


def test_each_gpu_gets_a_shard_and_the_merge_is_the_whole_run(project):
    output = nightly(project, "maximum/sound --cases 20 --jobs 7", 0)
    seed = re.search(r"--seed (\d+), 3 shard", output)[1]
    for shard, (gpu, call) in enumerate(zip("abc", calls(project), strict=True)):
        assert call.startswith(
            f"GPU-{gpu} run --shard {shard}/3 --seed {seed} --device cuda --jobs 2 "
        )
    merged = project.result()
    project(f"run maximum/sound {project.plugin('misbehaving')} --cases 20 --seed {seed}", 0)
    assert (merged["cases"], merged["elements"]) == (20, project.result()["elements"])


def test_only_visible_gpus_are_used_and_a_finding_is_exit_1(project):
    words = "maximum/drops_nan --cases 100 --seed=1"
    output = nightly(project, words, 1, CUDA_VISIBLE_DEVICES="2, 5,-1,0")
    assert [call.split()[0] for call in calls(project)] == ["2", "5"]
    assert re.search(r"^\[[01]\] .* replay maximum/drops_nan ", output, re.MULTILINE)
    assert project.report()["run"]["seed"] == 1


def test_without_a_gpu_it_says_so_and_each_night_has_its_own_seed(project):
    outputs = [
        nightly(project, "maximum/sound --cases 2", 0, CUDA_VISIBLE_DEVICES="") for _ in "12"
    ]
    assert "runs on the cpu device" in outputs[0]
    assert len({re.search(r"--seed (\d+)", output)[1] for output in outputs}) == 2
    assert all("--shard 0/1" in call and "--device cpu" in call for call in calls(project))


def test_a_shard_that_dies_is_not_made_up_for_by_an_earlier_night(project):
    words = "maximum/sound --cases 6 --seed 1"
    nightly(project, words, 0)
    assert "shard 1 died" in nightly(project, words, 3, BROKEN_GPU="GPU-b")
    assert project.result()["cases"] < 6
    assert project.report("ulpfuzz-out/last-run")["results"][0]["cases"] == 6


def test_a_users_own_report_is_left_alone_and_no_shard_starts(project):
    project.write("ulpfuzz-out/report.json", '{"mine": true}')
    assert "report.json" in nightly(project, "maximum/sound --cases 6", 2)
    assert project.report() == {"mine": True}
    assert not (project.folder / "calls").exists()


def test_a_night_is_resumed_with_its_seed_and_its_shards(project):
    words = "maximum/sound --cases 6 --resume"
    nightly(project, words, 3, BROKEN_GPU="GPU-b")
    seed = project.report()["run"]["seed"]
    assert nightly(project, words, 0).count("is complete already") == 2
    assert (project.report()["run"]["seed"], project.result()["cases"]) == (seed, 6)


@pytest.mark.parametrize(
    ("words", "message"),
    [("--tim 1s", "did you mean '--time'"), ("--seed", "needs a value"), ("--shard=0/2", "leave")],
)
def test_bad_usage_is_exit_2(project, words, message):
    assert message in nightly(project, words, 2)


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM), (os.killpg, signal.SIGINT)],
)
def test_a_signal_stops_the_shards_and_what_they_found_is_merged(project, send, number):
    command = f"ci/nightly maximum/drops_nan {project.plugin('misbehaving')} --seed 1 --time 2m"
    with subprocess.Popen(
        command.split(),
        cwd=project.folder,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "0,1"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell cannot trap what was ignored when it started, as in a background job.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        silent = {"[0]", "[1]"}
        for line in process.stdout:
            silent -= {line[:3]} if " replay " in line else set()
            if not silent:
                break
        send(process.pid, number)
        output = process.stdout.read()
    assert process.returncode == 1, output
    assert "died" not in output
    assert not project.report()["run"]["complete"]
    assert project.report()["findings"]
