"""junit.xml and summary.md, as the parsers of their formats read them."""

import re
import shlex
from xml.etree import ElementTree

import edited_reports as edited
import pytest
from markdown_it import MarkdownIt

MARKUP = "<img src=x> ]]> | ``` [a](b) ![c](d) @team #12 https://a.example www.a.example\n# *e*"
BAD_BYTES = b"\x01\x1b[31m \xff\xed\xa0\x80 \xef\xbf\xbe"


def junit(folder):
    """Each test's status, once the totals are seen to count them."""
    root = ElementTree.parse(folder / "junit.xml").getroot()
    statuses = {
        f"{test.get('classname')} {test.get('name')}": next(
            (part.tag for part in test if part.tag != "system-out"), "passed"
        )
        for test in root.iter("testcase")
    }
    for totals in (root, root.find("testsuite")):
        assert int(totals.get("tests")) == len(statuses)
        for key, status in [("failures", "failure"), ("errors", "error")]:
            assert int(totals.get(key)) == list(statuses.values()).count(status)
    assert int(root.find("testsuite").get("skipped")) == list(statuses.values()).count("skipped")
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "errors"}  # as junit-10.xsd
    return statuses


def summary(folder):
    """Its tokens, once it is seen that GitHub would find no markup of others' among them."""
    blocks = MarkdownIt("commonmark").enable("table").parse((folder / "summary.md").read_text())
    tokens = [token for block in blocks for token in block.children or [block]]
    kinds = {token.type for token in tokens}
    assert not kinds & {"html_inline", "html_block", "link_open", "image", "em_open", "table_open"}
    assert "h1" not in {token.tag for token in tokens}
    for token in tokens:
        assert token.type != "text" or not re.search(r"[@#]\w|://|www\.", token.content)
    return tokens


def commands(tokens):
    return [token.content.removesuffix("\n") for token in tokens if token.info == "sh"]


def test_what_a_plugin_says_stays_text_and_its_replay_command_runs(cpu):
    plugin = "it's `a` $(touch hit) <b>.py"
    cpu.write(
        plugin,
        f"""
        import os, ulpfuzz

        @ulpfuzz.target("exp", framework="numpy", dtypes=["f32"])
        def loud(x):
            os.write(2, {MARKUP.encode() + BAD_BYTES!r})
            os._exit(1)

        @ulpfuzz.target("exp", framework="numpy", dtypes=["f32"])
        def shy(x):
            raise ulpfuzz.Declined({MARKUP!r})
        """,
    )
    cpu(f"run --plugin {shlex.quote(plugin)} --cases 1 --seed 1", 1)
    folder = cpu.folder / "ulpfuzz-out"
    assert junit(folder) == {
        "ulpfuzz verdict": "failure",
        "exp/loud f32": "failure",
        "exp/shy f32": "skipped",
        "ulpfuzz declined exp/shy f32": "error",
    }
    failure = ElementTree.parse(folder / "junit.xml").find(".//*[@classname='exp/loud']/failure")
    assert MARKUP.splitlines()[0] in failure.text
    assert r"\x01\x1b[31m " + "\ufffd" in failure.text
    assert r"\ufffe" in failure.text
    assert "<img" not in (folder / "report.html").read_text()
    tokens = summary(folder)
    assert any(MARKUP.splitlines()[0] in token.content for token in tokens)

    (command,) = commands(tokens)
    assert command == cpu.finding()["replay"]
    assert command in failure.text
    cpu.shell(command, 1)
    assert (cpu.finding()["target"], cpu.finding()["symptom"]) == ("exp/loud", "crash")
    assert not (cpu.folder / "hit").exists()
    assert junit(folder / "last-run")["exp/shy f32"] == "skipped"
    assert commands(summary(folder / "last-run")) == [command]


@pytest.mark.parametrize(
    ("changes", "statuses"),
    [
        ({}, {}),
        ({"findings": [edited.finding(known="upstream")]}, {}),
        ({"notices": [edited.notice("warning", "w")]}, {}),
        ({"findings": [edited.finding()]}, {"ulpfuzz verdict": "failure", "sum/a f32": "failure"}),
        (
            {"findings": [edited.finding(target="sum/b")]},
            {"ulpfuzz verdict": "failure", "sum/b f32": "failure"},
        ),
        (
            {"notices": [edited.notice("failure", "f"), edited.notice("no_verdict", "n")]},
            {
                "ulpfuzz verdict": "failure",
                "ulpfuzz example sum/a f32": "failure",
                "ulpfuzz example sum/a f32 (2)": "error",
            },
        ),
        ({"run": edited.sample()["run"] | {"complete": False}}, {"ulpfuzz verdict": "error"}),
    ],
    ids=["pass", "known", "warning", "finding", "no_result", "gate", "cut_short"],
)
def test_junit_agrees_with_the_verdict(cpu, changes, statuses):
    result = edited.passing_result("sum/a")
    if any(finding["target"] == "sum/a" for finding in changes.get("findings", [])):
        result |= {"verdict": "fail", "failed_cases": 1}
    folder = edited.render(cpu, edited.on_a_gpu([result]) | changes)
    assert junit(folder) == {"ulpfuzz verdict": "passed", "sum/a f32": "passed"} | statuses


def test_the_summary_has_every_section_and_keeps_any_text_as_text(cpu):
    report = edited.with_every_text(edited.gate(), MARKUP)
    folder = edited.render(cpu, report)
    assert junit(folder)["ulpfuzz verdict"] == "failure"
    tokens = summary(folder)
    warning, failure = report["notices"]
    assert commands(tokens) == [one["replay"] for one in (failure, warning, *report["findings"])]
    titles = [tokens[i + 1].content for i, one in enumerate(tokens) if one.type == "heading_open"]
    assert titles[0].startswith("FAILED: 1 finding and 1 regression")
    assert titles[1:] == ["Notices", "Findings", "Change from the baseline", "Not tested"]
    text = "".join(token.content for token in tokens)
    for words in ("index_overflow", "slack from 4 to 16", "8 weak elements", "calls.txt:7"):
        assert words in text


@pytest.mark.parametrize("padding", ["", "@" * 2500, "`" * 2500], ids=["many", "long", "fenced"])
def test_the_summary_fits_a_comment_and_counts_what_it_leaves_out(cpu, padding):
    report = edited.gate()
    report["findings"] = [edited.finding(id=str(i)) for i in range(40)]
    report["notices"] = [edited.notice("warning", str(i), "ulpfuzz list") for i in range(40)]
    report["comparison"]["results"] *= 20
    folder = edited.render(cpu, edited.with_every_text(report, padding))
    text = (folder / "summary.md").read_text()
    assert len(text) <= 65_536
    notices, findings = map(int, re.findall(r"\*\*(\d+) more\*\*", text)[:2])
    shown = commands(summary(folder))
    assert shown.count("ulpfuzz list" + padding) == 40 - notices > 0
    assert shown.count(report["findings"][0]["replay"] + padding) == 40 - findings > 0
