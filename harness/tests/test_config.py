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


SAMPLE = (ROOT / "examples/ulpfuzz.toml").read_text()


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        "\ufeff" + SAMPLE.replace("\n", "\r\n").replace("[[", "\ufeff[["),
        "# Mine\r" + SAMPLE.replace("\n", "\r"),
        SAMPLE.replace(" = ", "\xa0=\t").replace('"f16"', '" BFloat16 , HALF "'),
        SAMPLE.replace('"softmax/*"', '" softmax/* "').replace('"log"', "' Log '"),
        SAMPLE + f"case = '''é [[{'.' * 99}''''  # don't {'[' * 99}",
    ],
    ids=["plain", "joined", "cr", "blanks", "names", "strings"],
)
def test_the_sample_opens_however_it_was_saved(cpu, text):
    (cpu.folder / "ulpfuzz.toml").write_bytes(text.encode())
    cpu("replay softmax/wave 'softmax f16 8x8'", 0)
    assert cpu.result()["budget"]["max_ulp"] == 1


def test_a_known_case_is_matched_in_any_spelling(cpu):
    cpu.configure("""
        plugins = ["specimens"]
        [[known]]
        target = "cumsum"
        symptom = "inaccurate"
        case = "CumSum  Float16 2100 * values = constant( 1 ) *"
        reason = \"""\\
            Ожидаемо, \\\\é 早\"""
    """)
    cpu(STALLED.format(2100), 0)
    assert cpu.finding()["known"] == "Ожидаемо, \\é 早"
    cpu(STALLED.format(2101), 1)


def test_a_target_that_is_not_loaded_draws_a_warning_with_the_near_miss(cpu):
    globs = ["softmax/wav", "softmax/torch", "*/Wave", "softmax/wave"]
    cpu.configure("".join(f'[[budget]]\ntarget = "{glob}"\n' for glob in globs))
    assert [line for line in cpu("list exp", 0).splitlines() if "ulpfuzz.toml" in line] == [
        f"ulpfuzz: ulpfuzz.toml:{place}: no loaded target matches {rest}"
        for place, rest in [
            (1, "'softmax/wav'; did you mean 'softmax/wave'?"),
            (3, "'softmax/torch'"),
            (5, "'*/Wave'; did you mean '*/wave'?"),
        ]
    ]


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
        ("\n[gate]\ndevice = \u201ccpu\u201d", ":3: this is not TOML: only ASCII"),
        ("\né = 1", ":2: this is not TOML: only ASCII"),
        ("plugins = [-'é']", ":1: this is not TOML"),
        ("[" + "a." * 400_000 + "a]", ":1: this is nested more deeply than 16"),
        ("\n" + '"a".' * 200_000 + "a = 1", ":2: this is nested more deeply than 16"),
        ("plugins = " + "[" * 17, ":1: this is nested more deeply than 16"),
        ("[gate]\nmin_cases = 1e300", ":2: min_cases: expected a whole number"),
        ("[gate]\ncases = 9223372036854775807", ":2: cases: 9223372036854775807 is too many"),
        ('[[budget]]\ntarget = "*"\nnarrow = "outptu"', "did you mean 'output'"),
        ("[\0g\0", ":1: this has a NUL byte, as UTF-16 does"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_file_names_the_line_and_the_cure(cpu, text, message):
    cpu.configure(text)
    output = cpu("list", 2)
    assert "ulpfuzz.toml:" in output
    assert message in output


@pytest.mark.parametrize("line", ["# Größe", 'plugins = "größe.cu"', "plugins = 'größe.cu'"])
def test_a_file_in_latin_1_names_the_line_and_the_cure(cpu, line):
    (cpu.folder / "ulpfuzz.toml").write_text(f"\n{line}\n", encoding="latin-1")
    assert "ulpfuzz.toml:2: this is not UTF-8; save the file as UTF-8" in cpu("list", 2)


def test_a_file_of_the_first_format_keeps_its_meaning(cpu):
    cpu.configure((ROOT / "harness/tests/config-format-1.toml").read_text())
    cpu(STALLED.format(4096), 0)
    assert cpu.finding()["known"] == "it stalls"
    numbers = {"ulps": 0.75, "slack": 8, "steps": 1, "max_ulp": 4, "max_rel": 0.25, "max_abs": 64}
    flags = dict.fromkeys(("flush_subnormals", "full_range", "signed_zeros", "deterministic"), True)
    expected = numbers | flags | {"growth": "sqrt", "narrow": "tf32"}
    assert expected.items() <= cpu.result()["budget"].items()
    (cpu.folder / "corpus").mkdir()
    cpu("gate cumsum/f16_accumulator --large off", 1)
    assert (cpu.report()["run"]["seed"], cpu.result()["cases"]) == (7, 20)
