"""`ulpfuzz.check`: a fuzz run as a step of a test."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ulpfuzz import _command, _declare, _setting

Report = dict[str, Any]


class CheckFailed(AssertionError):
    """The run has findings. `report` is its report.json."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class NoVerdict(CheckFailed):
    """The device is missing, or a target ran no case. A skip is never a pass."""


class UsageError(ValueError):
    """An argument, the plugin or the configuration is wrong."""


def _names_and_plugins(target: Callable[..., Any] | str) -> tuple[list[str], list[str]]:
    if isinstance(target, str):
        library = target.rpartition("/")[2]
        return [target], [library] if library in ("torch", "cupy", "jax", "numpy") else []
    declarations = [one for one in _declare.declared if one.function is target]
    if not declarations:
        raise UsageError(f"{target!r} is no target; put @ulpfuzz.target on it, outermost")
    return [one.name for one in declarations], [declarations[0].file]


def _added_paths() -> list[str]:
    """What the test runner or the tests have put on sys.path."""
    own = (sys.prefix, sys.base_prefix, sysconfig.get_config_var("userbase") or sys.prefix)
    folders = [Path(entry).absolute() for entry in sys.path]
    return [str(one) for one in folders if not any(one.is_relative_to(top) for top in own)]


def _finding_text(finding: dict[str, Any], prefix: str) -> str:
    evidence = finding["evidence"].replace("\n", "\n  ")
    return (
        f"{finding['target']} {finding['dtype']}: {finding['symptom']}\n  {evidence}\n"
        f"  case: {finding['case']}\n  replay: {prefix}{finding['replay']}"
    )


def _why_not_run(report: Report) -> list[str]:
    """A line for each target that has no verdict in any dtype."""
    judged = {one["target"] for one in report["results"] if one["verdict"] != "skipped"}
    return [
        f"{result['target']} {result['dtype']}: "
        + ("; ".join(f"{s['reason']} ({s['detail']})" for s in result["skipped"]) or "all excused")
        for result in report["results"]
        if result["target"] not in judged
    ]


def check(
    target: Callable[..., Any] | str,
    *,
    cases: int | None = None,
    time: float | str | None = None,
    seed: int = 0,
    dtypes: object = None,
    device: str = "auto",
    large: str = "off",
    plugin: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    options: Iterable[str] = (),
) -> Report:
    """Fuzzes a target in a worker process, and gives the contents of report.json.

    Args:
        target: A top-level function with `@ulpfuzz.target`, whose file the worker imports; or a
            glob over the targets of `plugin`.
        cases: For each dtype. 200 unless `time` is given.
        time: Seconds, or as for --time.
        seed, dtypes, device, large, plugin, config: As for `ulpfuzz run`.
        out: A folder to keep the reports in.
        options: More words for `ulpfuzz run`.

    Raises:
        CheckFailed: With each finding's shrunk case and replay command.
        NoVerdict: A CheckFailed too.
        UsageError
    """
    __tracebackhide__ = True  # for pytest
    if _setting.current is not None:
        raise UsageError('call check() in a test, or under `if __name__ == "__main__":`')
    names, plugins = _names_and_plugins(target)
    settings = {
        "--cases": 200 if cases is None and time is None else cases,
        "--time": time,
        "--seed": seed,
        "--dtype": None if dtypes is None else ",".join(_declare.dtype_names(dtypes)),
        "--device": device,
        "--large": large,
        "--plugin": plugin if plugin is not None else next(iter(plugins), None),
        "--config": config,
    }
    words = [f"{key}={value}" for key, value in settings.items() if value is not None]
    search_path = os.pathsep.join(_added_paths())
    with tempfile.TemporaryDirectory(prefix="ulpfuzz-") as scratch:
        folder = Path(scratch if out is None else out)
        done = subprocess.run(
            [_command.spelling(), "run", *names, *words, *options, f"--out={folder}"],
            executable=_command.program(),
            env=os.environ | {"ULPFUZZ_PYTHON": sys.executable, "PYTHONPATH": search_path},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode == 2:
            hint = "\nThe worker imports the file, so the target must be a top-level function."
            is_local = "<locals>" in getattr(target, "__qualname__", "")
            raise UsageError(done.stderr.strip() + (hint if is_local else ""))
        if done.returncode not in (0, 1) and "Report: " not in done.stdout:
            raise NoVerdict(done.stderr.strip() or f"ulpfuzz ended with {done.returncode}")
        report: Report = json.loads((folder / "report.json").read_text())

    if done.returncode == 1:
        prefix = f"PYTHONPATH={shlex.quote(search_path)} " if search_path else ""
        found = [_finding_text(one, prefix) for one in report["findings"] if not one["known"]]
        raise CheckFailed("\n\n".join(found), report)
    if done.returncode != 0 or _why_not_run(report):
        reasons = _why_not_run(report) or [done.stdout + done.stderr]
        raise NoVerdict("\n".join(["no verdict", *reasons]), report)
    return report
