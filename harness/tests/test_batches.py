"""Small cases run back to back, and a fault in one of them is blamed on that one."""

import pytest


def run_lines(ulpfuzz, target, code):
    """The targets of misbehaving.cu go wrong at a size of 8n + 3."""
    sizes = [8 * n + (3 if n == 100 else 1) for n in range(1, 121)]
    ulpfuzz.write("mine.cases", "".join(f"maximum f32 {size} seed={size}\n" for size in sizes))
    words = f"run maximum/{target} {ulpfuzz.plugin('misbehaving')} --cases-from mine.cases"
    return ulpfuzz(f"{words} --batch on --timeout 2s", code)


@pytest.mark.parametrize(
    ("target", "symptom"),
    [
        ("sometimes_high", "inaccurate"),
        ("sometimes_skips_last", "unwritten"),
        ("sometimes_writes_past_end", "out_of_bounds"),
        ("sometimes_changes_input", "input_modified"),
        ("segfaults", "crash"),
        ("throws", "error"),
    ],
)
def test_the_faulty_case_of_a_batch_is_blamed(either, target, symptom):
    assert "back to back" not in run_lines(either, target, 1)
    result = either.result()
    assert (result["cases"], result["failed_cases"]) == (120, 1)
    finding = either.finding()
    assert " 803" in finding["first_case"]
    assert finding["symptom"] == symptom


def test_a_sound_target_passes_every_case(either):
    run_lines(either, "sound", 0)
    assert either.result()["cases"] == 120


@pytest.mark.parametrize("call", ["first", "second"])
def test_a_failure_that_does_not_come_back_alone_still_counts(either, call):
    assert "back to back" in run_lines(either, f"wrong_in_{call}_call", 1)
    assert either.result()["failed_cases"] == 1


def test_a_batch_sees_arithmetic_past_the_end_of_an_allocation(cpu):
    cpu.write(
        "mine.py",
        """
        import numpy as np
        import ulpfuzz

        @ulpfuzz.target("sqrt", framework="numpy", dtypes=["f32"])
        def mine(x):
            out = np.sqrt(x)
            if x.size == 803:
                np.lib.stride_tricks.as_strided(out, (804,))[803:] *= 2
            return out
        """,
    )
    cpu.write("mine.cases", "".join(f"sqrt f32 {8 * n + 3} seed=1\n" for n in range(120)))
    cpu("run --plugin mine.py --cases-from mine.cases --batch on", 1)
    assert cpu.finding()["symptom"] == "out_of_bounds"
