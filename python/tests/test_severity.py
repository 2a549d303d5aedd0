"""Findings are ranked by harm, and accepting a mild one hides no other."""

import re
from pathlib import Path

import pytest
from test_targets import declare

MISLEADING = f"--plugin {Path(__file__).parent / 'plugins/misleading.py'}"
RUN = "run --plugin mine.py --seed 2 --cases 150"
GATE = "gate --plugin mine.py --cases 300 --out gate"

# A tanh with a mild fault of each kind. `slip` is a further statement.
ROUNDS = "out = (np.tanh(x).view('u4') + 0x1000 & 0xFFFFE000).view('f4')"
FLUSHES = "out = np.where(abs(x) < 2.0**-126, np.float32(0), np.tanh(x))"
DROPS_NAN = "out = np.tanh(np.fmax(x, np.float32(-99)))"
SLIP = "out = np.where(x < -20, np.float32(1), out)"


def tanh(cpu, *statements):
    declare(cpu, "\n".join([*statements, "return out"]), "min_rank=1, max_elements=4096", "tanh")


def ranked(cpu, out="ulpfuzz-out"):
    findings = cpu.report(out)["findings"]
    return [f"{one['severity']} {one['cause']}" for one in findings if not one["known"]]


def test_each_misleading_fault_is_one_finding_with_its_harm(cpu):
    cpu(f"run {MISLEADING} --dtype f32,f8e4m3 --seed 1 --cases 200", 1)
    findings = cpu.report()["findings"]
    assert sorted((one["target"], one["severity"], one["cause"]) for one in findings) == [
        ("attention/unscaled_tiles", "wrong", "logic"),
        ("direction/no_ties", "wrong", "logic"),
        ("left_share/unguarded", "edge", "special_values"),
        ("soft_capped/live_padding", "wrong", "tail"),
        ("standardise/one_pass", "wrong", "cancellation"),
        ("twice_scaled/once_scaled", "wrong", "logic"),
    ]
    by_op = {one["target"].split("/")[0]: one for one in findings}
    assert by_op["direction"]["case"].startswith("direction f32 1x1 ")
    realistic = by_op["standardise"]["realistic"]
    assert realistic["verdict"] == "fail"
    assert int(re.search(r"x(\d+) ", realistic["case"])[1]) > 1000
    cpu(f"replay standardise/one_pass '{realistic['case']}' {MISLEADING}", 1)
    assert cpu.finding()["severity"] == "wrong"


def test_an_overflow_is_not_hidden_behind_the_roundings_of_the_same_format(cpu):
    lines = ["logsumexp f16 64x2", "logsumexp f16 65520 values=constant(1)"]
    cpu.write("lines.cases", "\n".join(lines))
    cpu(f"run logsumexp/all_halves {MISLEADING} --cases-from lines.cases --cases 1", 1)
    assert ranked(cpu) == ["wrong value_overflow", "imprecise reduced_precision"]


def test_every_format_leads_with_the_gravest_and_fail_on_sets_the_exit_code(cpu):
    nan = "out = np.where(np.isnan(x), np.float32(0), out)"
    tanh(cpu, ROUNDS, nan, SLIP)
    output = cpu(RUN, 1)
    assert ranked(cpu) == ["wrong logic", "edge special_values", "imprecise reduced_precision"]
    assert output.endswith("FAILED: 3 findings in 150 cases (1 wrong, 1 edge, 1 imprecise)\n")
    ids = [one["id"] for one in cpu.report()["findings"]]
    texts = [
        (cpu.folder / "ulpfuzz-out" / name).read_text()
        for name in ("summary.md", "junit.xml", "report.html")
    ]
    for text in (output[output.index("Verdict") :], *texts):
        assert sorted(ids, key=text.index) == ids
        assert [f"accept ulpfuzz-out {one}" in text for one in ids] == [False, True, True]

    tanh(cpu, ROUNDS, nan)
    output = cpu(f"{RUN} --fail-on wrong", 0)
    assert "besides 1 edge, 1 imprecise that --fail-on allows" in output.splitlines()[-1]
    assert "<failure" not in (cpu.folder / "ulpfuzz-out/junit.xml").read_text()
    cpu.configure("fail_on = ['wrong', 'edge']")
    cpu("replay tanh/mine 'tanh f32 9' --plugin mine.py", 0)
    cpu("replay tanh/mine 'tanh f32 9 at=3:nan' --plugin mine.py", 1)
    assert "did you mean 'edge'" in cpu(f"{RUN} --fail-on wrong,egde", 2)


@pytest.mark.parametrize(
    ("fault", "key", "next_slip"),
    [
        (ROUNDS, "steps = ", "out = (out.view('u4') & 0xFFFF0000).view('f4')"),
        (FLUSHES, 'subnormals = "flush"', "out = out * np.float32(1.001)"),
        (DROPS_NAN, 'values = "finite"', SLIP),
    ],
)
def test_one_command_gives_a_green_gate_that_catches_the_next_slip(cpu, fault, key, next_slip):
    cpu.configure("[gate]\ntimings = false")
    tanh(cpu, fault)
    (accept,) = re.findall("If it is intended: (.*)", cpu(RUN, 1))
    assert key in cpu.shell(accept, 0)
    assert "Nothing to add" in cpu.shell(accept, 0)
    cpu(GATE, 0)
    tanh(cpu, fault, next_slip)
    cpu(GATE, 1)
    assert ranked(cpu, "gate")[0].startswith("wrong")


def formula(cpu, axes, reference, kernel):
    cpu.write(
        "mine.py",
        f"""
        import numpy as np, ulpfuzz

        np.seterr(all="ignore")
        ROWS = {{"axis": -1, "keepdims": True}}

        def tf32(x):
            return np.where(x == x, (x.view("u4") + 0x1000 & 0xFFFFE000).view("f4"), x)

        @ulpfuzz.op(x="{axes}")
        def own(x):
            return {reference}

        @ulpfuzz.target(own, framework="numpy", max_elements=2048)
        def mine(x):
            return {kernel}
        """,
    )


def test_an_accepted_rounding_does_not_excuse_a_variance_that_goes_negative(cpu):
    cpu.configure("[gate]\ntimings = false")
    norm = "(x - x.mean(**ROWS)) / np.sqrt({} + 1e-5)"
    sound = norm.format("np.var(x, **ROWS)")
    formula(cpu, "rows n", sound, f"tf32({sound})")
    cpu(RUN, 1)
    assert "max_budget_used" in cpu.shell(cpu.report()["run"]["accept"], 0)
    cpu(GATE, 0)
    one_pass = norm.format("(x * x).mean(**ROWS) - x.mean(**ROWS) ** 2")
    formula(cpu, "rows n", sound, f"tf32({one_pass})")
    cpu(GATE, 1)
    assert ranked(cpu, "gate")[0].startswith("wrong")


def test_an_overflow_is_no_rounding_although_a_wider_budget_would_excuse_it(cpu):
    shares = "np.exp({0}) / np.exp({0}).sum(**ROWS)"
    formula(
        cpu, "rows n", shares.format("x * 0.7 - (x * 0.7).max(**ROWS)"), shares.format("x * 0.7")
    )
    cpu("replay own/mine 'own f32 1x2 values=[3000,2999]' --plugin mine.py --diagnose", 1)
    assert ranked(cpu) == ["wrong value_overflow"]


def test_accept_keeps_the_file_and_leaves_wrong_findings_unless_they_are_named(cpu):
    tanh(cpu, DROPS_NAN, SLIP.replace("x < -20", "x == 2.5"))
    cpu.write("lines.cases", "tanh f32 1 values=[2.5]\ntanh f32 1 values=[nan]")
    cpu(f"{RUN} --cases-from lines.cases", 1)
    wrong, _ = cpu.report()["findings"]
    accept = cpu.report()["run"]["accept"]
    config = cpu.folder / "ulpfuzz.toml"
    old = b"\xef\xbb\xbf# caf\xc3\xa9\r\n[gate]\r\nseed = 3 # no line end"
    (cpu.folder / "linked.toml").write_bytes(old)
    config.symlink_to("linked.toml")
    assert f"{wrong['id']} tanh/mine f32 is wrong" in cpu.shell(accept, 0)
    new = config.read_bytes()
    assert config.is_symlink()
    assert new.startswith(old + b"\r\n")
    assert new.count(b"\n") == new.count(b"\r\n")
    assert new.count(b"[[known]]") == 1
    cpu.shell(f"""{accept} {wrong["id"]} --reason 'a "sentinel"'""", 0)
    cpu(f"{RUN} --cases-from lines.cases --out again", 0)
    assert cpu.report("again")["findings"][0]["known"] == 'a "sentinel"'

    config.unlink()
    for text, words, message in [
        ("known = []", "", "add these by hand"),
        ("[[known]", "", "ulpfuzz.toml:1"),
        ("", "0123456789", "unknown finding"),
    ]:
        config.write_text(text)
        assert message in cpu.shell(f"{accept} {words}", 2)
        assert config.read_text() == text


@pytest.mark.parametrize(
    ("keys", "codes"),
    [
        ("severity = 'edge'", (0, 0, 1)),
        ("severity = 'imprecise'", (0, 1, 1)),
        ("cause = 'reduced_precision'\nmin_bits = 12", (1, 1, 1)),
        ("symptom = 'inaccurate'\nvalues = [-25, 25]", (1, 1, 0)),
    ],
)
def test_a_known_entry_covers_only_what_it_names(cpu, keys, codes):
    tanh(cpu, ROUNDS, "out = np.where(np.isnan(x), np.float32(0), out)", SLIP)
    cpu.configure(f"[[known]]\ntarget = 'tanh'\nreason = 'old'\n{keys}")
    for value, code in zip(("0.3", "nan", "-30"), codes, strict=True):
        cpu(f"replay tanh/mine 'tanh f32 1 values=[{value}]' --plugin mine.py", code)


def test_a_finding_says_how_far_off_the_reference_itself_is(cpu):
    cpu.write(
        "mine.py",
        """
        import torch, ulpfuzz

        @ulpfuzz.reference(x="rows n")
        def centre(x):
            return x - x.mean(-1, keepdim=True)

        @ulpfuzz.target(centre, framework="torch", dtypes="bf16")
        def mine(x):
            return x - x.median(-1, keepdim=True).values
        """,
    )
    output = cpu("replay centre/mine 'centre bf16 3x9' --plugin mine.py --diagnose", 1)
    assert "PyTorch's own run of the reference is off by" in output
    own, mine = (cpu.finding()[key] for key in ("reference_run", "realistic"))
    assert (own["case"], own["verdict"], mine["verdict"]) == (mine["case"], "pass", "fail")
    assert 0 < own["errors"]["abs"] < mine["errors"]["abs"]
    assert [one["target"] for one in cpu.report()["results"]] == ["centre/mine"]
