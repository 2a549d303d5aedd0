"""The hunt for the worst error."""

# Its error climbs to a narrow peak of 14 units, within the budget.
PLUGIN = """
    import hashlib, os
    import numpy as np
    import ulpfuzz

    @ulpfuzz.target("sqrt", framework="numpy", max_elements=64)
    def peaked(x):
        with open(os.environ["CALLS"], "a") as log:
            print(x.shape, hashlib.sha1(x.tobytes()).hexdigest(), file=log)
        with np.errstate(all="ignore"):
            wide = x.astype(np.float64)
            distance = np.nan_to_num(np.abs(np.log2(wide / 1234.5)), nan=1e3, posinf=1e3)
            units = np.clip(5 - np.log2(distance + 1e-9), 0, 14)
            return np.asarray(np.sqrt(wide) * (1 + units * 2.0**-24)).astype(np.float32)
"""


def run(cpu, options, log):
    cpu.write("mine.py", PLUGIN)
    cpu(f"run --plugin mine.py --seed 1 {options}", 0, CALLS=log)
    return cpu.result(), (cpu.folder / log).read_text().splitlines()


def test_only_a_timed_run_hunts_and_its_planned_cases_stay(cpu):
    blind, planned = run(cpu, "--cases 300", "blind")
    hunted, calls = run(cpu, "--cases 300 --time 10m", "hunted")
    assert (blind["cases"], blind["hunted_cases"]) == (300, 0)
    assert (hunted["cases"], hunted["hunted_cases"]) == (600, 300)
    remaining = iter(calls)
    assert all(call in remaining for call in planned)
    assert hunted["max_units_used"] > max(blind["max_units_used"], 13)
