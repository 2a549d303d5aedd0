"""ulpfuzz.toml"""

import pytest
from conftest import ROOT

GELU = "replay gelu/vector 'gelu f32 1000'"
STALLED = "replay cumsum/f16_accumulator 'cumsum f16 {} values=constant(1)'"


def test_entries_override_the_target_and_each_other_key_by_key(cpu):
    cpu.configure("""
        [[budget]]
        target = "gelu/*"
        slack = 40
        max_rel = 0.5
        [[budget]]
        target = "gelu"
        dtype = ["Float32", "f16"]
        slack = 30
        subnormals = "flush"
        [[budget]]
        target = "*"
        dtype = "half"
        slack = 0
    """)
    cpu(GELU, 0)
    budget = cpu.result()["budget"]
    assert (budget["slack"], budget["max_rel"], budget["flush_subnormals"]) == (30, 0.5, True)
    assert (budget["growth"], budget["max_ulp"]) == ("none", "inf")


def test_a_tight_budget_fails_and_so_does_the_printed_command(cpu):
    (cpu.folder / "my budgets.toml").write_text('[[budget]]\ntarget = "gelu/*"\nmax_ulp = 0.5\n')
    cpu(GELU + " --config 'my budgets.toml'", 1)
    cpu.shell(cpu.report()["findings"][0]["replay"], 1)
    cpu(GELU, 0)


def test_a_known_finding_fails_no_run_and_hides_nothing_worse(cpu):
    cpu.configure("""
        plugins = ["specimens"]
        [[known]]
        target = "cumsum/f16_accumulator"
        symptom = "inaccurate"
        max_ulp = 100
        reason = "upstream calls this expected"
    """)
    assert "besides 1 known one" in cpu(STALLED.format(2100), 0)
    (known,) = cpu.report()["findings"]
    assert known["known"] == "upstream calls this expected"
    cpu(STALLED.format(4000), 1)
    assert cpu.report()["findings"][0]["id"] != known["id"]


@pytest.mark.parametrize("windows", [False, True])
def test_the_sample_opens_however_it_was_saved(cpu, windows):
    text = (ROOT / "examples/ulpfuzz.toml").read_text()
    saved = "\ufeff" + text.replace("\n", "\r\n") if windows else text
    (cpu.folder / "ulpfuzz.toml").write_bytes(saved.encode())
    cpu("replay softmax/wave 'softmax f16 8x8'", 0)
    assert cpu.result()["budget"]["max_ulp"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[budget]]\ntarget = "*"\nslak = 1', ":3: unknown key 'slak'; did you mean 'slack'"),
        ('[[budget]]\ntarget = "*"\nulps = "1"', ":3: ulps: expected a number"),
        ('[[budget]]\ntarget = "*"\nulps = -1', ":3: ulps: expected a number of 0 or more"),
        ('[[budget]]\ntarget = "*"\nulps = nan', ":3: ulps"),
        ('[[budget]]\ntarget = "*"\ngrowth = "lg"', "did you mean 'log'"),
        ('[[budget]]\ntarget = "*"\ndtype = "f17"', ":3: dtype: unknown dtype"),
        ('[[budget]]\ntarget = "sofmax/*"', ":1: target: unknown op 'sofmax'"),
        ("\n[[budget]]\nulps = 1", ":2: this entry needs a line target"),
        ('[budget]\ntarget = "*"', "two brackets"),
        ('[[known]]\ntarget = "*"\nsymptom = "crash"', "needs a line reason"),
        ("[gate]\nmin_case = 1", "did you mean 'min_cases'"),
        ('plugin = ["builtin"]', "did you mean 'plugins'"),
        ("\n\nulps 1", ":3: this is not TOML"),
    ],
)
def test_a_bad_file_names_the_line_and_the_cure(cpu, text, message):
    cpu.configure(text)
    output = cpu("list", 2)
    assert "ulpfuzz.toml:" in output
    assert message in output
