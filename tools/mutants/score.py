"""Scores ulpfuzz on mutants: NumPy kernels with one planted fault each, of a known kind.

    python tools/mutants/score.py --count 1200 --pairs 200 --seed 7

docs/mutants.md explains the figures.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ULPFUZZ_BUILD", ROOT / "build"))
sys.path.append(str(BUILD / "python"))

import numpy as np  # noqa: E402
from graphs import DEVELOPMENT, GRAPHS, HELD_OUT, UNSEEN, Graph  # noqa: E402
from kernels import DTYPES, Fault, faults_of, run_kernel  # noqa: E402

ROUNDING = {"reduced_precision", "narrow_accumulator", "cancellation"}
CASES = 500
GATE_CASES = "--cases=300"  # The fewest that a gate gives a dtype by default.
Findings = dict[str, list[dict[str, Any]]]


class Mutant(NamedTuple):
    op: str
    name: str
    dtype: str
    faults: list[Fault]

    @property
    def target(self) -> str:
        return f"{self.op}/{self.name}"


def draw_mutants(graphs: list[Graph], count: int, seed: int) -> list[Mutant]:
    """The kinds take turns, until a kind has no fault left. No mutant is drawn twice."""
    by_kind = defaultdict(list)
    for graph in graphs:
        for dtype in DTYPES:
            for fault in sorted(faults_of(graph, dtype), key=str):
                by_kind[fault.kind].append((graph.name, dtype, fault))
    draw = random.Random(seed)
    ranked = [
        (turn, one)
        for faults in by_kind.values()
        for turn, one in enumerate(draw.sample(faults, len(faults)))
    ]
    ranked.sort(key=lambda pair: pair[0])
    return [
        Mutant(op, f"m{i}", dtype, [fault])
        for i, (_, (op, dtype, fault)) in enumerate(ranked[:count])
    ]


def differs_grossly(mutant: Mutant) -> bool:
    """Whether a fixed bank of inputs, with no help from ulpfuzz, shows the mutant to be 10% off."""
    graph, draw = GRAPHS[mutant.op], np.random.default_rng(0)
    for width in (3, 13, 45):
        for size in (2.0**-8, 1, 8):
            inputs = []
            for name in graph.inputs:
                axes, _, content = graph.axes.get(name, "rows n").partition(":")
                shape = (width,) * len(axes.split())
                values = draw.random(shape) if content else draw.normal(0, size, shape)
                inputs.append(values.astype(DTYPES[mutant.dtype]))
            sound, faulty = (
                run_kernel(graph, inputs, one).astype("f8") for one in ([], mutant.faults)
            )
            with np.errstate(invalid="ignore"):
                error = abs(faulty - sound).max()
            if not error <= max(abs(sound).max() / 10, 2.0**-14):
                return True
    return False


class Runner:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.seed = folder, seed
        folder.mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self) -> None:
        (self.folder / "ulpfuzz.toml").write_text("[gate]\ntimings = false\n")

    def call(self, *words: str) -> None:
        environment = {"ULPFUZZ_MUTANTS": "mutants.json", "ULPFUZZ_PYTHON": sys.executable}
        done = subprocess.run(
            [BUILD / "ulpfuzz", *words],
            cwd=self.folder,
            env=os.environ | environment | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            sys.exit(done.stdout[-2000:] + done.stderr)

    def fuzz(self, mutants: list[Mutant], out: str, command: str, *words: str) -> Findings:
        """Returns the findings that are not known, for each target."""
        found: Findings = {mutant.target: [] for mutant in mutants}
        if not mutants:
            return found
        (self.folder / "mutants.json").write_text(json.dumps(mutants))
        plugin = Path(__file__).resolve().with_name("plugin.py")
        self.call(command, f"--plugin={plugin}", "--device=cpu", "--jobs=1", f"--out={out}", *words)
        (self.folder / out / "mutants.json").write_text(json.dumps(mutants))
        for finding in json.loads((self.folder / out / "report.json").read_text())["findings"]:
            if not finding["known"]:
                found[finding["target"]].append(finding)
        return found

    def run(self, mutants: list[Mutant], out: str, cases: int = CASES, later: int = 0) -> Findings:
        return self.fuzz(mutants, out, "run", f"--cases={cases}", f"--seed={self.seed + later}")


def true_causes(fault: Fault) -> set[str]:
    """A step in f16 lacks range as well as bits."""
    lacks_range = fault.kind == "narrow a step" and fault.detail.split()[-1] == "f16"
    return {fault.cause, "unknown"} | (
        {"value_overflow", "flush_to_zero"} if lacks_range else set()
    )


def score(runner: Runner, mutants: list[Mutant], found: Findings) -> None:
    pairs = sorted({(one.op, one.dtype) for one in mutants})
    sound = runner.run([Mutant(op, dtype, dtype, []) for op, dtype in pairs], "sound")
    print(f"Sound kernels with a finding: {[name for name, one in sound.items() if one]}")
    silent = [one for one in mutants if not found[one.target]]
    later = runner.run(silent, "silent", 5 * CASES, later=1)
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for mutant in mutants:
        (fault,) = mutant.faults
        causes = [one["cause"] for one in found[mutant.target]]
        is_equivalent = not (causes or later[mutant.target] or differs_grossly(mutant))
        is_wrong = bool(set(causes) - true_causes(fault))
        marks = {
            "equivalent": is_equivalent,
            "mutants": not is_equivalent,
            "found": bool(causes),
            "right": fault.cause in causes and not is_wrong,
            "wrong": is_wrong,
            "logic as rounding": fault.cause in ("logic", "tail") and bool(ROUNDING & set(causes)),
            "findings": len(causes),
        }
        for row in (fault.kind, "all"):
            table[row].update({name: int(mark) for name, mark in marks.items()})
        if not is_equivalent and (not marks["right"] or len(causes) > 1):
            got = [f"{one['severity']} {one['cause']}" for one in found[mutant.target]]
            step = GRAPHS[mutant.op].steps[fault.step].kind
            print(f"{mutant.target} {mutant.dtype}: {fault.kind} at {step}, {fault.detail}: {got}")
    print(f"\n| Kind | {' | '.join(table['all'])} |")
    for kind in sorted(table, key=lambda name: (name == "all", name)):
        print(f"| {kind} | {' | '.join(map(str, table[kind].values()))} |")


def score_pairs(runner: Runner, mutants: list[Mutant], alone: Findings, count: int) -> None:
    """Accepts a mild fault after a short run, and then adds a fault that is `wrong` by itself."""
    mild: list[Mutant] = []
    grave: dict[tuple[str, str], list[Mutant]] = defaultdict(list)
    for one in mutants:
        if severities := {finding["severity"] for finding in alone[one.target]}:
            (grave[one.op, one.dtype] if "wrong" in severities else mild).append(one)
    mild = [one for one in mild if grave[one.op, one.dtype]]
    draw = random.Random(runner.seed)
    both = []
    for i in range(count):
        one = mild[i * len(mild) // count]
        other = draw.choice(grave[one.op, one.dtype])
        both.append(one._replace(name=f"p{i}", faults=[*one.faults, *other.faults]))
    before = [one._replace(faults=one.faults[:1]) for one in both]
    runner.run(before, "first")
    runner.call("accept", "first")
    accepted = runner.fuzz(before, "accepted", "gate", GATE_CASES)
    slipped = runner.fuzz(both, "slipped", "gate", GATE_CASES)
    caught = 0
    for one in both:
        is_caught = any(finding["severity"] == "wrong" for finding in slipped[one.target])
        caught += is_caught
        if accepted[one.target] or not is_caught:
            got = [
                [f"{f['severity']} {f['cause']}" for f in g[one.target]]
                for g in (accepted, slipped)
            ]
            print(f"{one.target} {one.dtype} {one.faults}: {got[0]}, and then {got[1]}")
    print(f"{sum(not one for one in accepted.values())} of {count} gates pass after `accept`")
    print(f"{sum(map(bool, slipped.values()))} of {count} fail with the second fault")
    print(f"{caught} of {count} have a new `wrong` finding then")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="how many mutants")
    parser.add_argument("--pairs", type=int, help="also score so many pairs of those faults")
    parser.add_argument("--seed", type=int, default=1)
    ops = parser.add_mutually_exclusive_group()
    ops.add_argument("--develop", action="store_true", help="use the ops for development")
    ops.add_argument("--unseen", action="store_true", help="use the ops that nobody has studied")
    parser.add_argument("--only", help="names of mutants to run, such as m3,m17")
    parser.add_argument("--out", type=Path, default=Path("mutants-out"))
    options = parser.parse_args()
    graphs = DEVELOPMENT if options.develop else (UNSEEN if options.unseen else HELD_OUT)
    runner = Runner(options.out, options.seed)
    mutants = draw_mutants(graphs, options.count, options.seed)
    if options.only:
        mutants = [one for one in mutants if one.name in options.only.split(",")]
    found = runner.run(mutants, "mutants")
    score(runner, mutants, found)
    if options.pairs:
        score_pairs(runner, mutants, found, options.pairs)


if __name__ == "__main__":
    main()
