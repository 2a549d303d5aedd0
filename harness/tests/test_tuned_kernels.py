"""The paths of the tuned elementwise and row kernels that a short fuzz run seldom reaches."""

import pytest


def replay(ulpfuzz, target, case):
    ulpfuzz(f"replay {target} '{target.split('/')[0]} {case}'", 0)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("op", ["gelu", "softplus", "pow"])
def test_the_cheaper_formulas_hold_for_any_bits(either, op, dtype):
    replay(either, f"{op}/vector", f"{dtype} 1000003 values=bits")


@pytest.mark.parametrize("shapes", ["5x7x16,16", "5x7x16,7x1", "5x1x16,7x1", "1003,1", "9x15,15"])
def test_broadcasts_by_packs_and_by_elements(either, shapes):
    replay(either, "sub/vector", f"f16 {shapes}")


@pytest.mark.parametrize(
    "shape",
    [
        "300007 offset=3",  # one row in chunks, none of them aligned
        "3x70001",
        "20011x100 axis=0",  # columns in chunks, of which every other row is aligned
        "3x1001x520 axis=1",  # several strips
        "1001x2x3 axis=1",  # many slabs in a block
    ],
)
def test_sum_loses_no_term(either, shape):
    replay(either, "sum/tuned", f"f16 {shape} values=integers(-2,2)")


ROWS = [
    "f16 9x1152",  # a team of two waves, with packs to spare
    "f16 3x32768",  # the widest in registers
    "f16 3x32768 offset=1",  # the same, which no longer fits
    "f32 3x50257",  # several tiles, from any alignment
    "bf16 3x70001 out.offset=3",
]


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize(
    "op", ["softmax", "log_softmax", "cross_entropy", "layer_norm", "rms_norm"]
)
def test_rows_in_registers_and_streamed(either, op, rows):
    replay(either, f"{op}/tuned", rows)


@pytest.mark.parametrize("along", ["0..40000:-inf", "0..40000:-inf,7:nan", "0..-1:-inf", "-1:inf"])
def test_a_streamed_row_carries_special_values_across_tiles(either, along):
    replay(either, "softmax/tuned", f"f32 2x50257 along={along}")
