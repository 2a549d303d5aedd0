"""`--corpus`."""

import pytest
from conftest import ROOT

SAMPLE = (ROOT / "harness/tests/corpus-format-1/sample.cases").read_text()
CASE = "maximum/sound maximum f32 2"


def run(cpu, targets, code, seed=1, cases=1):
    options = f"--corpus corpus --cases {cases} --seed {seed} {cpu.plugin('misbehaving')}"
    return cpu(f"run {targets} {options}", code)


def store(cpu, data, name="maximum.skips_last.cases"):
    path = cpu.folder / "corpus" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def test_a_finding_is_kept_once_and_replayed_first(cpu):
    run(cpu, "maximum/drops_nan", 1, cases=100)
    shrunk = cpu.finding()["case"]
    (path,) = (cpu.folder / "corpus").iterdir()
    assert path.name == "maximum.drops_nan.cases"
    assert path.read_text().startswith(f"format 1\nmaximum/drops_nan {shrunk}  # non_finite")

    before = path.read_bytes(), path.stat().st_mtime_ns
    run(cpu, "maximum/drops_nan", 1, seed=2, cases=100)
    assert cpu.finding()["first_case"] == shrunk
    assert cpu.result()["cases"] == 101
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace(" ", "\t").replace("\n", " \n\n  ").strip(),
        SAMPLE + "\ufeff" + SAMPLE,
        SAMPLE.replace(" ", "\xa0").replace("f32", "Float32").replace("3x5", "3 x 5"),
    ],
)
def test_format_1_is_read_however_it_was_saved(cpu, text):
    path = store(cpu, text, "old/sample.cases")
    assert "Replayed 3 of" in run(cpu, "maximum/drops_nan maximum/skips_last maximum/sound", 1)
    assert {one["first_case"] for one in cpu.report()["findings"]} == {
        "maximum f32 1 a.values=[nan] b.values=constant(1) seed=0",
        "maximum f32 3x5 a.values=uniform(-1,1) b.values=bits(0x3f800000) seed=7",
    }
    assert list((cpu.folder / "corpus").rglob("*.cases")) == [path]


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_what_a_file_holds_stays_as_it_is(cpu, end):
    text = f"\ufeff# Mine{end}format 1{end}{CASE}".encode()
    path = store(cpu, text)
    run(cpu, "maximum/skips_last", 1, cases=10)
    added = path.read_bytes().removeprefix(text + end.encode())
    assert added.startswith(b"maximum/skips_last maximum f32 ")
    assert added.endswith(end.encode())
    assert "Replayed 2 of" in run(cpu, "maximum/skips_last maximum/sound", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"# Mine\n{CASE}\n", ":2: put the line 'format 1'"),
        (f"format 2\n{CASE}\n", ":1: this ulpfuzz reads format 1"),
        (f"format 1\n\n{CASE} axes=1\n", ":3: bad case at 'axes=1'"),
        ("format 1\nmaximum f32 2\n", ":2: write a target and then a case"),
        ("format 1\nexp/mine maximum f32 2\n", ":2: the case is of maximum"),
        (f"format 1\n<<<<<<< HEAD\n{CASE}\n", ":2: write a target"),
        (SAMPLE.encode("utf-16"), ":1: this has a NUL byte"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(cpu, text, message):
    path = store(cpu, text)
    before = path.read_bytes()
    assert f"corpus/{path.name}{message}" in run(cpu, "maximum/skips_last", 2)
    assert path.read_bytes() == before


def test_cases_that_do_not_run_are_named(cpu):
    store(cpu, f"format 1\n{CASE}x100000\nexp/gone exp f32 1\n", "a.cases")
    store(cpu, "", "b.cases")
    store(cpu, "format 1\nmaximum/suond maximum f32 1\n", "c.cases")
    output = run(cpu, "maximum/sound", 0)
    assert "b.cases is empty" in output
    assert "c.cases:2: maximum/suond is not loaded; did you mean 'maximum/sound'?" in output
    assert "a.cases:2: skipped for maximum/sound, outside the target's domain" in output
    assert "not loaded, such as exp/gone at corpus/a.cases:3" in output


def test_a_file_is_no_corpus(cpu):
    cpu.write("corpus", "")
    assert "name a folder" in run(cpu, "maximum/sound", 2)
