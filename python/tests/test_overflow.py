"""An overflow that excuses an element does not excuse any number there."""

import pytest

SUMS = """
    import numpy as np
    import ulpfuzz

    @ulpfuzz.op(x="... n ...")
    def total(x, axis):
        return x.sum(axis)

    for op in ("sum", total):
        @ulpfuzz.target(op, framework="numpy", dtypes=["f32"], max_elements=4096)
        def sound(x, axis):
            return np.asarray(x.sum(axis))

        @ulpfuzz.target(op, framework="numpy", dtypes=["f32"], max_elements=4096)
        def hides_it(x, axis):
            out = x.sum(axis)
            return np.where(np.isfinite(x).all(axis) & ~np.isfinite(out), np.float32(42), out)
    """


@pytest.mark.parametrize("op", ["sum", "total"])
def test_a_sum_that_returns_42_where_it_overflows_is_found(cpu, op):
    cpu.write("sums.py", SUMS)
    cpu(f"run {op} --plugin sums.py --cases 100 --seed 1 --large off", 1)
    report = cpu.report()
    assert {finding["target"] for finding in report["findings"]} == {f"{op}/hides_it"}
    (sound,) = (result for result in report["results"] if result["target"] == f"{op}/sound")
    assert sound["elements_excused"] > 0
