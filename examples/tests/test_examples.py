"""Each example, used as the manual says."""

import shutil
import sys

import pytest
from conftest import BUILD, PROGRAM, ROOT, too_large

EXAMPLES = ROOT / "examples"
BRIEFLY = "--cases 100 --seed 1 --large off"


@pytest.mark.parametrize(
    ("page", "example"),
    [
        ("docs/plugins.md", "softmax.cu"),
        ("docs/plugins.md", "existing_header/glue.cu"),
        ("docs/plugins.md", "cmake_project/CMakeLists.txt"),
        ("docs/references.md", "softmax_torch.py"),
    ],
)
def test_the_manual_quotes_it_as_it_is(page, example):
    assert (EXAMPLES / example).read_text() in (ROOT / page).read_text()


@pytest.mark.parametrize("kind", ["", "--kind torch"])
def test_a_starter_passes_as_it_is_written(either, kind):
    either.shell(f"{PROGRAM} init {kind}", 0)
    either(f"run {BRIEFLY}", 0)
    assert {result["cases"] for result in either.report()["results"]} == {100}


def test_init_prints_a_command_that_works_and_overwrites_nothing(cpu):
    command = cpu.shell(f"{PROGRAM} init 'my kernels' --kind numpy", 0).splitlines()[-1]
    assert "softmax/mine  pass" in cpu.shell(f"{command} --cases 20", 0)
    (cpu.folder / "my kernels/softmax_numpy.py").unlink()
    assert "ulpfuzz.toml exists" in cpu.shell(f"{PROGRAM} init 'my kernels' --kind numpy", 2)
    assert not (cpu.folder / "my kernels/softmax_numpy.py").exists()
    assert "did you mean 'torch'" in cpu.shell(f"{PROGRAM} init --kind torhc", 2)


@pytest.mark.gpu
def test_triton_passes_in_every_variant(gpu):
    gpu.shell(f"{PROGRAM} init --kind triton", 0)
    gpu(f"run {BRIEFLY}", 0)
    assert "triton" in gpu.report()["run"]["versions"]["softmax_triton.py"]
    assert {(r["cases"], r["unfenced_cases"]) for r in gpu.report()["results"]} == {(100, 0)}
    gpu("replay softmax/mine 'softmax f16 524289x4096 variant=block:1024'", 0)


@pytest.mark.gpu
def test_an_existing_header_passes_on_a_gpu(gpu):
    gpu(f"run --plugin {EXAMPLES}/existing_header/glue.cu {BRIEFLY}", 0)
    assert gpu.result()["cases"] == 100


def test_an_existing_header_is_skipped_on_the_cpu_with_the_reason(cpu):
    cpu(f"run --plugin {EXAMPLES}/existing_header/glue.cu {BRIEFLY}", 3)
    assert cpu.result()["target"] == "gelu/existing"
    assert "only nvcc can build it" in cpu.result()["skipped"][0]["detail"]


def test_a_cmake_project_finds_the_package_and_its_test_can_fail(either):
    home = BUILD
    if (BUILD / "CMakeCache.txt").exists():  # A bundle is laid out as an installation already.
        either.shell(f"cmake --install {BUILD} --prefix elsewhere && mv elsewhere prefix", 0)
        home = either.folder / "prefix"
        assert "exp/numpy" in either.shell("prefix/bin/ulpfuzz list --plugin numpy", 0)
        assert (home / "include/ulpfuzz/plugin.hpp").exists()
    shutil.copytree(EXAMPLES / "cmake_project", either.folder / "project")
    shutil.copy(EXAMPLES / "softmax.cu", either.folder)
    lists = either.folder / "project/CMakeLists.txt"
    lists.write_text(lists.read_text().replace("--large off", either.quickly))
    either.shell(f"cmake -S project -B b -DCMAKE_PREFIX_PATH={home} && cmake --build b -j2", 0)
    either.shell("ctest --test-dir b --no-tests=error", 0)
    report = either.report("b/ulpfuzz-out/softmax")
    assert report["results"][0]["cases"] + too_large(report["results"][0]) == 200
    assert either.device == "cpu" or report["run"]["device"] == "cuda:0"
    either.write("project/ulpfuzz.toml", '[[budget]]\ntarget = "softmax/mine"\nmax_ulp = 0.1\n')
    assert "1 - ulpfuzz.softmax (Failed)" in either.shell("ctest --test-dir b", 8)


@pytest.mark.gpu
@pytest.mark.parametrize("way", ["module", "library"])
def test_a_pytorch_extension_passes_with_its_output_fenced(gpu, way):
    shutil.copytree(EXAMPLES / "torch_extension", gpu.folder, dirs_exist_ok=True)
    if way == "library":
        gpu.shell(f"{sys.executable} setup.py build_ext --inplace", 0)
    gpu(f"run --plugin fuzz_{way}.py {BRIEFLY}", 0, TORCH_EXTENSIONS_DIR=str(gpu.folder / "built"))
    assert {(r["cases"], r["unfenced_cases"]) for r in gpu.report()["results"]} == {(100, 0)}
