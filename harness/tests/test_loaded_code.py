"""A verdict is never carried over to other code."""

import os

import pytest
from conftest import PROGRAM

RUN = "run --plugin kernel.py --cases 5 --seed 1"

KERNEL = """
    import numpy as np, ulpfuzz
    {}
    @ulpfuzz.target("sqrt", framework="numpy", dtypes=["f32"], max_elements=64)
    def mine(x):
        {}
        with np.errstate(all="ignore"):
            return np.sqrt(x) * np.float32(scale)
    """

IMPORT = "from helper import scale"
READ = "scale = float(open('helper.cu').read().split()[-1])"
READ_DATA = READ.replace("helper.cu", "step.inc")


@pytest.mark.parametrize(
    ("at_import", "in_call", "file"),
    [
        (IMPORT, "", "helper.py"),
        ("", IMPORT, "helper.py"),
        (READ, "", "helper.cu"),
        (READ_DATA, "", "step.inc"),
        ("", READ_DATA, "step.inc"),
    ],
)
def test_a_changed_module_source_or_table_is_other_code(cpu, at_import, in_call, file):
    cpu.write("kernel.py", KERNEL.format(at_import, in_call))

    def edit(scale):
        """Neither the size nor the time of the file tells of the edit."""
        cpu.write(file, f"scale = {scale}")
        os.utime(cpu.folder / file, (0, 0))

    edit("1.0")
    cpu(f"{RUN} --resume", 0)
    cpu(f"{RUN} --shard 0/2 --out a", 0)
    assert "is complete already" in cpu(f"{RUN} --resume", 0)
    edit("1.5")
    assert "is of another run" in cpu(f"{RUN} --resume", 2)
    assert not (cpu.folder / "ulpfuzz-out/junit.xml").exists()
    cpu(f"{RUN} --resume", 1)
    edit("01.")
    cpu(f"{RUN} --shard 1/2 --out b", 0)
    assert "another build" in cpu.shell(f"{PROGRAM} merge a b", 3)


def test_a_changed_library_is_other_code(cpu):
    def build(scale):
        cpu.write("scale.c", f"int scale = {scale};")
        cpu.shell("cc -shared -fPIC scale.c -o libscale.so", 0)

    load = "import ctypes; scale = ctypes.c_int.in_dll(ctypes.CDLL('./libscale.so'), 'scale').value"
    cpu.write("kernel.py", KERNEL.format(load, ""))
    build(1)
    cpu(f"{RUN} --resume", 0)
    build(2)
    assert "the build of plugin kernel.py" in cpu(f"{RUN} --resume", 2)


OPTIONAL = """
    def optional():
        try:
            from helper import scale
        except ImportError:
            scale = 1
        return scale
    """


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("old", "new:old", "new/helper.py: a target loads it, and did not before"),
        ("none", "new", "new/helper.py: a target loads it, and did not before"),
        ("old", "none", "old/helper.py: a target loaded it, and no longer does"),
    ],
)
def test_another_module_of_the_same_name_is_other_code(cpu, before, after, message):
    """Every version passes, so only the files tell them apart."""
    cpu.write("kernel.py", KERNEL.format(OPTIONAL, "scale = optional()"))
    cpu.write("old/helper.py", "scale = 1.0")
    cpu.write("new/helper.py", "scale = 1")
    cpu(f"{RUN} --resume", 0, PYTHONPATH=before)
    assert "is complete already" in cpu(f"{RUN} --resume", 0, PYTHONPATH=before)
    assert message in cpu(f"{RUN} --resume", 2, PYTHONPATH=after)


def test_a_module_that_only_later_cases_import_is_compared_too(cpu):
    cpu.write("kernel.py", KERNEL.format(OPTIONAL, "scale = optional() if x.size == 37 else 1"))
    cpu.write("old/helper.py", "scale = 1.0")
    cpu.write("new/helper.py", "scale = 1")
    cpu.write("corpus/a.cases", "format 1\nsqrt/mine sqrt f32 3\nsqrt/mine sqrt f32 37\n")
    cpu(f"{RUN} --corpus corpus", 0, PYTHONPATH="old")
    assert "new/helper.py" in cpu("run --resume", 2, PYTHONPATH="new:old")


def test_a_pass_is_not_repeated_if_a_case_now_fails(cpu):
    read = "scale = float(subprocess.check_output(['cat', 'scale.txt']))"
    cpu.write("kernel.py", KERNEL.format("import subprocess", read))
    cpu.write("scale.txt", "1")
    cpu(RUN, 0)
    cpu.write("scale.txt", "nan")
    assert "and now fails that case" in cpu("run --resume", 2)


BUSY = """
    import json, os, pathlib, tempfile, time
    def keep_busy():
        cache = pathlib.Path("tuning.json")
        runs = json.loads(cache.read_text()) if cache.exists() else []
        pathlib.Path("tuning.new").write_text(json.dumps([*runs, time.time()]))
        os.replace("tuning.new", cache)
        with open("calls.log", "a") as log:
            print(open("calls.log").read(9), open("/proc/self/stat").read(), file=log)
        once = pathlib.Path("once.json")
        once.read_text() if once.exists() else once.write_text(str(time.time()))
        with tempfile.NamedTemporaryFile() as scratch:
            open(scratch.name).read()
        for report in pathlib.Path().glob("*/report.json"):
            report.read_text()
        return 1
    keep_busy()
    """


def test_caches_logs_and_reports_are_no_code(cpu):
    cpu.write("kernel.py", KERNEL.format(BUSY, "scale = keep_busy()"))
    cpu(RUN, 0)
    assert cpu.report()["run"]["loaded_later"] == {}
    cpu(f"{RUN} --shard 0/2 --out a", 0)
    cpu(f"{RUN} --shard 1/2 --out b", 0)
    cpu.shell(f"{PROGRAM} merge a b --out merged", 0)
    assert "is complete already" in cpu("run --resume", 0)
