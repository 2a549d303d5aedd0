"""Times ulpfuzz's checking beside the usual practice, on one machine, and holds it to its goals.

The practice is PyTorch, with a reference in f64 and assert_close in chunks, all on the device. It
prints a table as Markdown. Exit 1 means that a goal was missed; `--device cpu` runs anywhere, and
has no goals.
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from measure import Run, run

WIDTH = 1024
GPU_ROWS = 2098176  # Just past 2^31 elements.
CPU_ROWS = 4096
CHUNK_ROWS = 1 << 17
SMALL_ELEMENTS = 4096
ROOT = Path(__file__).resolve().parent.parent

# For each large case: the target, and what follows the shape in its line.
LARGE = {
    "softmax": ("softmax/tuned", ""),
    "gelu": ("gelu/vector", ""),
    "layer_norm": ("layer_norm/tuned", ""),
    "sum of rows": ("sum/tuned", " axis=1"),
    "sum of columns": ("sum/tuned", " axis=0"),
    "cumsum of rows": ("cumsum/tuned", " axis=1"),
    "cumsum of columns": ("cumsum/tuned", " axis=0"),
}
REFERENCES = {
    "RMSNorm": ("llama_norm/in_triton", ""),
    "RMSNorm backward": ("llama_norm_grad/in_triton", ""),
}

SPOILED = """
import torch, ulpfuzz
declare = lambda name: ulpfuzz.target("softmax", framework="torch", dtypes=["f16"], name=name)
declare("right")(lambda x, axis: torch.softmax(x, axis))
declare("wrong")(lambda x, axis: torch.softmax(x, axis).flip(axis))
"""


@dataclass(frozen=True)
class Row:
    what: str
    figure: str
    goal: str = ""
    is_met: bool = True


def small_shapes(count: int) -> list[tuple[int, int]]:
    widths = random.Random(1).choices(range(32, 1025), k=count)
    return [(round(SMALL_ELEMENTS / width), width) for width in widths]


def practice_large(device: str, rows: int, dtype: str, names: list[str]) -> dict[str, float]:
    """The seconds that it takes to check each of some results, once warmed up."""
    import torch
    from torch.nn import functional

    narrow = {"f16": torch.float16, "bf16": torch.bfloat16}[dtype]

    def drawn(*shape: int) -> Any:
        return torch.randn(shape, dtype=narrow, device=device)

    def norm(x: Any, weight: Any) -> Any:
        return weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))

    def norm_backward(x: Any, dy: Any) -> Iterator[Any]:
        leaf = weight.double().requires_grad_()
        for part, own_dy in zip(x, dy, strict=True):
            norm(part.requires_grad_(), leaf).backward(own_dy)
            yield part.grad
        yield leaf.grad

    def running(parts: Iterator[Any]) -> Iterator[Any]:
        carry = 0
        for part in parts:
            sums = part.cumsum(0).add_(carry)
            carry = sums[-1].clone()
            yield sums

    def wide(x: Any) -> Iterator[Any]:
        return (part.double() for part in x.split(CHUNK_ROWS))

    def by_rows(function: Callable[[Any], Any]) -> Callable[[], Iterator[Any]]:
        return lambda: map(function, wide(x))

    x, dy, weight, bias = drawn(rows, WIDTH), drawn(rows, WIDTH), drawn(WIDTH), drawn(WIDTH)
    exact_parts: dict[str, Callable[[], Iterator[Any]]] = {
        "softmax": by_rows(lambda x: x.softmax(1)),
        "gelu": by_rows(functional.gelu),
        "layer_norm": by_rows(
            lambda x: functional.layer_norm(x, (WIDTH,), weight.double(), bias.double())
        ),
        "sum of rows": by_rows(lambda x: x.sum(1)),
        "sum of columns": lambda: iter([sum(part.sum(0) for part in wide(x))]),
        "cumsum of rows": by_rows(lambda x: x.cumsum(1)),
        "cumsum of columns": lambda: running(wide(x)),
        "RMSNorm": by_rows(lambda x: norm(x, weight.double())),
        "RMSNorm backward": lambda: norm_backward(wide(x), wide(dy)),
    }
    seconds = {}
    for name in names:
        got = [part.to(narrow) for part in exact_parts[name]()]
        for _ in ("to warm up", "timed"):
            start = time.monotonic()
            for own, exact in zip(got, exact_parts[name](), strict=True):
                torch.testing.assert_close(own, exact.to(narrow))
        seconds[name] = time.monotonic() - start
    return seconds


def practice_small(device: str, count: int) -> float:
    """Cases a second, after a tenth as many to warm up."""
    import torch

    def seconds_for(shapes: list[tuple[int, int]]) -> float:
        start = time.monotonic()
        for shape in shapes:
            x = torch.randn(shape, device=device)
            exact = torch.softmax(x.double(), 1)
            torch.testing.assert_close(torch.softmax(x, 1), exact.float())
        return time.monotonic() - start

    seconds_for(small_shapes(count // 10))
    return count / seconds_for(small_shapes(count))


T = TypeVar("T")


def apart(practice: Callable[..., T], *arguments: object) -> T:
    """In a process of its own, since a child's peak memory counts from that of its parent."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(practice, arguments)


class Benchmark:
    def __init__(self, program: str, device: str, rows: int | None, cases: int) -> None:
        self.program = program
        self.device = device
        self.rows = rows or (CPU_ROWS if device == "cpu" else GPU_ROWS)
        self.cases = cases

    def passing(self, *words: str) -> Run:
        done = run([self.program, *words, "--device", self.device])
        if done.code != 0:
            sys.exit(f"ulpfuzz {' '.join(words)} gave exit {done.code}; only a pass is timed")
        return done

    def checking(self, target: str, line: str, *words: str) -> tuple[float, Run]:
        """The seconds of a whole case, less its two calls of the target, with a compiled screen."""
        if self.device != "cpu":
            self.passing("replay", target, line, *words, "--oracle", "device")
        done = self.passing("replay", target, line, *words)
        (result,) = done.report["results"]
        if result["elements_checked"] != result["elements"]:
            sys.exit(f"not every element of '{line}' was judged")
        timings = result["timings"]
        return timings["total_seconds"] - 2 * timings["target_seconds"], done

    def beside_the_practice(
        self, dtype: str, cases: dict[str, tuple[str, str]], *words: str
    ) -> Iterator[Row]:
        usual = apart(practice_large, self.device, self.rows, dtype, list(cases))
        for name, (target, rest) in cases.items():
            line = f"{target.split('/')[0]} {dtype} {self.rows}x{WIDTH}{rest}"
            seconds = self.checking(target, line, *words)[0]
            figure = f"{seconds * 1e3:.0f} ms; the practice {usual[name] * 1e3:.0f} ms"
            yield Row(line, figure, "No slower", seconds <= usual[name])

    def large(self) -> Iterator[Row]:
        return self.beside_the_practice("f16", LARGE)

    def references(self) -> Iterator[Row]:
        plugin = ROOT / "examples/references/rms_norm_triton.py"
        if self.device != "cpu":
            yield from self.beside_the_practice("bf16", REFERENCES, "--plugin", str(plugin))

    def wrong(self) -> Iterator[Row]:
        line = f"softmax f16 {self.rows}x{WIDTH}"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "spoiled.py").write_text(SPOILED)
            words = ["--plugin", f"{folder}/spoiled.py"]
            right = self.checking("softmax/right", line, *words)[0]
            done = run(
                [self.program, "replay", "softmax/wrong", line, *words, "--device", self.device]
            )
        (result,) = done.report["results"]
        seconds = result["timings"]["total_seconds"] - result["timings"]["target_seconds"]
        figure = f"{seconds * 1e3:.0f} ms; with none {right * 1e3:.0f} ms"
        what = f"{line} with {result['elements_wrong']:,} wrong elements"
        yield Row(what, figure, "At most twice", seconds <= 2 * right)

    def products(self) -> Iterator[Row]:
        # With a seed of 0, the small operands of attention would get a third call.
        cases = {
            "matmul/cublas": "matmul bf16 8192x8192,8192x8192",
            "attention/online": "attention bf16 4x16x2048x128 causal=1 seed=1",
            "conv2d/direct": "conv2d bf16 256x64x56x56,64x64x3x3 padding=1",
        }
        for target, line in cases.items():
            if self.device != "cpu":  # There, they are sampled.
                seconds = self.checking(target, line)[0]
                yield Row(line, f"{seconds * 1e3:.0f} ms", "300 ms", seconds <= 0.3)

    def sweep(self) -> Iterator[Row]:
        if self.device != "cpu":
            words = ["sweep", "exp/vector", "--dtype", "f32"]
            self.passing(*words, "--oracle", "device")
            done = self.passing(*words)
            own = done.report["results"][0]["sweep"]["seconds"]
            figure = f"{done.seconds:.2f} s, of which {own:.2f} s after starting up"
            yield Row("The sweep of exp in f32", figure, "1 s", done.seconds <= 1)

    def memory(self) -> Iterator[Row]:
        for power in () if self.device == "cpu" else (28, 31, 32):  # Its tensors are on the host.
            line = f"softmax f16 {(1 << power) // WIDTH}x{WIDTH}"
            peak = self.checking("softmax/tuned", line)[1].peak_mib
            yield Row(f"Host memory at 2^{power} elements", f"{peak:.0f} MiB", "512", peak < 512)

    def run_seconds(self, target: str, plugin: str, count: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            cases = Path(folder, "small.cases")
            shapes = enumerate(small_shapes(count))
            cases.write_text("".join(f"softmax f32 {m}x{n} seed={i}\n" for i, (m, n) in shapes))
            words = ["run", target, "--plugin", plugin, "--cases-from", str(cases)]
            report = self.passing(*words, "--dtype", "f32").report
        if report["results"][0]["cases"] != count:
            sys.exit(f"{target} did not run all of the {count} cases")
        return float(report["run"]["seconds"])

    def small_rate(self, target: str, plugin: str) -> float:
        """Cases a second. As in the practice, starting up and the first tenth are left out."""
        few = self.cases // 10
        seconds = -self.run_seconds(target, plugin, few)
        seconds += self.run_seconds(target, plugin, few + self.cases)
        if seconds <= 0:
            sys.exit(f"the cases of {target} took too little time to tell; give it more --cases")
        return self.cases / seconds

    def small(self) -> Iterator[Row]:
        plugins = {"softmax/tuned": "builtin", "softmax/torch": "torch"}
        rates = {target: self.small_rate(target, plugin) for target, plugin in plugins.items()}
        usual = apart(practice_small, self.device, self.cases // 12)
        yield Row(f"The practice, about {SMALL_ELEMENTS} elements", f"{usual:.0f} cases/s")
        for (target, rate), goal in zip(rates.items(), (10, 2), strict=True):
            figure = f"{rate:.0f} cases/s, {rate / usual:.2f} times as many"
            yield Row(f"{target} on the same", figure, f"{goal} times", rate >= goal * usual)


PARTS: dict[str, Callable[[Benchmark], Iterator[Row]]] = {
    "large": Benchmark.large,
    "references": Benchmark.references,
    "wrong": Benchmark.wrong,
    "sweep": Benchmark.sweep,
    "products": Benchmark.products,
    "memory": Benchmark.memory,
    "small": Benchmark.small,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="such as build/ulpfuzz")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, help=f"of {WIDTH} elements, in the large cases")
    parser.add_argument("--cases", type=int, default=60000, help="small ones")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")

    benchmark = Benchmark(options.program, options.device, options.rows, options.cases)
    has_goals = options.device != "cpu"
    print("| What | Measured | Goal |\n|---|---|---|")
    misses = 0
    for part in options.parts or PARTS:
        for row in PARTS[part](benchmark):
            goal = row.goal + ("" if row.is_met else ": missed") if has_goals else ""
            print(f"| {row.what} | {row.figure} | {goal} |", flush=True)
            misses += has_goals and not row.is_met
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
