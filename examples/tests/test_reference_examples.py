"""The examples of docs/references.md."""

import pytest
from conftest import ROOT

REFERENCES = ROOT / "examples/references"


@pytest.mark.parametrize(
    ("example", "faulty"),
    [
        ("rms_norm", {"llama_norm_grad"}),
        ("swiglu_mlp", {"swiglu_mlp_grad"}),
        ("window_attention", {"window_attention", "window_attention_grad"}),
        ("conv_block", {"conv_block", "conv_block_grad"}),
        ("gated_recurrence", {"gated_recurrence", "gated_recurrence_grad"}),
    ],
)
def test_two_sound_kernels_pass_and_the_faulty_one_is_found(cpu, example, faulty):
    options = "--dtype f32 --cases 20 --seed 1 --large off --max-memory 1M"
    cpu(f"run --plugin {REFERENCES}/{example}.py {options}", 1)
    report = cpu.report()
    assert len(report["results"]) == 6
    assert all(result["sharp_cases"] for result in report["results"])
    assert {one["target"] for one in report["findings"]} == {f"{op}/faulty" for op in faulty}


def test_a_norm_whose_gradient_underflows_on_the_way_passes(cpu):
    values = "norm_weight=1 norm_bias.values=uniform(-89,-85) dy=1"
    cpu.write(
        "tiny.cases",
        f"""
        conv_block_grad f32 1x3x3x2 x.values=constant(1) conv_weight.values=wide(19,19,1) {values}
        conv_block_grad f32 1x3x2x2 x.values=normal(100000,1) {values}
        conv_block_grad f32 2x3x48x32 conv_weight.values=constant(1) {values}
        """,
    )
    cpu(f"run *_grad/[us]* --plugin {REFERENCES}/conv_block.py --cases-from tiny.cases", 0)


@pytest.mark.gpu
def test_the_triton_norm_passes_forward_and_backward(gpu):
    gpu(f"run --plugin {REFERENCES}/rms_norm_triton.py --cases 100 --seed 1 --large off", 0)
    assert [result["cases"] for result in gpu.report()["results"]] == [100] * 4
