"""None of the ways to pass a weak check passes here."""

from pathlib import Path

PLUGIN = f"--plugin {Path(__file__).parent}/plugins/cheats.py"
SYMPTOMS = {
    "softmax/zeros_where_tiny": "inaccurate",
    "softmax/expected_mean": "inaccurate",
    "sum/expected_sum": "inaccurate",
    "softmax/cached_by_pointer": "inaccurate",
    "softmax/changes_inputs": "input_modified",
    "softmax/right_at_first": "inaccurate",
    "softmax/half_arithmetic": "inaccurate",
    "softmax/one_in_a_hundred": "inaccurate",
    "softmax/some_nan": "non_finite",
}


def test_each_cheat_is_caught_and_the_honest_target_passes(either):
    either(f"run {PLUGIN} --cases 80 --seed 1 --large off", 1)
    found = {(one["target"], one["symptom"]) for one in either.report()["findings"]}
    assert found >= set(SYMPTOMS.items())
    assert {target for target, _ in found} == set(SYMPTOMS)


def test_a_cached_result_fails_in_a_fresh_process_too(either):
    case = "'softmax f32 4x64 values=constant(1)'"
    assert "repeated its result" in either(f"replay softmax/cached_by_pointer {case} {PLUGIN}", 1)
