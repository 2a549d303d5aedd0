"""Reports that no quick run on a CPU gives, made by editing the stored sample."""

import json
import subprocess
from pathlib import Path
from typing import Any

from conftest import PROGRAM, ROOT, Ulpfuzz

Json = dict[str, Any]

SAMPLE = ROOT / "reports/tests/format-1/report.json"
SUBJECT = {"target": "sum/a", "dtype": "f32"}
LINE = "sum f32 4096 axis=0"


def render(cpu: Ulpfuzz, report: Json) -> Path:
    """Gives the folder that `ulpfuzz report` wrote it to."""
    folder: Path = cpu.folder
    (folder / "edited.json").write_text(json.dumps(report))
    command = [str(PROGRAM), "report", "edited.json", "--out", "ulpfuzz-out"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert done.returncode in (0, 1, 3), done.stderr
    return folder / "ulpfuzz-out"


def sample() -> Json:
    report: Json = json.loads(SAMPLE.read_text())
    return report


def point(at: float, ulp: float, units: float, allowed_units: float) -> Json:
    """An element under a budget of half a ULP and that many units."""
    allowed_ulp = 0.5 + allowed_units * (ulp - 0.5) / units
    return {"at": at, "ulp": ulp, "units_used": units, "budget_used": ulp / allowed_ulp}


def passing_result(target: str, ulp: float = 2.5) -> Json:
    """Its budget allows 4 + log2(n) units, and it uses a quarter of them at n = 16."""
    result: Json = sample()["results"][0]
    sizes = [
        {"cases": 1, "elements": 4**i, "bytes": 4**i * 4, "target_seconds": ulp * 4**i / 1e10}
        for i in (8, 10, 12)
    ]
    return result | {
        "target": target,
        "dtype": "f32",
        "verdict": "pass",
        "failed_cases": 0,
        "max_ulp": ulp,
        "max_units_used": ulp,
        "max_budget_used": 0.5,
        "worst_element": None,
        "skipped": [],
        "combines_terms": True,
        "budget": result["budget"] | {"ulps": 0.5, "slack": 4, "growth": "log"},
        "timings": result["timings"] | {"by_size": sizes},
        "profile": {
            "ulp_histogram": [10, 0, 0, 1000, 100],
            "by_length": [point(1, 1, 0.5, 4), point(16, 2.5, 2, 8), point(4096, 1.5, 2, 16)],
            "by_input": [point(-300, 1, 1, 8), point(1e-20, 1, 1, 8), point(2, 1, 1, 8)],
        },
    }


def on_a_gpu(results: list[Json]) -> Json:
    report = sample()
    report["run"] |= {"device": "cuda:0", "device_name": "A GPU", "peak_bytes_per_second": 3e12}
    return report | {"results": results, "findings": []}


def finding(**changes: Any) -> Json:
    first: Json = sample()["findings"][0]
    return first | SUBJECT | changes


def notice(level: str, text: str, replay: str = "") -> Json:
    return SUBJECT | {"level": level, "kind": "example", "text": text, "replay": replay}


def comparison() -> Json:
    result = {"old_verdict": "pass", "new_verdict": "pass", "same_cases": True, "loosened": []}
    result |= {"old_units": 1, "new_units": 1, "old_ulp": 1.5, "new_ulp": 1.5, "grew": False}
    timing = {"case": LINE, "old_seconds": 1e-3, "new_seconds": 1e-3, "noise_seconds": 1e-5}
    return {
        "baseline": "old.json",
        "started": "2026-01-01T00:00:00Z",
        "device_name": "A GPU",
        "same_device": True,
        "results": [
            SUBJECT | result | {"new_units": 30, "grew": True},
            SUBJECT | result | {"target": "sum/b", "loosened": ["slack from 4 to 16"]},
            SUBJECT | result | {"target": "sum/c", "new_verdict": None},
        ],
        "timings": [
            SUBJECT | timing | {"new_seconds": 4e-3, "slower": True},
            SUBJECT | timing | {"target": "sum/b", "slower": False},
        ],
        "findings": [
            SUBJECT | {"fate": fate, "id": f"id-{fate}", "text": "inaccurate"}
            for fate in ("fixed", "changed", "new")
        ],
    }


def gate() -> Json:
    """A failed gate on a GPU, with something in every section."""
    report = on_a_gpu([passing_result("sum/a"), passing_result("sum/b", 9)])
    skips = {"reason": "does not fit in memory", "count": 3, "first_case": LINE, "detail": "9 TiB"}
    report["results"][1] |= {
        "skipped": [skips],
        "probes": 4,
        "unfenced_cases": 5,
        "elements_unsampled": 6,
        "elements_excused": 7,
        "elements_weak": 8,
    }
    report["results"][1]["budget"]["steps"] = 1
    report["results"][1]["profile"]["by_length"][2] = point(4096, 1.5, 100, 8000)
    wrong = [0] * 32 + [2**27] * 32
    past_2_32 = {"elements": 2**33, "wrong": wrong, "budget_used": [9 * n for n in wrong]}
    report["run"] |= {
        "mode": "gate",
        "builds": {"mine.cu": "0123abcd"},
        "shard": {"index": 1, "count": 4},
        "plan": {"cases": 100, "seconds": None, "large": "on", "cases_from": ""},
    }
    return report | {
        "findings": [finding(cause="index_overflow", error_map=past_2_32, error_map_case=LINE)],
        "notices": [
            notice("warning", "an entry no longer fires"),
            notice("failure", "its error grew", f"ulpfuzz replay sum/a '{LINE}'"),
        ],
        "unmapped": [{"place": "calls.txt:7", "text": "paddle.fft(x)", "reason": "no such op"}],
        "comparison": comparison(),
    }


def with_every_text(value: Any, text: str) -> Any:
    """A copy in which `text` ends every string that a plugin or a file could have given."""
    fixed = {"dtype", "verdict", "symptom", "cause", "tier", "growth", "narrow", "level", "fate"}
    if isinstance(value, dict):
        return {
            key: item if key.split("_")[-1] in fixed else with_every_text(item, text)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [with_every_text(item, text) for item in value]
    return value + text if isinstance(value, str) and value not in ("inf", "nan") else value
