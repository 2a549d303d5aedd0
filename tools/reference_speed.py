"""Times small cases of a PyTorch reference beside those of a built-in op, and long graphs.

The norms all have PyTorch's `rms_norm` as their kernel. It prints a table as Markdown.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import run

PLUGIN = """
import torch
import ulpfuzz

@ulpfuzz.reference(x="... n", weight="n")
def norm(x, weight):
    h = x.float()
    return weight * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)

@ulpfuzz.reference(x="... n", count=[1])
def chain(x, count):
    for _ in range(count):
        x = x - x.mean(-1, keepdim=True) / 2
    return x

ulpfuzz.target(chain, framework="torch", name="own")(chain)

@ulpfuzz.target(norm, framework="torch", dtypes="bf16", backward=True)
@ulpfuzz.target("rms_norm", framework="torch", dtypes="bf16", last_axis_only=True)
def own(x, weight, eps=1e-6):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, eps)
"""


def seconds_for(program: str, device: str, lines: list[str]) -> float:
    """Only the target of the lines' op runs."""
    with tempfile.TemporaryDirectory() as folder:
        plugin, cases = Path(folder, "plugin.py"), Path(folder, "timed.cases")
        plugin.write_text(PLUGIN)
        cases.write_text("".join(f"{line} seed={i}\n" for i, line in enumerate(lines)))
        words = ["run", lines[0].split()[0], "--plugin", str(plugin), "--cases-from", str(cases)]
        done = run([program, *words, "--device", device])
    (result,) = done.report["results"]
    if done.code != 0 or result["cases"] != len(lines):
        sys.exit(f"not all cases like '{lines[0]}' passed; only passes are timed")
    return float(done.report["run"]["seconds"])


def rate(program: str, device: str, op: str, shapes: list[str]) -> float:
    """Cases a second, leaving out the start and the first tenth."""
    lines, few = [f"{op} bf16 {shape}" for shape in shapes], len(shapes) // 10
    seconds = seconds_for(program, device, lines) - seconds_for(program, device, lines[:few])
    return (len(lines) - few) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--cases", type=int, default=5000)
    options = parser.parse_args()
    where = options.program, options.device
    repeated = [f"{4 << i % 4}x{1024 >> i % 4}" for i in range(options.cases)]
    fresh = [f"{4096 // n}x{n}" for n in range(32, 32 + options.cases // 4)]
    print("| Cases of 4,096 elements | Cases a second |\n|---|---|")
    for op in ("rms_norm", "norm", "norm_grad"):
        print(f"| {op}, four shapes | {rate(*where, op, repeated):.0f} |", flush=True)
        print(f"| {op}, a new shape each | {rate(*where, op, fresh):.0f} |", flush=True)
    print("\n| ATen ops in a chain | Seconds for a case of a new shape |\n|---|---|")
    start = seconds_for(*where, ["chain f32 4x1024"])
    for count in (100, 400, 1600):
        lines = [f"chain f32 4x{1024 + i} count={count}" for i in range(5)]
        seconds = (seconds_for(*where, lines) - start) / len(lines)
        print(f"| {3 * count} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
