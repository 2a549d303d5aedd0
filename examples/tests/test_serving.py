"""The examples of docs/serving.md."""

import pytest
from conftest import ROOT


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
