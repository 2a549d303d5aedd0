"""Nothing passes by not running, by declining, or by loosening its own rules."""

import json
import re

import jsonschema
import pytest
import tomllib
from conftest import PROGRAM
from test_gate import notices, offline
from test_reports import SCHEMA, closed

GATE = "[gate]\ntimings = false\ncases = 60\n"


def plugin(program, body="", keywords="", name="mine"):
    """Writes a sound sum, but for `body`, which runs first."""
    keywords = f'dict(dtypes=["f16", "f32"], max_elements=1 << 13) | dict({keywords})'
    program.write(
        "kernel.py",
        f"""\
        import time, numpy as np, ulpfuzz
        np.seterr(all="ignore")

        def summed(x, axis, bits=53):
            total = np.asarray(x.sum(axis, dtype=np.float64))
            fraction, exponent = np.frexp(total)
            rounded = np.round(fraction * 2.0**bits) / 2.0**bits
            return np.asarray(np.ldexp(rounded, exponent), x.dtype)

        @ulpfuzz.target("sum", framework="numpy", **({keywords}))
        def {name}(x, axis{", variant" if "variants" in keywords else ""}):
            {body}
            return summed(x, axis)
        """,
    )


@pytest.fixture
def gated(cpu):
    """A sound kernel, with its baseline in base/."""
    cpu.configure(f'plugins = ["kernel.py"]\n{GATE}')
    plugin(cpu)
    cpu("gate --out base", 0)
    return cpu


def add_to_config(program, text):
    with (program.folder / "ulpfuzz.toml").open("a") as file:
        file.write(text)


@pytest.mark.parametrize(
    "failure",
    [
        "np.empty(1 << 50, np.uint8)",
        "raise RuntimeError('CUDA out of memory. Tried to allocate 1048576.00 GiB. GPU 0 has')",
        "raise RuntimeError('CUDA out of memory. Tried to allocate more than 1EB memory.')",
        "raise MemoryError('Out of memory allocating 1,125,899,906,842,624 bytes')",
    ],
)
def test_a_request_beyond_the_whole_device_is_a_finding(cpu, failure):
    plugin(cpu, failure)
    output = cpu("replay sum/mine 'sum f32 9' --plugin kernel.py", 1)
    assert "Fails, error: it asked for more than the device's whole memory" in output


def test_so_is_such_a_request_in_cpp(cpu):
    output = cpu(f"replay maximum/asks_for_too_much 'maximum f32 5' {cpu.plugin('greedy')}", 1)
    assert f"tried to allocate {5 << 48} bytes" in output


@pytest.mark.parametrize(
    "failure", ["raise MemoryError", "raise RuntimeError('out of memory. Tried to allocate 2 MiB')"]
)
def test_any_other_shortage_leaves_a_gate_with_no_verdict(cpu, failure):
    cpu.configure(GATE)
    plugin(cpu, f"if x.size > 4096: {failure}")
    cpu("gate --plugin kernel.py --dtype f32 --cases 200", 3)
    assert notices(cpu, "no_verdict") == ["short_of_memory"]


def test_operands_that_do_not_fit_stay_a_skip(cpu):
    cpu.configure(GATE)
    cpu("gate exp/thrust --dtype f32 --max-memory 64K", 0)
    assert [skip["reason"] for skip in cpu.result()["skipped"]] == ["does not fit in memory"]


@pytest.mark.parametrize(
    ("body", "keywords", "name", "kind"),
    [
        ("if not np.isfinite(x).all(): raise ulpfuzz.Declined('no')", "", "mine", "no_longer_runs"),
        ("", "max_elements=16", "mine", "no_longer_runs"),
        ("", "multiple_of=8", "mine", "no_longer_runs"),
        ("", "dtypes=['f32']", "mine", "gone"),
        ("", "", "renamed", "gone"),
    ],
)
def test_only_the_configuration_accepts_a_narrower_domain(gated, body, keywords, name, kind):
    plugin(gated, body, keywords, name)
    assert "[[dropped]]" in gated("gate --baseline base", 3).split("NO VERDICT")[1]
    assert kind in notices(gated, "no_verdict")
    add_to_config(gated, '[[dropped]]\ntarget = "sum/mine"\nreason = "it is meant"\n')
    gated("gate --baseline base", 0)


def test_a_dropped_entry_covers_only_what_it_names(gated):
    plugin(gated, keywords="max_elements=16")
    add_to_config(gated, '[[dropped]]\ntarget = "sum"\ncase = "sum half *"\nreason = "meant"\n')
    gated("gate --baseline base", 3)
    assert [(one["kind"], one["dtype"]) for one in gated.report()["notices"]] == [
        ("no_longer_runs", "f32")
    ]


@pytest.mark.parametrize("command", ["gate", "run"])
@pytest.mark.parametrize(
    ("condition", "keywords"),
    [("x.dtype == np.float16", ""), ("variant == 2", "variants=[{'variant': 1}, {'variant': 2}]")],
)
def test_a_dtype_or_variant_that_always_declines_is_no_pass(cpu, command, condition, keywords):
    cpu.configure(GATE)
    plugin(cpu, f"if {condition}: raise ulpfuzz.Declined('not today')", keywords)
    output = cpu(f"{command} --plugin kernel.py --cases 10", 3)
    assert "not today" in output.split("NO VERDICT")[1]
    assert notices(cpu, "no_verdict") == ["declined"]


@pytest.mark.parametrize(
    ("body", "budget"),
    [
        ("x = np.where(abs(x) < np.finfo(x.dtype).tiny, 0, x)", "subnormals='flush'"),
        ("return summed(x, axis, 8) if abs(x).max() < 1 else summed(x, axis)", "steps=100"),
    ],
)
def test_a_target_cannot_loosen_its_own_budget(gated, body, budget):
    plugin(gated, body, f"budget=dict({budget})")
    words = "gate --dtype f16 --baseline base"
    add_to_config(gated, "error_margin = inf\n")
    gated("gate --dtype f16", 0)
    gated(words, 1)
    assert notices(gated, "failure") == ["fails_old_budget"]
    add_to_config(gated, f'[[budget]]\ntarget = "sum"\n{budget}\n')
    gated(words, 0)


def test_budgets_pins_every_key(gated):
    text = offline(gated, "budgets base")
    keys = len(gated.report("base")["results"][0]["budget"])
    assert {len(entry) for entry in tomllib.loads(text)["budget"]} == {keys + 2}
    add_to_config(gated, text)
    plugin(gated, keywords="budget=dict(subnormals='flush', steps=9, narrow='bf16')")
    gated("gate --baseline base", 0)
    assert notices(gated, "warning") == []


def test_a_baseline_never_shrinks_the_suite(cpu):
    cpu.configure('plugins = ["kernel.py"]\n[gate]\ntimings = false\n')
    plugin(cpu, keywords="max_elements=64")
    cpu("run --cases 1 --dtype f32 --out base", 0)
    cpu("gate --baseline base --dtype f32", 0)
    assert cpu.result()["cases"] == 600


@pytest.mark.parametrize(
    ("worse", "code"),
    [
        ("return summed(x, axis, 11)", 0),
        ("return summed(x, axis, 14)", 0),
        ("return summed(x, axis, 8)", 1),
        ("return np.where(np.isfinite(t := summed(x, axis)), 0, t).astype(x.dtype)", 1),
    ],
)
def test_known_failures_are_compared_with_the_baseline(gated, worse, code):
    add_to_config(gated, '[[known]]\ntarget = "sum"\nsymptom = "inaccurate"\nreason = "11 bits"\n')
    plugin(gated, "return summed(x, axis, 11)")
    assert re.search(r"^sum/mine +known ", gated("gate --dtype f32 --out known", 0), re.M)
    plugin(gated, worse)
    gated("gate --dtype f32 --baseline known", code)
    assert notices(gated, "failure") == ["error_grew"] * code
    jsonschema.validate(gated.report(), closed(SCHEMA))


def test_only_a_new_known_entry_accepts_a_new_fault(gated):
    add_to_config(gated, '[[known]]\ntarget = "sum"\nsymptom = "error"\nreason = "old"\n')
    gated("gate --dtype f32 --out silent", 0)
    plugin(gated, "assert x.size > 2")
    gated("gate --dtype f32 --baseline base", 0)
    assert notices(gated, "warning") == ["newly_known"]
    gated("gate --dtype f32 --baseline silent", 1)
    config = gated.folder / "ulpfuzz.toml"
    config.write_text(config.read_text().replace('"old"', '"reworded"'))
    gated("gate --dtype f32 --baseline silent", 1)


@pytest.mark.parametrize(("bits", "code"), [(11, 0), (5, 1)])
def test_a_looser_budget_does_not_hide_a_known_failure_that_got_worse(gated, bits, code):
    add_to_config(gated, '[[known]]\ntarget = "sum"\nsymptom = "inaccurate"\nreason = "11 bits"\n')
    plugin(gated, "return summed(x, axis, 11)")
    gated("gate --dtype f32 --out known", 0)
    plugin(gated, f"return summed(x, axis, {bits})", "budget=dict(steps=1e7)")
    gated("gate --dtype f32 --baseline known", code)
    assert ("fails_old_budget" in notices(gated, "failure")) == bool(code)


@pytest.mark.parametrize(("keywords", "corpus"), [("budget=dict(steps=1e7)", 1), ("", 0)])
def test_the_corpus_is_held_to_the_baseline_too(gated, keywords, corpus):
    """The fault shows only in the stored case. A looser budget or an emptied corpus hid it."""
    gated.write("kept/a.cases", "format 1\nsum/mine sum f32 4321 values=normal(0,1) seed=1\n")
    gated("gate --dtype f32 --corpus kept --out stored", 0)
    plugin(gated, "if x.shape == (4321,): return np.asarray(summed(x, axis) + 99)", keywords)
    gated("gate --dtype f32 --baseline stored" + " --corpus kept" * corpus, 1)


@pytest.mark.parametrize(
    ("body", "keywords"),
    [("if not np.isfinite(x).all(): raise ulpfuzz.Declined('no')", ""), ("", "min_rank=1")],
)
def test_a_baseline_that_lists_no_cases_accepts_no_narrower_domain(gated, body, keywords):
    gated("run --cases 60 --seed 1 --dtype f32 --out night", 0)
    gated("gate --dtype f32 --baseline night", 0)
    plugin(gated, body, keywords)
    gated("gate --dtype f32 --baseline night", 3)
    assert {"declares_less", "other_cases"} & set(notices(gated, "no_verdict"))


@pytest.mark.parametrize("keywords", ["overwrites=['x']", "reuses_outputs=True"])
def test_a_target_cannot_turn_a_check_off(gated, keywords):
    plugin(gated, keywords=keywords)
    gated("gate --dtype f32 --baseline base", 3)
    assert notices(gated, "no_verdict") == ["declares_less"]
    assert "NO VERDICT" in gated.shell(f"{PROGRAM} compare base ulpfuzz-out", 3)


def test_a_target_cannot_drop_an_output(cpu):
    cpu.configure(f'plugins = ["kernel.py"]\n{GATE}')
    source = """\
        import numpy as np, ulpfuzz

        @ulpfuzz.target("cummax", framework="numpy", max_elements=1, optional_outputs={})
        def mine(x, axis):
            return {}
        """
    cpu.write("kernel.py", source.format(["indices"], "x.copy(), np.zeros(x.shape, np.int64)"))
    cpu("gate --out base", 0)
    cpu.write("kernel.py", source.format([], "x.copy()"))
    assert "indices" in cpu("gate --baseline base", 3).splitlines()[-1]


def test_a_gate_of_one_plugin_needs_only_that_plugins_targets(cpu):
    cpu.configure(f'plugins = ["kernel.py", "other.py"]\n{GATE}')
    plugin(cpu, name="other")
    (cpu.folder / "kernel.py").rename(cpu.folder / "other.py")
    plugin(cpu)
    cpu("gate --dtype f32 --out base", 0)
    cpu("gate --dtype f32 --plugin kernel.py --baseline base", 0)
    plugin(cpu, name="renamed")
    cpu("gate --dtype f32 --plugin kernel.py --baseline base", 3)
    assert "gone" in notices(cpu, "no_verdict")


def test_refused_cases_count_towards_neither_cases_nor_shapes(cpu):
    body = "print(x.shape, axis, file=open('shapes', 'a'))"
    accepts = "accepts=lambda x: x.shape[-1] % 16 == 5"
    plugin(cpu, body, f"{accepts}, max_shapes=6")
    words = "run --plugin kernel.py --dtype f32 --cases 100 --seed 1"
    cpu(words, 0)
    whole = cpu.result()
    assert whole["cases"] == 100
    assert len(set((cpu.folder / "shapes").read_text().splitlines())) == 6
    for shard in "01":
        cpu(f"{words} --shard {shard}/2 --out {shard}", 0)
    cpu.shell(f"{PROGRAM} merge 0 1", 0)
    assert cpu.result()["suite"] == whole["suite"]
    plugin(cpu, keywords=accepts)
    cpu(words, 0)
    assert cpu.result()["cases"] == 100


def test_a_timed_run_starts_with_cheap_cases(cpu):
    plugin(cpu, "print(x.size, file=open('sizes', 'a'))", "max_elements=1 << 16")

    def sizes(options):
        cpu(f"run --plugin kernel.py --dtype f32 --cases 60 --seed 1 {options}", 0)
        found = [int(size) for size in (cpu.folder / "sizes").read_text().split()]
        (cpu.folder / "sizes").unlink()
        return found, cpu.result()["suite"]["digest"]

    (plain, planned), (timed, reordered) = sizes(""), sizes("--time 10m")
    assert max(timed[:60]) <= 4096 < max(plain[:60])  # A case is two calls or more.
    assert reordered == planned


def test_a_target_that_ends_with_too_few_cases_has_no_verdict(cpu):
    plugin(cpu, "time.sleep(0.05)")
    output = cpu("run --plugin kernel.py --dtype f32 --time 1s", 3)
    assert "of the 30 cases that a verdict needs" in output.splitlines()[-1]
    assert "more --time" in output.splitlines()[-1]
    assert cpu.result()["verdict"] == "skipped"
    cpu("run --plugin kernel.py --dtype f32 --cases 2", 0)


def test_shards_have_enough_cases_if_they_have_so_together(cpu):
    for shard in "01":
        cpu(f"run exp/thrust --dtype f32 --cases 60 --seed 1 --shard {shard}/2 --out {shard}", 0)
    for cases, code in ((3, 0), (0, 3)):
        for shard, count in (("0", cases), ("1", 29)):
            report = cpu.report(shard)
            report["results"][0]["cases"] = count
            cpu.write(f"{shard}/report.json", json.dumps(report))
        cpu.shell(f"{PROGRAM} merge 0 1", code)
    assert notices(cpu, "no_verdict") == ["too_few_cases"]


def test_a_pass_says_what_it_leaves_out(cpu):
    output = cpu("run exp/int32_index --plugin specimens --cases 5", 0)
    limits = "(no GPU, nothing past 2^31 elements)"
    assert output.splitlines()[-1].endswith(limits)
    assert limits in (cpu.folder / "ulpfuzz-out/summary.md").read_text().splitlines()[0]


@pytest.mark.gpu
def test_large_ranges_are_ones_that_pytorch_takes(gpu):
    words = "run arange/torch --plugin torch --dtype i64 --large only --cases 2 --seed 1"
    gpu.shell(" ".join(gpu.command(words)) + "; test $? -le 1", 0)
    assert gpu.result()["cases"] >= 2
    assert gpu.result()["largest_case_elements"] > 2**32
