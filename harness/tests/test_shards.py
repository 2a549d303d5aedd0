"""--shard and ulpfuzz merge"""

import json
import shlex

import jsonschema
import pytest
from conftest import PROGRAM, ROOT
from test_reports import SCHEMA, closed

SOUND = "run exp/vector --dtype f32 --cases 6"


def merge(program, names, code):
    output = program.shell(f"{PROGRAM} merge {names}", code)
    return [notice["kind"] for notice in program.report()["notices"]], output


def test_merged_shards_hold_the_cases_and_findings_of_the_whole_run(cpu):
    cpu.write("corpus/a.cases", "format 1\nsum/vector_tail sum f32 7\nsum/block sum f32 9\n")
    targets = "sum/vector_tail sum/block sum/shared_reuse softmax/no_shift var/one_pass"
    words = f"run {targets} --plugin specimens --cases 20 --seed 1"
    for name, shard in [("whole", ""), *((f"s{i}", f"--shard {i}/3") for i in range(3))]:
        cpu.shell(f"cp -r corpus corpus-{name}", 0)
        cpu(f"{words} --corpus corpus-{name} {shard} --out {name}", 1)
    assert merge(cpu, "s2 s0/report.json s1", 1)[0] == []
    whole, merged = cpu.report("whole"), cpu.report()
    jsonschema.validate(merged, closed(SCHEMA))

    def findings(report):
        keys = ("case", "first_case", "cause", "count", "evidence", "replay")
        return {one["id"]: [one[key] for key in keys] for one in report["findings"]}

    def results(report):
        keys = ("target", "verdict", "cases", "failed_cases", "elements", "max_ulp", "skipped")
        return [
            [one["suite"]["digest"], one["profile"], *(one[key] for key in keys)]
            for one in report["results"]
        ]

    assert len(findings(whole)) >= 4
    assert findings(merged) == findings(whole)
    assert results(merged) == results(whole)
    assert {result["cases"] for result in cpu.report("s0")["results"]} <= {6, 7, 8}


def test_a_shard_without_a_case_leaves_no_skip_behind(cpu):
    words = "run exp/vector --dtype f32 --cases 1 --seed 1"
    command = " ".join(cpu.command(words))
    cpu.shell(f"{command} --shard 0/2 --out a; {command} --shard 1/2 --out b; true", 0)
    merge(cpu, "a b", 0)
    assert (cpu.result()["cases"], cpu.result()["skipped"]) == (1, [])


def test_a_shard_that_is_missing_repeated_foreign_or_cut_short_is_no_verdict(cpu):
    for name, words in {
        "a": "--seed 1 --shard 0/2",
        "b": "--seed 1 --shard 1/2",
        "seed": "--seed 2 --shard 1/2",
        "more": "--seed 1 --shard 1/2 --cases 8",
        "wider": "--seed 1 --shard 1/2 --dtype f16",
        "stored": "--seed 1 --shard 1/2 --corpus corpus",
    }.items():
        cpu(f"{SOUND} {words} --out {name}", 0)
    assert merge(cpu, "a b", 0)[0] == []
    kinds, output = merge(cpu, "a", 3)
    assert kinds == ["shard_missing"]
    assert "of 2 shards: 1;" in output
    assert not cpu.report()["run"]["complete"]
    assert merge(cpu, "a b a", 3)[0] == ["shard_repeated"]
    assert cpu.result()["cases"] == 6
    assert merge(cpu, "nowhere", 3)[0] == ["shard_missing"]
    for name in ("seed", "more", "wider", "stored"):
        assert merge(cpu, f"a {name}", 3)[0] == ["shard_foreign", "shard_missing"]
    assert "its own --out" in cpu.shell(f"{PROGRAM} merge a b --out a", 2)


def test_shards_are_of_one_build_if_their_sources_and_flags_are_the_same(either):
    def shard(folder, part, flags=""):
        either.write(f"{folder}/softmax.cu", (ROOT / "examples/softmax.cu").read_text())
        words = f"run --plugin softmax.cu --cases 4 --seed 1 --large off --shard {part}/2 {flags}"
        either.shell(f"cd {folder} && {shlex.join(either.command(words))}", 0)

    shard("a", 0)
    shard("b", 1)
    assert merge(either, "a/ulpfuzz-out b/ulpfuzz-out", 0)[0] == []
    shard("b", 1, "-D OTHER")
    assert "build of a plugin" in merge(either, "a/ulpfuzz-out b/ulpfuzz-out", 3)[1]


def test_the_findings_of_a_killed_shard_come_from_its_journal(cpu):
    cpu("run sum/vector_tail --plugin specimens --cases 8 --seed 1 --shard 0/2 --out a", 1)
    lines = (cpu.folder / "a/journal.jsonl").read_text().splitlines(keepends=True)
    cpu.write("a/journal.jsonl", "".join(lines[:-1]))
    cpu.write("a/report.json", json.dumps(json.loads(lines[0]) | {"findings": []}))
    assert merge(cpu, "a", 1)[0] == ["shard_incomplete", "shard_missing"]
    cpu.write("a/report.json", '{"format": 1, "run"')
    assert merge(cpu, "a", 1)[0] == ["shard_incomplete", "shard_missing"]


@pytest.mark.parametrize(
    ("words", "message"),
    [("2/2 --seed 1", "use 0/2 to 1/2"), ("1 --seed 1", "as in 0/4"), ("0/2", "needs --seed")],
)
def test_a_bad_shard_is_refused(cpu, words, message):
    assert message in cpu(f"{SOUND} --shard {words}", 2)
