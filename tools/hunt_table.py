"""Sets the worst error that the hunt reaches beside that of as many planned cases.

Usage: python3 tools/hunt_table.py PROGRAM [DEVICE [TARGET...]]
"""

import statistics
import sys
from typing import Any

from measure import run

TARGETS = ["exp/fast", "gelu_tanh/vector", "sum/tuned", "softmax/wave", "layer_norm/tuned"]
TARGETS += ["sum/wave", "cumsum/tuned", "cumsum/thrust"]
SEEDS = range(1, 6)
PLANNED = 150


def result_of(command: list[str], *options: object) -> Any:
    (result,) = run([*command, *map(str, options)]).report["results"]
    return result


def row(program: str, device: str, target: str) -> str:
    blind, hunted = [], []
    for seed in SEEDS:
        command = [program, "run", target, "--dtype", "f32", "--large", "off", "--device", device]
        # With a time that is never reached, there are as many mutants as planned cases.
        hunted.append(result_of(command, "--seed", seed, "--cases", PLANNED, "--time", "1h"))
        blind.append(result_of(command, "--seed", seed, "--cases", hunted[-1]["cases"]))
    units = [[result["max_units_used"] for result in side] for side in (blind, hunted)]
    cells = [f"`{target}`"]
    cells += [
        f"{statistics.median(side):.3g} ({min(side):.3g} to {max(side):.3g})" for side in units
    ]
    signs = [(after > before) - (after < before) for before, after in zip(*units, strict=True)]
    cells.append(", ".join(str(signs.count(sign)) for sign in (1, 0, -1)))
    elements = [sum(result["elements"] for result in side) for side in (blind, hunted)]
    cells.append(f"{elements[1] / elements[0]:.2f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    print(
        "| Target | Blind | With the hunt | Seeds: higher, equal, lower | Elements, over blind's |"
    )
    print("|---|---|---|---|---|")
    for target in sys.argv[3:] or TARGETS:
        print(row(sys.argv[1], device, target), flush=True)


if __name__ == "__main__":
    main()
