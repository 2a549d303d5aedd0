"""The fused ops of docs/formulas.md, under the default budget."""

import re
import sys

import pytest
from conftest import ROOT

FUSED = ROOT / "examples/fused"


def faulty_and_failed(report):
    assert all(result["elements_checked"] > 0 for result in report["results"])
    targets = {result["target"] for result in report["results"]}
    faulty = {name for name in targets if "/faulty" in name}
    assert len(targets) == 2 * len(faulty)
    return faulty, {finding["target"] for finding in report["findings"]}


@pytest.mark.parametrize(("kind", "file"), [("python", "fused_ops.py"), ("cpp", "bias_gelu.cu")])
def test_the_manual_quotes_them_as_they_are(kind, file):
    quoted = re.search(f"```{kind}\n(.*?)```", (ROOT / "docs/formulas.md").read_text(), re.DOTALL)
    assert quoted[1] in (FUSED / file).read_text()


def test_the_five_sound_ones_pass_and_the_five_faulty_ones_are_found(cpu):
    cpu(f"run --plugin {FUSED}/fused_numpy.py --dtype f16 --cases 40 --seed 1 {cpu.quickly}", 1)
    faulty, failed = faulty_and_failed(cpu.report())
    assert failed == faulty
    assert len(faulty) == 5
    assert "narrow_accumulator" not in {finding["cause"] for finding in cpu.report()["findings"]}
    cpu("replay --report ulpfuzz-out/report.json --out again", 1)
    assert len(cpu.report("again")["findings"]) >= 5


def test_a_reproducer_imports_the_plugin_without_ulpfuzz(cpu):
    words = f"bias_gelu/faulty_short_constant 'bias_gelu f32 8x64' --plugin {FUSED}/fused_numpy.py"
    cpu(f"replay {words} --emit bug.py", 1)
    assert "Traceback" not in cpu.shell(f"{sys.executable} bug.py", 1)


def test_the_cuda_kernel_passes_and_its_slip_is_found(either):
    either(f"run {either.plugin('bias_gelu')} --cases 40 --seed 1 --large off", 1)
    assert faulty_and_failed(either.report()) == ({"bias_gelu/faulty_narrow_sum"},) * 2


def test_an_op_is_the_same_in_both_languages(cpu):
    listed = cpu(f"list bias_gelu --plugin {FUSED}/fused_numpy.py {cpu.plugin('bias_gelu')}", 0)
    assert "bias_gelu/numpy" in listed
    assert "bias_gelu/cuda" in listed


def test_the_triton_kernels_differ_by_their_slips_in_the_interpreter(cpu):
    cpu.write(
        "few.cases",
        """
        add_rms_norm f16 2x1100
        masked_softmax f16 1x2x2x1100
        masked_softmax f16 1x1x2x9 scale=1 x.values=normal(-12000,8)
        """,
    )
    words = f"run --plugin {FUSED}/fused_triton.py --cases-from few.cases --dtype f16"
    cpu(words, 1, TRITON_INTERPRET="1")
    faulty, failed = faulty_and_failed(cpu.report())
    assert failed == faulty
    assert len(faulty) == 2


@pytest.mark.gpu
def test_the_triton_kernels_pass_and_their_slips_are_found(gpu):
    gpu(f"run --plugin {FUSED}/fused_triton.py --cases 300 --seed 1 --large off", 1)
    faulty, failed = faulty_and_failed(gpu.report())
    assert failed == faulty
    assert len(faulty) == 2
