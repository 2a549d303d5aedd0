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


@pytest.mark.parametrize(
    ("at_import", "in_call", "file"),
    [(IMPORT, "", "helper.py"), ("", IMPORT, "helper.py"), (READ, "", "helper.cu")],
)
def test_a_changed_module_or_kernel_source_is_other_code(cpu, at_import, in_call, file):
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
