"""report.json and report.html as the program writes them."""

import json
from html.parser import HTMLParser

import edited_reports
import jsonschema
import pytest
from conftest import ROOT
from edited_reports import SAMPLE

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


def closed(schema):
    """The schema, refusing keys that it does not name."""
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | copy if "required" in schema else copy


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def troubled(cpu):
    targets = (f"maximum/{name}" for name in ("aborts", "declines", "drops_nan", "throws", "sound"))
    cpu(f"run {' '.join(targets)} --cases 100 --seed 1 {cpu.plugin('misbehaving')}", 1)
    return cpu


def test_the_schema_describes_every_key(troubled):
    report = troubled.report()
    jsonschema.validate(report, closed(SCHEMA))
    assert "inf" in [result["max_ulp"] for result in report["results"]]


def test_the_schema_describes_a_benchmark(cpu):
    cpu("bench exp/vector --case 'exp f32 1000' --sample-time 1ms", 0)
    jsonschema.validate(cpu.report(), closed(SCHEMA))


def test_the_schema_describes_a_gate_with_a_baseline(cpu):
    edited_reports.render(cpu, edited_reports.gate())
    report = cpu.report()
    assert all(report[key] for key in ("notices", "unmapped", "comparison"))
    jsonschema.validate(report, closed(SCHEMA))


def test_the_page_has_findings_and_skips_and_keeps_plugin_text_as_text(troubled):
    page = Page((troubled.folder / "ulpfuzz-out/report.html").read_text(errors="replace"))
    assert "FAILED: 3 findings" in page.text
    assert "assertion <b>x</b> failed" in page.text
    assert "not this remainder" in page.text
    assert not page.tags & {"b", "link", "img"}
    for finding in troubled.report()["findings"]:
        assert finding["replay"] in page.text


def test_a_stored_report_still_validates_and_replays(cpu):
    report = json.loads(SAMPLE.read_text())
    jsonschema.validate(report, SCHEMA)
    page = Page((edited_reports.render(cpu, report) / "report.html").read_text())
    assert report["findings"][0]["replay"] in page.text
    cpu(f"replay --report {SAMPLE}", 1)

    def essence(findings):
        return {f["id"]: (f["case"], f["element"]["inputs"], f["element"]["got"]) for f in findings}

    assert essence(cpu.report()["findings"]) == essence(report["findings"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not JSON"),
        ("[]", 'no "format"'),
        ('{"format": 2}', "use a newer one"),
        ('{"format": 1, "findings": [{"case": 3}]}', "findings[0].case: expected text"),
        ("[" * 100000, "nested more deeply"),
    ],
    ids=["empty", "array", "newer", "mistyped", "deep"],
)
def test_a_bad_report_is_refused(cpu, text, message):
    (cpu.folder / "bad.json").write_text(text)
    output = cpu("replay --report bad.json", 2)
    assert "bad.json" in output
    assert message in output
