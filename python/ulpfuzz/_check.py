"""`ulpfuzz.check`: a fuzz run as a step of a test."""

import json
import os
import pickle
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from ulpfuzz import _command, _declare, _setting
from ulpfuzz._reference import carrying

Report = dict[str, Any]


class CheckFailed(AssertionError):
    """The run has findings. `report` is its report.json."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class NoVerdict(CheckFailed):
    """The device is missing, or a dtype or a variant ran no case. A skip is never a pass."""


class UsageError(ValueError):
    """An argument, the plugin or the configuration is wrong."""


def _declarations_of(function: Callable[..., Any]) -> list[_declare.Declaration]:
    """The worker gets a file and a name, which must lead it to this very function."""
    own = [one for one in _declare.declared if one.function is function]
    if not own:
        raise UsageError(f"{function!r} is no target; put @ulpfuzz.target on it, outermost")
    for one in own:
        same = (
            d for d in _declare.declared if (d.name, d.module_file) == (one.name, one.module_file)
        )
        if one.module_file is None or next(same) is not one:
            raise UsageError(
                f"{one.origin}: the worker imports the file, so {one.name} must be a top-level "
                "function, with a name of its own"
            )
    return own


def _plugin_for(
    kernel: object,
    reference: object,
    example: Sequence[Any] | None,
    dtypes: object,
    declaration: dict[str, Any],
) -> Path:
    floats = [one for one in example or () if getattr(one, "is_floating_point", bool)()]
    if not isinstance(example, tuple | list) or not (floats or dtypes):
        raise UsageError("reference= needs example=, a tuple of arguments such as (x, weight)")
    frame = sys._getframe(2)
    settings = {"dtypes": _declare.dtype_names(dtypes or floats[0].dtype), **declaration}
    try:
        return carrying.write_plugin(
            kernel, reference, example, settings, f"{frame.f_code.co_filename}:{frame.f_lineno}"
        )
    except (pickle.PicklingError, AttributeError, TypeError, KeyError) as error:
        raise UsageError(
            f"the worker is another process, and cannot be given this ({error}); define classes "
            "and compiled kernels at the top level of a file"
        ) from error


def _replay_prefix() -> str:
    """What a shell lacks of this process: the paths that the test runner added, above all."""
    library = Path(sysconfig.get_path("stdlib"))
    added = [
        str(folder)
        for folder in (Path(entry).absolute() for entry in sys.path)
        if folder.is_dir()
        and not folder.is_relative_to(library)
        and folder.name not in ("site-packages", "dist-packages")
    ]
    variables = {"PYTHONPATH": os.pathsep.join(added)}
    if _command.spelling() == str(_command.program()):
        variables["ULPFUZZ_PYTHON"] = sys.executable
    return "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items() if value)


def _finding_text(finding: dict[str, Any], prefix: str, accept: str | None) -> str:
    """`accept` is None unless the report outlasts the call."""
    cause = "" if finding["cause"] == "unknown" else f", from {finding['cause']}"
    lines = [
        f"[{finding['severity']}] {finding['target']} {finding['dtype']}: "
        f"{finding['symptom']}{cause}",
        *finding["evidence"].splitlines(),
        f"case: {finding['case']}",
    ]
    for key, label in (("realistic", "a realistic case"), ("reference_run", "PyTorch's own run")):
        if shown := finding[key]:
            lines.append(f"{label}: {shown['detail'] or 'passes'}")
    lines.append(f"replay: {prefix}{finding['replay']}")
    if finding["severity"] != "wrong":
        command = accept or "give check() an out=DIR, and run ulpfuzz accept DIR"
        lines.append(f"if it is intended: {command} {finding['id']}")
    return "\n  ".join(lines)


def _why_not_run(report: Report) -> list[str]:
    """A line for each target and dtype that has no verdict, or lacks one for a variant."""
    return [
        f"{result['target']} {result['dtype']}: "
        + ("; ".join(f"{s['reason']} ({s['detail']})" for s in result["skipped"]) or "all excused")
        for result in report["results"]
        if result["verdict"] == "skipped"
        or any(skip["reason"] == "variants were not tried" for skip in result["skipped"])
    ]


def check(
    target: Callable[..., Any] | str,
    *,
    reference: Callable[..., Any] | None = None,
    example: Sequence[object] | None = None,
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
    **declaration: Any,
) -> Report:
    """Fuzzes a target in a worker process, and gives the contents of report.json.

    Args:
        target: A top-level function with `@ulpfuzz.target`, whose file the worker imports; or a
            glob over the targets of `plugin`. With `reference`, any PyTorch function or module.
        reference: A PyTorch function or module that `target` has to agree with.
        example: Arguments that both take. The shapes and the dtype are inferred from them.
        cases: For each dtype. Unless `time` is given, 200, or 8 for each variant if that is more.
        time: Seconds, or as for --time.
        seed, dtypes, device, large, plugin, config: As for `ulpfuzz run`.
        out: A folder to keep the reports in.
        options: More words for `ulpfuzz run`.
        **declaration: With `reference`, keywords of `@ulpfuzz.target`, such as `backward=True`.

    Raises:
        CheckFailed: With each finding's shrunk case and replay command.
        NoVerdict: A CheckFailed too.
        UsageError
    """
    __tracebackhide__ = True  # for pytest
    if _setting.current is not None:
        raise UsageError('call check() in a test, or under `if __name__ == "__main__":`')
    if reference is not None:
        names: list[str] = []
        own_plugin: str | None = str(_plugin_for(target, reference, example, dtypes, declaration))
        variants = len(_declare.listed_variants(declaration.get("variants", ())))
    elif declaration or example is not None:
        keyword = next(iter(declaration), "example")
        raise UsageError(f"{keyword}= needs reference=; otherwise give it to @ulpfuzz.target")
    elif isinstance(target, str):
        names, variants = [target], 0
        library = target.rpartition("/")[2]
        own_plugin = (
            library if library in ("torch", "torch_compile", "cupy", "jax", "numpy") else None
        )
    else:
        declarations = _declarations_of(target)
        names = [one.name for one in declarations]
        names += [
            f"{one.op}_[gv][rj][ap]*/{one.name.partition('/')[2]}"
            for one in declarations
            if one.backward
        ]
        variants = max(len(one.variants) for one in declarations)
        own_plugin = str(declarations[0].module_file)
    wanted = None if dtypes is None else set(_declare.dtype_names(dtypes))
    settings = {
        "--cases": max(200, 8 * variants) if cases is None and time is None else cases,
        "--time": time,
        "--seed": seed,
        "--dtype": None if wanted is None else ",".join(sorted(wanted)),
        "--device": device,
        "--large": large,
        "--plugin": plugin or own_plugin,
        "--config": config,
    }
    words = [f"{key}={value}" for key, value in settings.items() if value is not None]
    search_path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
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
            raise UsageError(done.stderr.strip())
        if done.returncode not in (0, 1) and "Report: " not in done.stdout:
            raise NoVerdict(done.stderr.strip() or f"ulpfuzz ended with {done.returncode}")
        report: Report = json.loads((folder / "report.json").read_text())

    if done.returncode == 1:
        prefix = _replay_prefix()
        found = [
            _finding_text(one, prefix, None if out is None else report["run"]["accept"])
            for one in report["findings"]
            if not one["known"] and one["severity"] in report["run"]["fail_on"]
        ]
        raise CheckFailed("\n\n".join(found), report)
    taken = sorted({result["dtype"] for result in report["results"]})
    if wanted is not None and len(taken) < len(wanted):
        raise NoVerdict(f"of the dtypes {sorted(wanted)}, the target takes only {taken}", report)
    if done.returncode != 0 or _why_not_run(report):
        reasons = _why_not_run(report) or [done.stdout + done.stderr]
        raise NoVerdict("\n".join(["no verdict", *reasons]), report)
    return report
