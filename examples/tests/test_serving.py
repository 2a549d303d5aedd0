"""The examples of docs/serving.md."""

import pytest
from conftest import ROOT

TRITON = f"--plugin {ROOT}/examples/serving/triton_kernels.py"


@pytest.mark.parametrize(
    ("example", "faulty"),
    [
        ("paged_decode", {"paged_decode"}),
        ("ignored_labels", {"token_loss", "token_loss_grad"}),
        ("embedding", {"embed_grad"}),
        ("router", {"route"}),
        ("mxfp4", {"mxfp4"}),
        ("w4a16", {"w4a16"}),
        ("adamw", {"adamw"}),
    ],
)
def test_the_sound_kernel_passes_and_the_faulty_one_is_found(cpu, example, faulty):
    options = "--dtype f32 --cases 80 --seed 1 --large off --max-memory 1M"
    cpu(f"run --plugin {ROOT}/examples/serving/{example}.py {options}", 1)
    report = cpu.report()
    assert all(result["sharp_cases"] for result in report["results"])
    assert {one["target"] for one in report["findings"]} == {f"{op}/faulty" for op in faulty}


@pytest.mark.gpu
@pytest.mark.parametrize("op", ["route", "paged_decode", "adamw", "embed_grad"])
def test_the_sound_triton_kernel_passes_and_the_faulty_one_is_found(gpu, op):
    gpu(f"run {op}/triton* {TRITON} --cases 100 --seed 1 --large off", 1)
    assert {one["target"] for one in gpu.report()["findings"]} == {f"{op}/triton_faulty"}


@pytest.mark.gpu
def test_a_quantiser_that_counts_in_32_bits_is_found(gpu):
    gpu(f"run mxfp4/triton* {TRITON} --cases 40 --seed 1 --large off", 0)
    gpu(f"replay mxfp4/triton 'mxfp4 bf16 524289x4096' {TRITON}", 0)
    assert "out_of_bounds" in gpu(
        f"replay mxfp4/triton_faulty 'mxfp4 bf16 524289x4096' {TRITON}", 1
    )
