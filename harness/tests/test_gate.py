"""ulpfuzz gate, budgets and compare"""

import json
import re

import jsonschema
import pytest
import tomllib
from conftest import PROGRAM, ROOT
from test_reports import SCHEMA, closed

PLUGIN = f'plugins = ["{ROOT}/harness/tests/plugins/adjustable.py"]\n'
UNTIMED = PLUGIN + "[gate]\ntimings = false\ncases = 40\n"


def notices(program, level, out="ulpfuzz-out"):
    return [one["kind"] for one in program.report(out)["notices"] if one["level"] == level]


def offline(program, words, code=0):
    return program.shell(f"{PROGRAM} {words}", code)


def test_the_manuals_walk_from_a_pass_through_a_slip_to_the_fix(either):
    manual = (ROOT / "docs/gate.md").read_text()

    def step(words, code):
        assert f"ulpfuzz {words}" in manual
        if words.startswith("gate"):
            return either(f"{words} --cases 150 {either.quickly}", code)
        return offline(either, words, code)

    def edit(old, new):
        assert f"sed -i 's/{old}/{new}/' softmax.cu" in manual
        source = either.folder / "softmax.cu"
        source.write_text(source.read_text().replace(old, new))

    step("init", 0)
    step("gate --out base", 0)
    step("budgets base >> ulpfuzz.toml", 0)
    edit("double sum", "float sum")
    output = step("gate --baseline base", 1)
    finding = either.finding()
    assert finding["cause"] == "narrow_accumulator"
    assert finding["replay"] in output
    assert "Fails again" in either.shell(finding["replay"], 1)
    assert either.report("ulpfuzz-out/last-run")["run"]["mode"] == "gate"
    edit("float sum", "double sum")
    output = either.shell(finding["replay"], 0)
    assert "did not fail again" in output
    assert re.search(
        r"differs from the first run:\n  the plugin build: was softmax.cu \w+, ", output
    )
    step("gate --baseline base", 0)
    assert either.report()["comparison"]["timings"]
    jsonschema.validate(either.report(), closed(SCHEMA))


@pytest.mark.parametrize(
    ("config", "words", "kind", "text"),
    [
        ('device = "cuda"', "", "requirement", 'needs device = "cuda"'),
        ("min_cases = 41", "sum/wide", "requirement", "sum/wide ran 40"),
        ("min_largest_case = 2147483649", "sqrt", "requirement", "min_largest_case"),
        ('[[budget]]\ntarget = "sqrt/mien"', "sum/wide", "budget_missing", "toml:5: the budget"),
        ('[[budget]]\ntarget = "sqrt"\ndtype = "f32,f16"', "sqrt", "budget_missing", "in f16"),
        ('[[budget]]\ntarget = "sqrt"\ndtype = "f64"', "sqrt", "budget_skipped", "no doubles"),
        ("", "sqrt --dtype f64", "target_skipped", "no doubles"),
    ],
)
def test_nothing_passes_by_not_running(cpu, config, words, kind, text):
    cpu.configure(UNTIMED + config)
    declines = "no doubles" in text
    output = cpu(f"gate {words}", 3, DECLINE=str(int(declines)))
    assert notices(cpu, "no_verdict") == [kind] + ["declined"] * declines
    assert text in output.split("NO VERDICT")[1]


def test_every_case_of_the_corpus_has_to_run(cpu):
    cpu.configure(UNTIMED + 'corpus = "kept"\n')
    assert "kept does not exist" in cpu("gate sqrt", 3)
    lines = [
        "sqrt/mine sqrt f32 3",
        "sum/wide sum f32 3",  # left out by the command
        "sqrt/mine sqrt f16 3",
        "sqrt/mine sqrt f32 100000",
        "sqrt/renamed sqrt f32 3",
    ]
    cpu.write("kept/all.cases", "\n".join(["format 1", *lines]))
    cpu("gate sqrt", 3)
    places = [one["text"].split(": ")[0] for one in cpu.report()["notices"]]
    assert places == [f"kept/all.cases:{line}" for line in (4, 5, 6)]
    cpu("gate sqrt", 1, ULPS="100")
    assert [path.name for path in (cpu.folder / "kept").iterdir()] == ["all.cases"]


def test_links_in_a_corpus_are_followed_and_no_file_is_passed_over(cpu):
    cpu.configure(UNTIMED)
    words = "sqrt --dtype f32 --cases 1 --corpus kept"
    assert "kept does not exist" in cpu(f"run {words}", 0)
    (cpu.folder / "kept").mkdir()
    assert "kept is empty" in cpu(f"gate {words}", 0)
    cpu.write("elsewhere/a.cases", "format 1\nsqrt/mine sqrt f32 3\n")
    cpu.write("kept/README.md", "Our cases")
    cpu.shell("ln -s ../elsewhere kept/linked && ln -s ../kept elsewhere/cycle", 0)
    assert "Replayed 1 of the corpus's 1" in cpu(f"gate {words}", 0)
    cpu.write("kept/b.cases.txt", "format 1\nsqrt/mine sqrt f32 4\n")
    assert "b.cases.txt was not read" in cpu(f"gate {words}", 3).split("NO VERDICT")[1]
    assert "b.cases.txt was not read" in cpu(f"run {words}", 0)


def test_known_entries_pass_and_a_silent_one_is_pointed_out(cpu):
    known = '[[known]]\ntarget = "{}"\nsymptom = "inaccurate"\nreason = "the same"\n'
    cpu.configure(UNTIMED + known.format("sqrt") + known.format("sum/wide"))
    output = cpu("gate sqrt sum/wide --dtype f32", 0, ULPS="100")
    assert notices(cpu, "warning") == ["known_silent"]
    assert "toml:9: the known entry for 'sum/wide' no longer fires" in output


def test_a_verdict_repeats_with_its_findings(cpu):
    def essence():
        report = cpu.report()
        return report["findings"], [result["suite"] for result in report["results"]]

    cpu.configure(UNTIMED)
    cpu("gate sqrt", 1, ULPS="100")
    first = essence()
    cpu("gate sqrt", 1, ULPS="100", DELAY="0.06")
    assert essence() == first
    assert "bounded by steps" in cpu("gate --time 1m", 2)


def test_an_error_that_grows_within_its_budget_fails_against_a_baseline(cpu):
    cpu.configure(UNTIMED)
    cpu("gate sqrt --seed 5 --out base", 0)
    cpu("gate sqrt --baseline base", 1, ULPS="2")
    report = cpu.report()
    assert (report["run"]["seed"], report["findings"]) == (5, [])
    assert notices(cpu, "failure") == ["error_grew"] * 2
    assert "past the margin" in offline(cpu, "compare base ulpfuzz-out", 1)
    cpu.shell(report["notices"][0]["replay"], 1, ULPS="2")

    cpu("gate sqrt --baseline base --seed 6", 1, ULPS="2")
    assert [one["common_cases"] for one in cpu.report()["comparison"]["results"]] == [40, 40]
    cpu("run sqrt --cases 40 --seed 6 --out night", 0)
    cpu("gate sqrt --baseline night --seed 7", 1, ULPS="2")
    assert notices(cpu, "warning") == ["other_cases"] * 2
    cpu("gate sqrt --baseline base", 3, DECLINE_MOST="1")
    assert notices(cpu, "no_verdict") == ["no_longer_runs"] * 2
    cpu("gate sqrt --baseline base", 3, DECLINE="1")
    assert notices(cpu, "no_verdict") == ["no_longer_runs", "declined"]
    cpu("gate sum/wide --baseline base", 3)
    assert notices(cpu, "no_verdict") == ["baseline"]

    cpu.configure(UNTIMED + 'error_margin = inf\n[[budget]]\ntarget = "sqrt"\nslack = 20\n')
    before = cpu.report("base")
    assert "slack from 16 to 20" in cpu("gate sqrt --baseline base --out base", 0, ULPS="2")
    assert notices(cpu, "warning", "base/gate") == ["loosened"] * 2
    assert cpu.report("base") == before


def test_no_old_pass_stands_in_for_a_gate_or_its_baseline(cpu):
    cpu.configure(UNTIMED)
    cpu("gate sqrt --dtype f32", 0)
    cpu("replay sqrt/mine 'sqrt f32 3'", 0)
    assert "report of a replay" in cpu("gate sqrt --baseline ulpfuzz-out", 2)
    before = cpu.report("ulpfuzz-out/last-run")
    cpu("gate sqrt --dtype f32 --baseline ulpfuzz-out/last-run", 0)
    assert cpu.report("ulpfuzz-out/last-run") == before
    cpu.write("broken.py", "import nothing_of_the_kind")
    cpu("gate --plugin broken.py", 2)
    assert not list((cpu.folder / "ulpfuzz-out").glob("*.*"))


def test_a_known_hang_does_not_excuse_the_cases_that_it_kept_from_running(cpu):
    cpu.configure('[[known]]\ntarget = "maximum/*"\nsymptom = "hang"\nreason = "it does"\n')
    cpu(f"gate maximum/hangs --cases 500 --timeout 0.1s {cpu.plugin('misbehaving')}", 3)
    assert "gave_up" in notices(cpu, "no_verdict")


def test_a_slowdown_fails_unless_the_device_is_another(cpu):
    cpu.configure(PLUGIN)
    words = "gate sqrt --dtype f32 --cases 5 --baseline base"
    cpu("gate sqrt --dtype f32 --cases 5 --out base", 0)
    assert "in sqrt f32 4x1024" in cpu(words, 1, DELAY="0.02")
    assert notices(cpu, "failure") == ["slower"]
    cpu.configure(PLUGIN + '[[known]]\ntarget = "sqrt"\nsymptom = "inaccurate"\nreason = "so"\n')
    cpu(words, 1, DELAY="0.02", ULPS="100")
    assert "slower" in notices(cpu, "failure")
    cpu.configure(PLUGIN)
    cpu.configure(PLUGIN + "[gate]\nslowdown_margin = inf\n")
    assert "slower" not in cpu(words, 0, DELAY="0.02")
    cpu.configure(PLUGIN)
    cpu(words, 3, DECLINE_TIMED="1")
    assert notices(cpu, "no_verdict") == ["not_timed"]
    baseline = cpu.report("base")
    baseline["run"]["device_name"] = "another"
    cpu.write("base/report.json", json.dumps(baseline))
    cpu(words, 0, DELAY="0.02")
    assert notices(cpu, "warning") == ["other_device"]


def test_budgets_are_tight_and_hold_on_other_seeds(cpu):
    cpu.configure(PLUGIN)
    cpu("run --cases 250 --seed 1 --dtype f32", 0)
    text = offline(cpu, "budgets ulpfuzz-out")
    budgets = {entry["target"]: entry for entry in tomllib.loads(text)["budget"]}
    growths = {name: entry["growth"] for name, entry in budgets.items()}
    assert growths == {"sqrt/mine": "none", "sum/wide": "log", "sum/serial": "linear"}
    assert all(entry["slack"] <= 3 for entry in budgets.values())
    cpu.configure(PLUGIN + text)
    for seed in (2, 3):
        cpu(f"run --cases 250 --seed {seed} --dtype f32", 0)
    cpu("run sqrt --cases 20 --dtype f32", 1, ULPS="2")
    assert "it has a finding" in offline(cpu, "budgets ulpfuzz-out", 3)


def test_compare_shows_what_is_new_fixed_and_untried(cpu):
    cpu.configure(PLUGIN)
    cpu("run sqrt --cases 20 --seed 1 --out sound", 0)
    cpu("run sqrt --cases 20 --seed 1 --out broken", 1, ULPS="100")
    cpu("run sqrt --cases 20 --seed 1 --out worse --dtype f32", 1, ULPS="1000")

    def fates(words, code):
        return re.findall(r"^  (\w+) finding ", offline(cpu, f"compare {words}", code), re.M)

    assert fates("sound broken", 1) == ["new"] * 2
    assert fates("broken sound", 0) == ["fixed"] * 2
    assert fates("broken worse", 0) == ["changed", "untried"]
    assert "No difference" in offline(cpu, "compare sound sound/report.json")
    before = (cpu.folder / "broken/report.json").read_text()
    offline(cpu, "report broken --baseline sound")
    assert "new finding" in (cpu.folder / "broken/summary.md").read_text()
    assert (cpu.folder / "broken/report.json").read_text() == before


def test_a_replay_that_passes_names_what_differs_from_a_log_alone(cpu):
    cpu.configure(PLUGIN)
    cpu("run sqrt --cases 5 --dtype f32 --out gone --jobs 1", 1, ULPS="100")
    command = cpu.report("gone")["findings"][0]["replay"]
    assert "are those of the first run" in cpu.shell(f"{command} --jobs 1 --out other", 0)
    assert "first run:\n  the device, which is now" in cpu.shell(f"{command} --jobs 3", 0)
    assert notices(cpu, "warning") == ["not_reproduced"]
    report = cpu.report("gone")
    report["run"]["versions"]["driver"] = "1.0"
    cpu.write("old.json", json.dumps(report))
    assert "the driver: was 1.0, and is none" in cpu("replay --report old.json --jobs 1", 0)
