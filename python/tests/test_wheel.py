"""From a git repository to a wheel to an environment of its own."""

import re
import sys
import zipfile

import pytest
from conftest import BUILD, ROOT

PLUGIN = """
    import ctypes
    import ulpfuzz

    @ulpfuzz.target("add", framework="dlpack", dtypes=["u8"], max_rank=0)
    def mine(a, b, out):
        byte = lambda operand: ctypes.c_uint8.from_address(operand.address)
        byte(out).value = byte(a).value - byte(b).value
"""


def test_the_wheel_has_the_command_and_the_package(cpu):
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("a bundle is for machines that cannot build the project")
    cpu.shell(
        f"mkdir source && git -C {ROOT} ls-files -z --cached --others --exclude-standard"
        f" | tar -C {ROOT} --null --ignore-failed-read -cT - | tar -xC source && cd source"
        " && git init -q && git add . && git -c user.name=- -c user.email=- commit -qm copy",
        0,
    )
    # With the options of the build under test, ccache has most of it.
    cache = (BUILD / "CMakeCache.txt").read_text()
    options = re.findall(
        r"^(ULPFUZZ_(?:WERROR|ROUGH_CUDA)|CMAKE_(?:CXX|CUDA)_COMPILER|nanobind_DIR):\w+=(.*)",
        cache,
        re.MULTILINE,
    )
    cpu.shell(
        "source/ci/wheel && rm -rf source"
        f" && {sys.executable} -m venv --without-pip env"
        f" && {sys.executable} -m pip --python env/bin/python install --no-index dist/*.whl",
        0,
        PYTHON=sys.executable,
        CMAKE_ARGS=" ".join(f"-D{name}={value}" for name, value in options),
        CUDAARCHS=re.search(r"^CMAKE_CUDA_ARCHITECTURES:\w+=(.*)", cache, re.MULTILINE)[1],
    )
    (wheel,) = (cpu.folder / "dist").iterdir()
    abi = "cp312-abi3" if sys.version_info >= (3, 12) else r"cp3\d+-cp3\d+"
    assert re.search(rf"-{abi}-manylinux_", wheel.name)
    files = {name.rpartition("/")[2] for name in zipfile.ZipFile(wheel).namelist()}
    assert files >= {"LICENSE", "torch_ops.jsonl", *(one.name for one in ROOT.glob("licenses/*"))}

    cpu.write("mine.py", PLUGIN)
    alone = "unset ULPFUZZ_PYTHON PYTHONPATH; "
    assert "a built-in case: passed" in cpu.shell(alone + "env/bin/ulpfuzz doctor", 0)
    cpu.shell(alone + "env/bin/python -m ulpfuzz run --plugin mine.py --cases 9 --device cpu", 1)
    assert "Fails again, inaccurate" in cpu.shell(alone + cpu.finding()["replay"], 1)
    check = "import ulpfuzz, mine; ulpfuzz.check(mine.mine, device='cpu')"
    assert "CheckFailed: [wrong] add/mine u8" in cpu.shell(f'{alone}env/bin/python -c "{check}"', 1)
    cpu.shell(alone + "env/bin/ulpfuzz init && env/bin/ulpfuzz run --cases 9 --device cpu", 0)
    assert "softmax_numpy.py" in cpu.shell("env/bin/ulpfuzz init other --kind numpy", 0)
    libraries = cpu.shell("ldd env/lib/*/site-packages/ulpfuzz/lib/libulpfuzz_worker.so", 0)
    assert re.search(r"libsleef\S* => \S*/ulpfuzz\.libs/", libraries)
