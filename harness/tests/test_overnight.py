"""Leaks, floods, want of memory and a device that is taken end no run, and leave nothing behind."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASE = "'maximum f32 5'"
NO_ROOM = "does not fit in memory"


def events(program):
    path = program.folder / "events"
    lines = path.read_text().splitlines() if path.exists() else []
    return [(kind, int(process)) for kind, process in map(str.split, lines)]


def processes(program, kind):
    return [process for other, process in events(program) if other == kind]


def notices(program):
    return [(notice["kind"], notice["target"]) for notice in program.report().get("notices", [])]


def skips(program):
    return {skip["reason"]: skip for skip in program.result()["skipped"]}


def cases_from(program, *sizes):
    program.write("cases.txt", "".join(f"maximum f32 {size}\n" for size in sizes))
    return f"--cases-from cases.txt {program.plugin('greedy')}"


def comes_true(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_all_end(program):
    started = {process for _, process in events(program)}
    assert started
    comes_true(lambda: not any(map(is_alive, started)))
    survivors = list(filter(is_alive, started))
    for process in survivors:
        os.kill(process, signal.SIGKILL)
    assert not survivors


def kill_while_it_spins(program, words):
    with subprocess.Popen(program.command(words), cwd=program.folder) as supervisor:
        began = comes_true(lambda: processes(program, "spin") and processes(program, "child"))
        supervisor.kill()
    assert began
    assert_all_end(program)


def test_a_killed_supervisor_takes_its_worker_and_what_that_forked(cpu):
    kill_while_it_spins(cpu, f"replay maximum/forks_and_spins {CASE} {cpu.plugin('greedy')}")


def test_a_killed_supervisor_takes_a_python_worker_that_is_still_importing(cpu):
    plugin = """
        import os, subprocess

        child = subprocess.Popen(["sleep", "600"])
        with open("events", "a") as events:
            events.write(f"child {child.pid}\\nspin {os.getpid()}\\n")
        while True:
            pass
        """
    cpu.write("spins.py", plugin)
    kill_while_it_spins(cpu, "run --plugin spins.py")


def test_a_worker_sees_that_its_supervisor_died_before_it_began(cpu):
    # Without descriptor 5, whose closing would kill it, it is left to its own check.
    launcher = f"""\
        #!/bin/sh
        exec 5<&-
        echo start $$ >>events
        sleep 0.2
        kill -9 $PPID
        sleep 0.2
        exec {sys.executable} "$@"
        """
    cpu.write("python", launcher)
    (cpu.folder / "python").chmod(0o755)
    cpu.write("waits.py", "import time; time.sleep(600)")
    environment = os.environ | {"ULPFUZZ_PYTHON": str(cpu.folder / "python")}
    done = subprocess.run(cpu.command("run --plugin waits.py"), cwd=cpu.folder, env=environment)
    assert done.returncode == -signal.SIGKILL
    assert_all_end(cpu)


def test_a_child_of_the_target_hides_no_crash_and_ends_with_it(cpu):
    cpu(f"replay maximum/forks_and_crashes {CASE} --timeout 10s {cpu.plugin('greedy')}", 1)
    assert cpu.finding()["symptom"] == "crash"
    assert_all_end(cpu)


def test_a_leak_is_noted_and_its_worker_replaced(cpu):
    output = cpu(f"run maximum/leaks maximum/sound --cases 600 --seed 1 {cpu.plugin('greedy')}", 0)
    assert notices(cpu) == [("leak", "maximum/leaks")]
    assert "Warning: maximum/leaks leaks host memory" in output
    assert [result["cases"] for result in cpu.report()["results"]] == [600, 600]


def test_a_cache_is_no_leak_but_cannot_grow_without_end(cpu):
    cpu(f"run maximum/caches --max-memory 512M {cases_from(cpu, *range(1, 161))}", 0)
    assert notices(cpu) == []
    assert cpu.result()["cases"] == 160


@pytest.mark.gpu
def test_alone_a_leak_on_the_gpu_is_noted(gpu):
    options = f"--cases 200 --seed 1 --large off --max-memory 1G {gpu.plugin('greedy')}"
    gpu(f"run maximum/leaks_on_gpu maximum/sound {options}", 0)
    assert notices(gpu) == [("device_leak", "maximum/leaks_on_gpu")]


def test_a_flood_is_noted_but_a_line_for_each_call_is_not(cpu):
    cpu(f"run maximum/floods maximum/sound --cases 20 --seed 1 {cpu.plugin('greedy')}", 0)
    assert notices(cpu) == [("flood", "maximum/floods")]
    cpu(f"run maximum/chats --cases 300 --seed 1 {cpu.plugin('greedy')}", 0)
    assert notices(cpu) == []


def test_a_flood_is_no_hang_unless_it_never_ends(cpu):
    output = cpu(f"replay maximum/floods_slowly {CASE} --timeout 500ms {cpu.plugin('greedy')}", 0)
    assert len(output) < 2**20
    assert "is not shown" in output
    cpu(f"replay maximum/floods_for_ever {CASE} --timeout 100ms {cpu.plugin('greedy')}", 1)
    assert cpu.finding()["symptom"] == "hang"


def test_a_case_without_room_gets_a_second_try_in_a_new_worker(cpu):
    cpu(f"run maximum/short_at_first --cases 10 --seed 1 {cpu.plugin('greedy')}", 0)
    assert (cpu.result()["cases"], skips(cpu)) == (10, {})
    assert len(processes(cpu, "start")) == 2


def test_second_tries_that_are_in_vain_become_rare(cpu):
    cpu(f"run maximum/always_short --cases 200 --seed 1 {cpu.plugin('greedy')}", 3)
    assert skips(cpu)[NO_ROOM]["count"] == 200
    assert 2 <= len(processes(cpu, "start")) < 10


def test_a_case_past_the_limit_gets_no_second_try(cpu):
    cpu(f"replay maximum/sound 'maximum f32 4000' --max-memory 16K {cpu.plugin('greedy')}", 3)
    assert NO_ROOM in skips(cpu)
    assert len(processes(cpu, "start")) == 1


@pytest.mark.parametrize("target", ["says_it_is_short", "aborts_when_short"])
def test_a_failed_allocation_is_a_skip_however_the_target_tells_of_it(cpu, target):
    cpu(f"replay maximum/{target} {CASE} {cpu.plugin('greedy')}", 3)
    assert "memory was short" in skips(cpu)[NO_ROOM]["detail"]
    words = f"maximum/sound maximum/{target} --cases 2 --seed 1 {cpu.plugin('greedy')}"
    assert "if there was room, it is a fault" in cpu(f"run {words}", 3)
    cpu(f"gate {words}", 3)
    assert ("short_of_memory", f"maximum/{target}") in notices(cpu)


def test_a_failure_while_timing_gets_a_second_try_and_no_silent_skip(cpu):
    cpu(f"bench maximum/says_it_is_short --case {CASE} {cpu.plugin('greedy')}", 3)
    assert len(processes(cpu, "start")) == 2
    (cpu.folder / "events").unlink()
    cpu(f"gate maximum/short_when_timed --cases 2 {cpu.plugin('greedy')}", 3)
    assert notices(cpu) == [("short_of_memory", "maximum/short_when_timed")]


def test_a_failure_in_the_test_for_a_leak_is_kept(cpu):
    output = cpu(f"run maximum/tires {cases_from(cpu, *range(1, 120))}", 1)
    assert notices(cpu) == [("fails_when_repeated", "maximum/tires")]
    assert "failed when that was repeated: error" in output


@pytest.mark.parametrize("target", ["aborts_later", "reads_out_of_bounds"])
def test_other_talk_of_memory_excuses_nothing(cpu, target):
    cpu(f"replay maximum/{target} {CASE} {cpu.plugin('greedy')}", 1)


def test_a_run_waits_for_a_device_that_is_taken(cpu):
    cpu(f"run maximum/short_at_first {cases_from(cpu, 4, 5)}", 0, REFUSED_STARTS="3")
    assert (cpu.result()["cases"], skips(cpu), notices(cpu)) == (2, {}, [])
    assert len(processes(cpu, "start")) == 5


def test_a_longer_outage_skips_cases_and_the_run_goes_on(cpu):
    words = f"run maximum/short_at_first --cases 30 --seed 1 --timeout 400ms {cpu.plugin('greedy')}"
    cpu(words, 0, REFUSED_STARTS="9")
    skipped = skips(cpu)["no worker could start"]
    assert "out of memory" in skipped["detail"]
    assert skipped["count"] + cpu.result()["cases"] == 30
    assert notices(cpu) == [("outage", "")]


def test_a_run_that_never_gets_the_device_back_is_no_pass(cpu):
    targets = "maximum/crashes --timeout 200ms"
    cpu.configure('[[known]]\ntarget = "maximum/crashes"\nsymptom = "crash"\nreason = "meant"\n')
    output = cpu(f"run {targets} {cases_from(cpu, 4, 3, 5, 6, 7)}", 3, REFUSED_STARTS="1000")
    assert "no worker could start for" in output
    assert ("device_lost", "") in notices(cpu)


def test_an_outage_that_the_end_of_the_run_cuts_short_is_no_pass(cpu):
    words = f"run maximum/chats maximum/short_at_first --time 0.3 {cpu.plugin('greedy')}"
    cpu(words, 3, REFUSED_STARTS="1000")
    assert ("device_lost", "") in notices(cpu)


def test_a_spare_is_kept_once_a_worker_has_died(cpu):
    cpu(f"run maximum/crashes_twice --cases 20 --seed 1 {cpu.plugin('greedy')}", 1)
    first, second, spare = processes(cpu, "start")[:3]
    story = dict.fromkeys(event for event in events(cpu) if event[1] in (first, second, spare))
    assert list(story) == [
        *[("start", first), ("crash", first)],
        *[("start", second), ("call", second), ("start", spare), ("crash", second)],
        ("call", spare),
    ]
    assert_all_end(cpu)


def test_no_spare_runs_beside_a_benchmark(cpu):
    cases = " ".join(f"--case 'maximum f32 {size}'" for size in (3, 4, 5))
    cpu(f"bench maximum/crashes {cases} --time 1s {cpu.plugin('greedy')}", 1)
    assert len(processes(cpu, "start")) == 2


def test_the_recovery_script_times_each_kind_of_restart(cpu):
    program = cpu.command("list")[0]
    output = cpu.shell(f"{sys.executable} {ROOT}/tools/recovery.py {program} cpu --rest 0.05", 0)
    assert all(kind in output for kind in ("first fault", "spare ready", "back to back"))


@contextlib.contextmanager
def all_free_memory_taken():
    driver = ctypes.CDLL("libcuda.so.1")
    context, address = ctypes.c_void_p(), ctypes.c_uint64()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    try:
        assert driver.cuCtxSetCurrent(context) == 0
        for size in (1 << 32, 1 << 28, 1 << 24):
            while driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0:
                pass
        yield
    finally:
        driver.cuDevicePrimaryCtxRelease_v2(0)


@pytest.mark.gpu
def test_alone_a_neighbour_that_fills_the_gpu_makes_skips_and_no_finding(gpu):
    gpu.write("cases.txt", "maximum f32 5\nmatmul f32 64x64,64x64\nmaximum f32 60000000\n")
    targets = "maximum/waits_for_a_neighbour matmul/cublas --plugin builtin --cases-from cases.txt"
    command = gpu.command(f"run {targets} --time 8s {gpu.plugin('greedy')}")
    with subprocess.Popen(command, cwd=gpu.folder) as run:
        assert comes_true(lambda: processes(gpu, "call"))
        with all_free_memory_taken():
            with (gpu.folder / "events").open("a") as file:
                file.write("neighbour 0\n")
            code = run.wait()
    report = gpu.report()
    assert (code in (0, 3), report["findings"]) == (True, [])
    assert any(result["skipped"] for result in report["results"] if "waits" in result["target"])
    assert all("leak" not in kind for kind, _ in notices(gpu))
