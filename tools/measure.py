"""Takes the GPU figures in docs/measurements.md, and checks each against its goal.

Usage: python3 tools/measure.py PROGRAM [NAME]...
The names are selftest, alive, sound, adapters, large, sweeps, fused and norm.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Every target whose name does not start with "torch_".
BUILT_IN_OPS = "[!t]* t[!o]*"


@dataclass
class Run:
    code: int
    seconds: float
    peak_mib: float  # of the largest process, which is the worker
    report: dict[str, Any]


def run(command: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as out:
        start = time.monotonic()
        process = subprocess.Popen(
            [*command, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - start
        report = json.loads(Path(out, "report.json").read_text())
    return Run(process.returncode, seconds, usage.ru_maxrss / 1024, report)


def announce(program: str, words: str) -> Run:
    print(f"\n$ ulpfuzz {words}", flush=True)
    done = run([program, *shlex.split(words), "--device", "cuda"])
    results = done.report["results"]
    totals = {key: sum(r[key] for r in results) for key in ("cases", "probes", "elements_checked")}
    print(f"{done.report['run']['device_name']}: exit {done.code}, {done.seconds:.2f} s,", end=" ")
    print(f"{done.peak_mib:.0f} MiB, {totals}, {done.report['run']['versions']}")
    for finding in done.report["findings"]:
        print(f"  {finding['target']} {finding['symptom']}: {finding['case']}")
        print(f"    {finding['evidence'].splitlines()[0]}")
    return done


def selftest(program: str) -> bool:
    codes = []
    for words in ["--seed 1", *(f"--seed {seed} --quick" for seed in range(2, 6))]:
        print(f"\n$ ulpfuzz selftest {words}", flush=True)
        start = time.monotonic()
        codes.append(subprocess.call([program, "selftest", "--device", "cuda", *words.split()]))
        print(f"{time.monotonic() - start:.0f} s", flush=True)
    return not any(codes)


# Faults that libraries have today: the target, the dtype, the cause and words of its evidence.
ALIVE = [
    ("cumsum/torch", "f16", "narrow_accumulator", "11 bits"),
    ("logcumsumexp/torch", "f16", "narrow_accumulator", ""),
    ("layer_norm/torch", "", "index_overflow", "at 2^32 elements"),
    ("avg_pool2d_grad/torch", "f32", "layout", "x.order"),
    ("matmul/jax", "f32", "reduced_precision", "11 bits"),
    ("mul/cupy", "f32", "flush_to_zero", ""),
]


def seconds_to_name(program: str, target: str, dtype: str, cause: str, evidence: str) -> float:
    """From the start of a plain run, with CuPy's cache empty, until it prints the cause."""
    with tempfile.TemporaryDirectory() as out:
        plugin = target.split("/")[1]
        command = [program, "run", target, "--plugin", plugin, "--time", "2m", "--out", out]
        start = time.monotonic()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | {"CUPY_CACHE_DIR": out}
        ) as process:
            assert process.stdout is not None
            seconds = float("inf")
            for line in process.stdout:
                print(f"{time.monotonic() - start:6.1f} s  {line[:250].rstrip()}", flush=True)
                if f" {target} {dtype}" in line and f", from {cause}" in line:
                    sentence = process.stdout.readline()
                    print(sentence, end="", flush=True)
                    if evidence in sentence:
                        seconds = time.monotonic() - start
                        break
            process.send_signal(signal.SIGINT)
            process.communicate()
    return seconds


def alive(program: str) -> bool:
    return max(seconds_to_name(program, *fault) for fault in ALIVE) < 120


def sound(program: str) -> bool:
    words = "run softmax log_softmax sum gelu --plugin torch --large off --time 30s --seed 2"
    return announce(program, words).code == 0


def adapters(program: str) -> bool:
    """Their findings are to be held against docs/libraries.md."""
    plugins = (f"torch {BUILT_IN_OPS}", "cupy", "jax")
    runs = [announce(program, f"run --plugin {plugin} --seed 2") for plugin in plugins]
    return all(done.report["run"]["complete"] for done in runs)


def large(program: str) -> bool:
    words = f"run {BUILT_IN_OPS} --plugin torch --dtype bf16 --large only --time 5m --seed 1"
    results = announce(program, words).report["results"]
    cases = sum(result["cases"] for result in results)
    short = [one for one in results if one["largest_case_elements"] <= 1 << 31]
    print(f"{cases} cases; {len(short)} of {len(results)} targets had none past 2^31 elements")
    for result in short:
        print(" ", result["target"], *(skip["reason"] for skip in result["skipped"]), sep="; ")
    return cases >= 300 and all(result["skipped"] for result in short)


def sweeps(program: str) -> bool:
    """The CUDA Programming Guide counts from the rounded result, which is half a ULP less."""
    limits = {"exp": 2, "log": 1, "sin": 2, "tanh": 2, "erf": 2, "rsqrt": 2}
    met = []
    for op, limit in limits.items():
        done = announce(program, f"sweep {op}/vector --dtype f32")
        (result,) = done.report["results"]
        worst = result["sweep"]["max_ulp_element"]
        print(f"  {result['max_ulp']} ULP at {worst['inputs']}: {worst['got']}, {worst['exact']}")
        in_time = op != "exp" or done.seconds <= 10
        met.append(done.code == 0 and result["max_ulp"] <= limit + 0.5 and in_time)
    return all(met)


def fused(program: str) -> bool:
    plugin = Path(__file__).parent.parent / "examples/fused/fused_triton.py"
    words = f"replay add_rms_norm/triton 'add_rms_norm f16 524289x4096' --plugin '{plugin}'"
    runs = [announce(program, words) for _ in range(3)]
    return all(done.code == 0 and done.seconds < 10 and done.peak_mib < 1024 for done in runs)


def norm(program: str) -> bool:
    plugin = Path(__file__).parent.parent / "examples/references/rms_norm_triton.py"
    runs = [
        announce(program, f"replay {op}/in_triton '{op} bf16 524289x4096' --plugin '{plugin}'")
        for op in ("llama_norm", "llama_norm_grad")
    ]
    return all(done.code == 0 and done.peak_mib < 1024 for done in runs)


def main(program: str, names: list[str]) -> int:
    every = (selftest, alive, sound, adapters, large, sweeps, fused, norm)
    measures = {measure.__name__: measure for measure in every}
    met = {name: measures[name](program) for name in names or measures}
    print("\ngoals met:", met)
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2:]))
